"""Everything that the README, the docs and examples/ show is run."""

import doctest
import re
import runpy
import shlex
import shutil
import sys
import textwrap
import types
from importlib.util import find_spec
from pathlib import Path

import pytest

from learner.cli import main
from learner.cli.arguments import parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\$ )?(?:python -m )?learner (.*)", re.MULTILINE)
OPTIONAL = ("dask", "shap", "matplotlib")  # shown in the docs, but in no extra


def run_python(code, page, line, namespace):
    exec(compile("\n" * line + code, str(page), "exec"), namespace)


def lacking(code):
    """What a block needs that is not installed."""
    wanted = set(re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE)) & set(OPTIONAL)
    draws = re.search(r"to_(svg|png)\(|\.(svg|png)\b", code)
    absent = [name for name in sorted(wanted) if not find_spec(name)]
    return absent + ["Graphviz"] * bool(draws and not shutil.which("dot"))


def run_session(code, page, line, namespace):
    test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
    test.globs, report = namespace, []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, _ = runner.run(test, out=report.append, clear_globs=False)
    assert not failed, "".join(report)


def run_commands(code, page, capsys):
    """Run each `learner` line. The README may name the reader's own files, so that only parses."""
    for command in COMMAND.findall(code.replace("\\\n", " ")):
        words = shlex.split(command, comments=True)
        words = words[: next((at for at, word in enumerate(words) if word in ("|", ">")), None)]
        if "--help" in words:
            continue
        args = parser().parse_args(words)
        status, messages = main(words), capsys.readouterr().err
        if page.name != "cli.md" and "No such file" in messages:
            continue
        assert status in ((0, 1) if args.command in ("diff", "check") else (0,)), messages


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module, skipped = types.ModuleType("page"), []
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, code = block[2], textwrap.dedent(block[3])
        line = text.count("\n", 0, block.start(3))
        if absent := lacking(code):
            skipped.append(f"the block at line {line} needs {' and '.join(absent)}")
        elif language == "python":
            run_python(code, page, line, vars(module))
        elif language == "pycon":
            run_session(code, page, line, vars(module))
        else:
            run_commands(
                code if language in ("sh", "bash", "shell", "console") else "", page, capsys
            )
    if skipped:
        pytest.skip(f"{page.name} ran, but {'; '.join(skipped)}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_names_only_files_that_exist(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!\w+:)([^)#\s]+)", BLOCK.sub("", text))
    scripts = re.findall(r"\b(?:examples|benchmarks)/\w+\.py", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert [script for script in scripts if not (ROOT / script).exists()] == []


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.name)
def test_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(r"\d (tests|nodes)", capsys.readouterr().out)
    assert list(tmp_path.iterdir()) == []
