"""Time what surrounds a fit: start-up, each reader, the exports, and saving and loading.

    python benchmarks/interfaces.py [start] [readers] [exports] [--rows 200000]

All data is generated. Each figure is the best of several runs on one thread, printed as Markdown.
"""

import argparse
import math
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
from report import best_seconds, parse_parts, print_table

import learner
from learner import files

SMALL_ROWS = 1000


def milliseconds(seconds):
    return f"{seconds * 1000:,.{max(0, 1 - math.floor(math.log10(seconds * 1000)))}f}"


def census(row_count):
    """Five columns of whole numbers and five of words, and a label."""
    rng = np.random.default_rng(0)
    table = {f"n{at}": rng.integers(0, 10 ** (1 + at), row_count) for at in range(5)}
    table |= {f"c{at}": rng.choice([f"kind-{k}" for k in range(8)], row_count) for at in range(5)}
    label = np.where((table["n1"] > 40) & (table["c0"] < "kind-4"), "yes", "no")
    return pd.DataFrame(table | {"label": label})


def floats(row_count):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(row_count, 10))).add_prefix("x")
    return table.assign(label=(table["x0"] > 0).astype(int))


def start(folder, _):
    data, model = folder / "start.csv", folder / "start.json"
    census(SMALL_ROWS).to_csv(data, index=False)
    learner.fit(*files.read(data)).save(model)
    by_hand = (
        f"import pandas, sklearn.tree; t = pandas.read_csv({str(data)!r}); y = t.pop('label'); "
        "sklearn.tree.DecisionTreeClassifier().fit(pandas.get_dummies(t), y)"
    )
    commands = {
        "`python -c pass`": ["-c", "pass"],
        "`import learner`": ["-c", "import learner"],
        "`from learner import fit`": ["-c", "from learner import fit"],
        "`import sklearn.tree`": ["-c", "import sklearn.tree"],
        "`learner --help`": ["-m", "learner", "--help"],
        "`learner show`": ["-m", "learner", "show", model],
        "`learner predict`, 1,000 rows": ["-m", "learner", "predict", model, data],
        "`learner explain`, one row": ["-m", "learner", "explain", model, data, "--row", "1"],
        "`learner fit`, 1,000 rows": ["-m", "learner", "fit", data],
        "a script that fits one tree with pandas and scikit-learn": ["-c", by_hand],
    }
    # The first run of each command compiles its modules, as an installation would have.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    run = partial(subprocess.run, check=True, capture_output=True, env=env)
    times = {
        k: best_seconds(partial(run, [sys.executable, *v]), least=3) for k, v in commands.items()
    }
    print_table(["New process", "ms"], *([name, milliseconds(s)] for name, s in times.items()))


def write_arff(table, path):
    kinds = {
        name: "numeric" if column.dtype.kind in "if" else "{" + ",".join(column.unique()) + "}"
        for name, column in table.items()
    }
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    path.write_text(f"@relation r\n{header}@data\n{table.to_csv(index=False, header=False)}")


def write_c45(table, path):
    kinds = {name: "continuous" if name[0] == "n" else "discrete 8" for name in table.columns[:-1]}
    names = "".join(f"{name}: {kind}.\n" for name, kind in kinds.items())
    path.with_suffix(".names").write_text(f"yes, no.\n{names}")
    table.to_csv(path, index=False, header=False)


def write_pla(table, path):
    bits = np.random.default_rng(0).integers(0, 2**32, len(table)).tolist()
    path.write_text(".i 32\n.o 1\n.type fr\n" + "".join(f"{n:032b} {n & 1}\n" for n in bits))


def liac_arff(path):
    import arff

    return pd.DataFrame(arff.loads(path.read_text())["data"])


def pla_by_hand(path):
    rows = [line.split() for line in path.read_bytes().splitlines() if line[:1] in b"01"]
    inputs = np.frombuffer(b"".join(row[0] for row in rows), np.uint8).reshape(len(rows), -1)
    return inputs == ord("1"), np.array([int(row[1]) for row in rows])


def readers(folder, row_count):
    to_csv, to_excel = (
        partial(f, index=False) for f in (pd.DataFrame.to_csv, pd.DataFrame.to_excel)
    )
    read_data = partial(pd.read_csv, header=None, skipinitialspace=True, na_values="?")
    read_excel = partial(pd.read_excel, engine="calamine")
    rows = []
    for title, name, make, write, peer_name, peer in (
        ("CSV, mixed", "t.csv", census, to_csv, "pandas", pd.read_csv),
        ("CSV, floats", "t.csv", floats, to_csv, "pandas", pd.read_csv),
        ("Parquet", "t.parquet", census, pd.DataFrame.to_parquet, "pandas", pd.read_parquet),
        ("xlsx", "t.xlsx", census, to_excel, "pandas with calamine", read_excel),
        ("ARFF", "t.arff", census, write_arff, "liac-arff", liac_arff),
        ("C4.5", "t.data", census, write_c45, "pandas, without .names", read_data),
        ("PLA", "t.pla", census, write_pla, "split and numpy, no cubes", pla_by_hand),
    ):
        for count in SMALL_ROWS, row_count // (20 if title == "xlsx" else 1):
            write(make(count), folder / name)
            ours, theirs = (
                best_seconds(partial(f, folder / name), 0.2) for f in (files.read, peer)
            )
            times = [milliseconds(ours), peer_name, milliseconds(theirs), f"{theirs / ours:.1f}x"]
            rows.append([title, f"{count:,}", *times])
    print_table(["File", "Rows", "ms", "Peer", "Peer's ms", "Our speed"], *rows)


def exports(folder, _):
    rng, path = np.random.default_rng(0), folder / "model.json"
    bits = rng.integers(0, 2, (4000, 20))
    table = census(SMALL_ROWS)
    models = [learner.fit(table.iloc[:, :-1], table["label"]), learner.fit(bits, bits.sum(1) > 9)]
    calls = {"`str`": str, "`save`": lambda model: model.save(path)}
    calls["`load`"] = lambda model: learner.load(path)
    calls["pickle and unpickle"] = lambda model: pickle.loads(pickle.dumps(model))
    for form in "dot", "svg", "rules", "sql", "python", "verilog", "aiger":
        calls[f"`to_{form}`"] = lambda model, form=form: getattr(model, f"to_{form}")()

    def cell(call, model):
        def work():
            try:
                call(pickle.loads(frozen))  # a copy, so that nothing is remembered between runs
            except (ValueError, RuntimeError):
                refusals.append(call)

        frozen, refusals = pickle.dumps(model), []
        return milliseconds(best_seconds(work, 0.1)) + " (refused)" * bool(refusals)

    columns = [[cell(call, model) for call in calls.values()] for model in models]
    heading = ["Call", *(f"{model.n_nodes} nodes, ms" for model in models)]
    print_table(heading, *zip(calls, *columns, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000, help="of the large files")
    args = parse_parts(parser, start, readers, exports)
    pyarrow.set_cpu_count(1)
    if hasattr(os, "sched_setaffinity"):  # pandas reads with threads too
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        for part in args.parts:
            part(Path(folder), args.rows)


if __name__ == "__main__":
    main()
