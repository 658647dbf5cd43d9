"""Time what surrounds a fit: the command line's main jobs, and each reader.

    python benchmarks/interfaces.py [commands] [readers] [--rows 200000]

All data is generated. Each figure is the best of several runs on one thread, printed as Markdown.
The readers' figures are processor time.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
from report import best_seconds, parse_parts, print_row, print_table

from learner import files

SMALL_ROWS = 1000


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


def scores(row_count):
    """Short whole numbers and prices, with blanks, as in a file of loans."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.poisson(np.geomspace(1, 5000, 10), (row_count, 10))).add_prefix("x")
    prices = {name: (table[name] / 100).mask(rng.random(row_count) < 0.05) for name in ("x8", "x9")}
    return table.assign(**prices, label=(table["x0"] > 1).astype(int))


def commands(folder, row_count):
    """Each job as a new process, beside a script that does it with pandas and one tree."""
    imports = "import pandas as pd, pickle, sklearn.tree; t = pd.read_csv('t.csv')"
    inputs = f"{imports}; y = t.pop('label'); X = pd.get_dummies(t)"
    tree = "sklearn.tree.DecisionTreeClassifier(max_leaf_nodes=32)"
    loaded = f"{inputs}; tree = pickle.load(open('tree', 'rb'))"
    jobs = {
        "`fit`": (
            "fit t.csv -o m.json",
            f"{inputs}; pickle.dump({tree}.fit(X, y), open('tree', 'wb'))",
        ),
        "`predict`": (
            "predict m.json t.csv --risk -o out.csv",
            f"{loaded}; pd.DataFrame(tree.predict_proba(X)).to_csv('out.csv')",
        ),
        "`evaluate`": ("evaluate m.json t.csv", f"{loaded}; print(tree.score(X, y))"),
        "`explain --row`": ("explain m.json t.csv --row 1", None),
        "`show`": ("show m.json", None),
    }
    # The first run of each command compiles its modules, as an installation would have.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder)}
    run = partial(subprocess.run, check=True, capture_output=True, env=env, cwd=folder)

    def seconds(*words):
        return f"{best_seconds(partial(run, [sys.executable, *words])):.2f}"

    rows, counts = {name: [name] for name in jobs}, (SMALL_ROWS, row_count)
    for count in counts:
        table = census(count)
        is_flipped = np.random.default_rng(1).random(count) < table["n2"] / 4000
        table["label"] = table["label"].mask(is_flipped, "yes")
        table.to_csv(folder / "t.csv", index=False)
        for name, (command, script) in jobs.items():
            ours = seconds("-m", "learner", *command.split())
            rows[name].append(f"{ours} ({seconds('-c', script)})" if script else ours)
    print_table(["Seconds", *(f"{count:,} rows" for count in counts)], *rows.values())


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
    read_arrow = partial(
        pyarrow.csv.read_csv, read_options=pyarrow.csv.ReadOptions(use_threads=False)
    )
    print_table(["File", "ms", "Peer", "Our speed"])
    for title, name, make, write, *peers in (
        ("CSV, mixed", "t.csv", census, to_csv, pd.read_csv, read_arrow),
        ("CSV, counts", "t.csv", scores, to_csv, pd.read_csv, read_arrow),
        ("CSV, floats", "t.csv", floats, to_csv, pd.read_csv, read_arrow),
        ("Parquet", "t.parquet", census, pd.DataFrame.to_parquet, pd.read_parquet),
        ("xlsx", "t.xlsx", census, to_excel, read_excel),
        ("ARFF", "t.arff", census, write_arff, liac_arff),
        ("C4.5", "t.data", census, write_c45, read_data),
        ("PLA", "t.pla", census, write_pla, pla_by_hand),
    ):
        write(make(row_count // (20 if title == "xlsx" else 1)), folder / name)
        calls = (partial(read, folder / name) for read in (files.read, *peers))
        ours, *theirs = (best_seconds(call, clock=time.process_time) for call in calls)
        names = {read_arrow: "pyarrow", liac_arff: "liac-arff", pla_by_hand: "numpy"}
        speeds = ", ".join(f"{seconds / ours:.1f}x" for seconds in theirs)
        print_row(
            title, f"{1000 * ours:.0f}", ", ".join(names.get(f, "pandas") for f in peers), speeds
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=200_000, help="of the large files")
    args = parse_parts(parser, commands, readers)
    pyarrow.set_cpu_count(1)
    if hasattr(os, "sched_setaffinity"):  # pandas reads with threads too
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        for part in args.parts:
            part(Path(folder), args.rows)


if __name__ == "__main__":
    main()
