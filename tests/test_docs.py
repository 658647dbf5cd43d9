"""Everything that the README, the docs and examples/ show is run.

A block that opens with ```text title="card.txt" is saved under that name, for later commands.
"""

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
from doc_tables import write_stand_ins

from learner.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r'^( *)```(\w*)(?: title="(.*)")?\n((?s:.*?))^\1```$', re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(?:python -m )?(learner|printf) (.*)", re.MULTILINE)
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


def run_commands(code, capsys):
    """Run each `learner` line, and each `printf` line that writes a file for one."""
    for program, command in COMMAND.findall(code.replace("\\\n", " ")):
        words = shlex.split(command, comments=True)
        end = next((at for at, word in enumerate(words) if word in ("|", ">")), len(words))
        if program == "printf":
            printed = "".join(f"{word}\n" for word in words[1:end])
        elif "--help" in words:
            continue
        else:
            write_stand_ins(words)
            status, (printed, messages) = main(words[:end]), capsys.readouterr()
            is_refuted = status == 1 and words[0] in ("diff", "check")
            assert status == 0 or is_refuted, f"learner {command}\n{messages}"
        if words[end : end + 1] == [">"]:
            Path(words[end + 1]).write_text(printed, encoding="utf-8")


def test_a_command_that_lacks_its_file_fails(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match="No such file"):
        run_commands("learner fit nothing.csv", capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module, skipped = types.ModuleType("page"), []
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, title, code = block[2], block[3], textwrap.dedent(block[4])
        line = text.count("\n", 0, block.start(4))
        if absent := lacking(code):
            skipped.append(f"the block at line {line} needs {' and '.join(absent)}")
        elif title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            run_python(code, page, line, vars(module))
        elif language == "pycon":
            run_session(code, page, line, vars(module))
        elif language in ("sh", "bash", "shell", "console"):
            run_commands(code, capsys)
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
