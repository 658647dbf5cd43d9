import csv
import io
import os
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import pytest

import learner

ROWS = [
    (f"r{at}", age, code, "grant" if age > 40 and code == "02139" else "=deny")
    for at, (age, code) in enumerate(product(range(20, 70), ("02139", "10001", "94110")))
]
LOANS = "id,age,zip,loan\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)


@pytest.fixture(scope="module")
def saved_model():
    _, ages, codes, labels = zip(*ROWS, strict=True)
    return learner.fit({"age": ages, "zip": codes}, labels)


@pytest.fixture
def run(command, saved_model):
    """Run a command in a folder with loans.csv and m.json."""
    Path("loans.csv").write_text(LOANS)
    saved_model.save("m.json")
    return command


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_fit_prints_the_graph_and_the_errors(run):
    Path("test.csv").write_text("loan,zip,age\ngrant,02139,60\ngrant,10001,60\nnew,10001,20\n")
    out, err = run("fit loans.csv --test test.csv -o new.json")
    assert str(learner.load("new.json")) in out
    assert "Training: 0 of 150 rows wrong" in out
    assert "Test: 2 of 3 rows wrong, error 66.67%" in out
    assert [line.split() for line in out.splitlines()[-2:]] == [
        ["grant", "1", "1", "0"],
        ["new", "1", "0", "0"],
    ]
    assert "learning 'loan' from 150 rows" in err
    assert "add --keep-identifiers" in err


def test_fit_passes_its_options_on(run):
    run("fit loans.csv --target ZIP --ignore id,loan --max-nodes 0 -o new.json")
    model = learner.load("new.json")
    assert (model.classes, model.n_nodes) == (["02139", "10001", "94110"], 0)
    assert [column.name for column in model.columns] == ["age"]


def test_weights_count_as_rows(run):
    Path("w.csv").write_text("a,n,y\n0,30,p\n1,20,q\n1,1,p\n")
    assert "Training: 1 of 51 rows wrong" in run("fit w.csv --weight n").out


def test_rows_without_a_label_are_skipped_with_a_note(run):
    Path("loans.csv").write_text(LOANS + "x,30,10001,\ny,30,10001,?\n")
    out, err = run("fit loans.csv")
    assert "of 150 rows" in out
    assert "skipping 2 rows with no label in 'loan', from line 152" in err


def test_cross_validation_is_the_same_in_parallel(run):
    alone = run("fit loans.csv --cv 3").out
    assert "Cross-validation, 3 folds" in alone
    assert run("fit loans.csv --cv 3 --jobs 2").out == alone


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "Cross-validating" in run("fit loans.csv --cv 2").err
    assert "\r" not in run("fit loans.csv --no-progress").err


def test_c45_takes_its_flags(run):
    Path("s.names").write_text("grant, =deny.\nid: ignore.\nage: continuous.\nzip: discrete 3.")
    for name in "s.data", "s.test":
        Path(name).write_text(LOANS.partition("\n")[2])
    out, err = run("c45 -f s -u -m 5 -c25 -s -v1")
    assert "Test: 0 of 150" in out
    assert "ignoring -m -c -s" in err
    assert "Test" not in run("c45 -fs").out
    assert "also an input" in run("fit s.data -o s.names", status=2).err


def test_predict_reads_columns_as_in_training(run, saved_model):
    Path("new.csv").write_text("Zip;age;id\n02139;50,5;007\n10001;;=x\n")
    rows = table(run("predict m.json new.csv --proba --keep id").out)
    assert [(row["id"], row["prediction"]) for row in rows] == [("007", "grant"), ("'=x", "'=deny")]
    expected = saved_model.predict_proba({"zip": ["02139"], "age": [50.5]})[0, 1]
    assert float(rows[0]["p(grant)"]) == expected


def test_predict_keeps_a_column_called_prediction(run):
    Path("new.csv").write_text("zip,age,prediction\n02139,50,old\n")
    run("predict m.json new.csv --keep-all -o out.csv")
    assert Path("out.csv").read_text() == "zip,age,prediction,prediction_new\n02139,50,old,grant\n"


def test_predict_says_when_lines_do_not_match(run):
    Path("new.csv").write_text("zip,age\n02139,50\n,\n02139,20\n")
    assert "after line 2" in run("predict m.json new.csv").err


def test_a_constant_model_predicts_each_row(run):
    run("fit loans.csv --max-nodes 0 -o c.json")
    assert len(table(run("predict c.json loans.csv").out)) == 150
    assert "every row" in run("explain c.json loans.csv --row 1").out
    assert len(table(run("shap c.json loans.csv --label grant").out)) == 150


def test_a_model_of_an_array_takes_columns_by_position(run):
    learner.fit([[0, 0], [0, 9]] * 20, [5, 7] * 20).save("a.json")
    Path("new.csv").write_text("p,q\n9,0\n0,9\n")
    assert run("predict a.json new.csv").out == "prediction\n5\n7\n"


def test_show_evaluate_and_columns(run, saved_model):
    assert run("show m.json").out == f"{saved_model}\n"
    assert run("show m.json --rules").out == f"{saved_model.to_rules()}\n"
    assert "0 of 150 rows wrong" in run("evaluate m.json loans.csv").out
    assert "age number 0 50 20 to 69" in " ".join(run("columns loans.csv").out.split())


@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("dot", "g.dot"),
        ("sql", "g.sql"),
        ("python", "g.py"),
        ("verilog", "g.v"),
        ("aiger", "g.aig"),
    ],
)
def test_export_by_form_or_suffix(form, name, run, saved_model):
    expected = getattr(saved_model, f"to_{form}")()
    run(f"export m.json -o {name}")
    if isinstance(expected, bytes):
        assert Path(name).read_bytes() == expected
    else:
        assert Path(name).read_text() == run(f"export m.json --to {form}").out
        assert Path(name).read_text().strip() == expected.strip()


def test_explain_and_counterfactual(run, saved_model):
    row = {"age": 30, "zip": "02139"}
    assert run("explain m.json --set age=30 --set zip=02139").out == f"{saved_model.explain(row)}\n"
    assert (
        run("explain m.json loans.csv --row 1 --set age=30").out == f"{saved_model.explain(row)}\n"
    )
    assert "age: 20 -> 41" in run("counterfactual m.json loans.csv --row 1 --to grant").out
    out = run("counterfactual m.json loans.csv --row 1 --row 2 --fixed age").out
    assert out.count("No allowed change") == 2


def test_shap_adds_up(run, saved_model):
    rows = table(run("shap m.json loans.csv --background loans.csv --label grant").out)
    X, _ = learner.files.read("loans.csv")
    chances = saved_model.predict_proba(X)[:, 1]
    sums = [float(row["shap(age)"]) + float(row["shap(zip)"]) for row in rows]
    assert sums == pytest.approx(chances - chances.mean())
    assert [row["column"] for row in table(run("shap m.json loans.csv --mean").out)] == [
        "zip",
        "age",
    ]


def test_diff_and_check_answer_in_their_status(run):
    run("fit loans.csv --max-nodes 0 -o c.json")
    run("diff m.json m.json")
    assert "02139" in run("diff m.json c.json", status=1).out
    run("check m.json --monotone age --label grant")
    run("check m.json --monotone age --label grant --decreasing", status=1)
    run("check m.json --monotone zip --label grant --order 10001,94110,02139")
    run("check m.json --ignores zip", status=1)
    run("check m.json --label grant --implies", "age > 50 and zip = 02139")
    run("check m.json --label grant --implies", "age > 50", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("fit nothing.csv", "nothing.csv: No such file"),
        ("fit .", "directory"),
        ("fit m.json", "json files cannot be read"),
        ("fit loans.csv --target lone", "no column 'lone'"),
        ("fit loans.csv --target id", "does not look like classes"),
        ("fit loans.csv --ignore id,age,zip", "no column to learn from"),
        ("fit loans.csv --cv 1", "2 or more"),
        ("fit loans.csv --cv 999", "a row for each fold"),
        ("fit loans.csv --jobs 0", "--jobs"),
        ("fit loans.csv --weight id", "should hold numbers"),
        ("fit loans.csv --encoding klingon", "not an encoding"),
        ("fit loans.csv --categorical age --numeric age", "both categorical and numeric"),
        ("fit loans.csv --time-limit nan", "--time-limit must be a finite number"),
        ("export model.json --to sql -o loans.csv", "names a data file"),
        ("fit loans.csv -o no/m.json", "no folder"),
        ("fit loans.csv -o other.csv", "saved as JSON"),
        ("fit loans.csv -o book.xlsm", "saved as JSON"),
        ("predict m.json loans.csv -o book.xlsm", "cannot write"),
        ("fit loans.csv -o ./loans.csv", "also an input"),
        ("predict m.json loans.csv -o m.json", "also an input"),
        ("predict m.json loans.csv -o link.csv", "also an input"),
        ("export m.json --to sql -o m.json", "also an input"),
        ("shap m.json loans.csv -o loans.csv", "also an input"),
        ("predict loans.csv m.json", "not a saved model"),
        ("evaluate m.json loans.csv --target zip", "none of the model's labels"),
        ("export m.json", "--to"),
        ("show m.json --rules --max-rules 1", "Raise --max-rules"),
        ("explain m.json", "DATA"),
        ("explain m.json loans.csv --row 151", "only 150 rows"),
        ("explain m.json --set age=3", "no column 'zip'"),
        ("explain m.json --set age=old --set zip=1", "'old'"),
        ("counterfactual m.json loans.csv --to maybe", "no label 'maybe'"),
        ("check m.json --implies age>3", "--label"),
        ("c45 -f nothing", "No such file"),
    ],
)
def test_a_mistake_gives_one_line_and_harms_nothing(line, message, run):
    os.link("loans.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    out, err = run(line, status=2)
    errors = [line for line in err.splitlines() if not line.startswith("learner: loans.csv")]
    assert out == ""
    assert errors[-1].startswith("learner: error: ") and message in errors[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_leaves_the_old_model(run, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    before = Path("m.json").read_bytes()
    monkeypatch.setattr(learner, "fit", interrupt)
    assert run("fit loans.csv -o m.json", status=130).err.endswith("interrupted\n")
    assert Path("m.json").read_bytes() == before


def python(*words, **options):
    root = str(Path(learner.__file__).parent.parent)
    env = os.environ | {"PYTHONPATH": root, "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    return subprocess.run([sys.executable, *words], env=env, stderr=subprocess.PIPE, **options)


def test_pipes_carry_utf8_in_any_locale(run):
    words = ["-m", "learner", "predict", "m.json", "-", "--keep", "id"]
    done = python(*words, input="id,age,zip\nZoë,50,02139\n".encode(), stdout=subprocess.PIPE)
    assert done.stdout.decode().split() == ["id,prediction", "Zoë,grant"]


def test_a_closed_pipe_is_quiet(run):
    reading, writing = os.pipe()
    os.close(reading)
    done = python("-m", "learner", "show", "m.json", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_output_that_is_cut_short_fails(run):
    resource = pytest.importorskip("resource")
    with open("cut.csv", "w") as file:
        words = ["-u", "-m", "learner", "predict", "m.json", "loans.csv"]
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
        assert python("-B", *words, stdout=file, preexec_fn=limit).returncode == 2


def test_naming_standard_output_does_not_replace_its_file(run, monkeypatch):
    Path("log").write_text("keep\n")
    with open("log", "a") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        run("export m.json --to text -o log")
    assert Path("log").read_text() == f"keep\n{learner.load('m.json')}\n"


def test_reading_the_arguments_imports_no_numpy():
    code = "import sys, learner.cli as c; c.main([]); sys.exit('numpy' in sys.modules)"
    assert python("-c", code).returncode == 0


def test_risks_and_cutoffs(run, saved_model):
    X, _ = learner.files.read("loans.csv")
    rows = table(run("predict m.json loans.csv --risk").out)
    assert [float(row["risk"]) for row in rows] == saved_model.predict_proba(X)[:, 1].tolist()
    out, err = run("predict m.json loans.csv --costs 100000,1")
    assert set(out.split()[1:]) == {"grant"} and "Add --risk" in err
    assert run("show m.json --costs 3,1").out == f"{saved_model.with_cutoff(0.25)}\n"


def test_questions_about_the_risk(run, saved_model):
    assert run("bounds m.json --where age<30").out == f"{saved_model.bounds('age<30')}\n"
    run("check m.json --implies age<30 --at-most 0.1")
    run("check m.json --implies age<50 --at-most 0.1", status=1)
    run("check m.json --ignores age --cutoff 0.00001", status=1)
    run("check m.json --ignores age --cutoff 0.00001 --on label")
    assert "age: 20 -> 41" in run("counterfactual m.json loans.csv --row 1 --at-least 0.9").out
    assert "gives at least 1." in run("counterfactual m.json loans.csv --row 1 --at-least 1").out


def test_several_targets(run):
    rows = [(a, b, a ^ b, a & b) for a, b in product((0, 1), repeat=2)] * 20
    Path("t.csv").write_text("a,b,s,c\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    run("fit t.csv --target s,c --test t.csv -o add.json")
    found = table(run("predict add.json t.csv --keep-all").out)
    assert all((r["prediction_s"], r["prediction_c"]) == (r["s"], r["c"]) for r in found)
    assert run("predict add.json t.csv --target c").out.split()[:5] == ["prediction", *"0001"]
    assert "--target" in run("explain add.json t.csv", status=2).err
    run("check add.json --target c --monotone a")
    run("check add.json --target s --monotone a", status=1)
