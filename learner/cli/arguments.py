"""The commands and their options. Each command names the function that runs it."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

# For each export, the suffix of a file that asks for it.
EXPORT_SUFFIXES = {
    "text": ".txt",
    "rules": ".rules",
    "dot": ".dot",
    "svg": ".svg",
    "png": ".png",
    "sql": ".sql",
    "python": ".py",
    "verilog": ".v",
    "aiger": ".aig",
    "report": ".html",
    "pla": ".pla",
}
C45_VALUE_FLAGS, C45_SWITCHES = "mctwi", "sgpb"
DATA_HELP = "a CSV, TSV, Parquet, xlsx, ARFF, C4.5 or PLA file, or - for standard input"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("learner", version("robdd-learner"))
        parser.exit()


def at_least(least: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return int(text)

    return integer


def cutoff_of_costs(text: str) -> float:
    """The risk from which predicting the event costs less, in the mean, than not doing so.

    It is rounded, since a model prints its cutoff in full.

    >>> cutoff_of_costs("9,1"), cutoff_of_costs("10,1")
    (0.1, 0.09091)
    """
    with suppress(ValueError):
        miss, alarm = map(float, text.split(","))
        if 0 < miss < math.inf and 0 < alarm < math.inf:
            zeros = int(abs(math.log10(miss) - math.log10(alarm)))
            return round(alarm / (miss + alarm), 4 + zeros)
    raise argparse.ArgumentTypeError("must be two numbers above 0, such as 9,1")


def parser() -> Parser:
    top = Parser(prog="learner", description="Learn, read and ship small decision graphs.")
    top.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for run, summary, *groups in (
        ("learning.fit", "learn a model from a file", _fit, _learning, _reading),
        ("using.predict", "give each row of a file its label, risk or amount",
         _model, _data, _predict, _output, _reading),
        ("evaluation.evaluate", "score a model on a labelled file",
         _model, _data, _evaluate, _reading),
        ("using.show", "print a model", _model, _show, _which),
        ("using.export", "write a model as a picture, rules, code or a report",
         _model, _export, _output, _which),
        ("using.columns", "show how a file is read", _data, _column_choice, _reading),
        ("questions.explain", "say why rows get their predictions",
         _model, _rows, _label, _limit, _reading),
        ("questions.counterfactual", "find the fewest changes that give another prediction",
         _model, _rows, _counterfactual, _levels, _limit, _reading),
        ("questions.shap", "give each column's exact share of each prediction",
         _model, _data, _shap, _label, _output, _limit, _reading),
        ("questions.diff", "show where two models disagree", _model, _diff, _which, _limit),
        ("questions.check", "prove or refute a claim about a model",
         _model, _check, _label, _levels, _which, _limit),
        ("questions.bounds", "give the least and greatest risk or amount",
         _model, _bounds, _label, _which, _limit),
        ("learning.c45", "run on C4.5's files with C4.5's flags", _c45, _learning),
    ):  # fmt: skip
        name, description = run.partition(".")[2], f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        command.set_defaults(run=run)
        for add in groups:
            add(command)
    return top


def _model(command: Parser) -> None:
    command.add_argument("model", metavar="MODEL", help="a file that 'learner fit -o' wrote")
    _cutoff(command)


def _cutoff(command: Parser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--cutoff", type=float, metavar="RISK", help="predict the event from this risk up")
    add("--costs", type=cutoff_of_costs, dest="cutoff", metavar="MISS,ALARM",
        help="choose the cutoff from what a missed event and a false alarm cost")  # fmt: skip


def _which(command: Parser) -> None:
    command.add_argument("--target", metavar="OUTPUT", help="one of a model's several outputs")


def _data(command: Parser) -> None:
    command.add_argument("data", metavar="DATA", help=DATA_HELP)


def _output(command: Parser) -> None:
    command.add_argument("-o", "--output", metavar="FILE", help="write here, not to the screen")


def _names(command: Parser, flag: str, summary: str) -> None:
    command.add_argument(flag, action="append", default=[], metavar="A,B", help=summary)


def _column_choice(command: Parser) -> None:
    _names(command, "--categorical", "columns to read as categories even if they look like numbers")
    _names(command, "--numeric", "columns to read as numbers even if they look like codes")
    _names(command, "--ignore", "columns to leave out")


def _reading(command: Parser) -> None:
    add = command.add_argument_group("reading files").add_argument
    add(
        "--target", metavar="A,B", help="what to predict (default: the model's, or the last column)"
    )
    add("--format", help="csv, tsv, parquet, xlsx, arff, c45 or pla (default: by the suffix)")
    add("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--separator", metavar="CHAR", help="between cells (default: one of , ; | and tab)")
    add("--decimal", metavar="MARK", help=". or , for numbers such as 1,234")
    add("--dates", metavar="ORDER", help="dmy or mdy, for dates such as 03/04/2021")
    add("--header", type=at_least(0), metavar="LINE", help="the line of the names; 0 for none")
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first with a table)")


def _fit(command: Parser) -> None:
    _data(command)
    command.add_argument("--test", metavar="FILE", help="also evaluate on this file")
    _column_choice(command)
    command.add_argument("--weight", metavar="COLUMN", help="how many rows each row stands for")
    command.add_argument("--order", action="append", default=[], metavar="COLUMN=A,B",
        help="a column's categories, lowest first; repeat for each column")  # fmt: skip
    command.add_argument("--group", metavar="COLUMN", help="--cv keeps each value in one fold")
    command.add_argument("--time", metavar="COLUMN", help="--cv tests on later rows than it learns")


def _evaluate(command: Parser) -> None:
    command.add_argument("-o", "--output", metavar="FILE", help="also write the HTML report")
    command.add_argument("--weight", metavar="COLUMN", help="how many rows each row stands for")


def _learning(command: Parser) -> None:
    _cutoff(command)
    add = command.add_argument_group("learning").add_argument
    add("-o", "--output", metavar="MODEL", help="save the model as JSON")
    add("--cv", type=at_least(2), metavar="K", help="also cross-validate, with K stratified folds")
    add("--seed", type=at_least(0), default=0, help="for dealing the rows into folds")
    add("--method", choices=("auto", "smog"), default="auto", help="smog is the 1996 algorithm")
    add("--form", choices=("auto", "graph", "rules", "card"), default="auto", help="of the model")
    add("--task", choices=("auto", "classes", "amount"), default="auto", help="what the target is")
    add("--event", metavar="LABEL", help="the class whose risk is shown (default: 1 or the rarer)")
    add("--monotone", action="append", default=[], metavar="A=up,B=down",
        help="which way the risk or amount must move as each column rises")  # fmt: skip
    add("--min-rows", type=at_least(1), metavar="N", help="the fewest rows behind a leaf or line")
    add("--max-nodes", type=at_least(0), metavar="N", help="the most decision nodes to allow")
    add("--exact", action=argparse.BooleanOptionalAction, help="get no training row wrong")
    add("--graph-weight", type=float, metavar="W", help="higher gives smaller graphs")
    add("--class-weight", choices=("balanced",), help="make each class count the same")
    add("--keep-identifiers", action="store_true", help="learn from columns that look like IDs")
    add("--time-limit", type=float, metavar="SECONDS", help="for each fit, and for each fold")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="processes; -1 for one a core")
    add("--no-progress", action="store_true", help="show no progress bar on a terminal")


def _c45(command: Parser) -> None:
    add = command.add_argument
    add("-f", dest="stem", default="DF", metavar="STEM", help="read STEM.names and STEM.data")
    add("-u", dest="unseen", action="store_true", help="also evaluate on STEM.test")
    add("-v", dest="verbosity", type=int, default=0, metavar="N", help="from 1, list the columns")
    add("--encoding", help="such as latin-1 (default: UTF-8)")
    for flag in C45_VALUE_FLAGS:
        add(f"-{flag}", dest=f"flag_{flag}", metavar="N", help="accepted, with no effect")
    for flag in C45_SWITCHES:
        add(f"-{flag}", dest=f"flag_{flag}", action="store_true", help="accepted, with no effect")


def _predict(command: Parser) -> None:
    command.add_argument("--proba", action="store_true", help="add each class's probability")
    command.add_argument("--risk", action="store_true", help="add the event's probability")
    command.add_argument("--interval", type=float, nargs="?", const=0.9, metavar="SHARE",
        help="add the ends of a range that holds this share of amounts (0.9)")  # fmt: skip
    _names(command, "--keep", "columns of DATA to copy to the output, such as an ID")
    command.add_argument("--keep-all", action="store_true", help="copy all columns of DATA")


def _show(command: Parser) -> None:
    command.add_argument("--rules", action="store_true", help="as rules, not as a graph")
    _max_rules(command, 2000)


def _max_rules(command: Parser, default: int) -> None:
    summary = "the most rules to list (default: %(default)s)"
    command.add_argument(
        "--max-rules", type=at_least(1), default=default, metavar="N", help=summary
    )


def _export(command: Parser) -> None:
    add = command.add_argument
    add("--to", "--format", choices=EXPORT_SUFFIXES, help="(default: by the suffix of -o)")
    add("--table", default="t", help="the table that the SQL reads (default: t)")
    add("--schema", help="the schema of that table")
    add("--dialect", default="sqlite", help="sqlite (the default), duckdb, postgresql or spark")
    add("--no-proba", action="store_true", help="leave the probabilities out of the SQL")
    add("--module", default="model", help="the name of the Verilog module")
    _max_rules(command, 2000)


def _rows(command: Parser) -> None:
    add = command.add_argument
    add("data", nargs="?", metavar="DATA", help=DATA_HELP)
    add("--row", type=at_least(1), action="append", metavar="N", help="only this row, from 1")
    add("--set", action="append", default=[], metavar="COLUMN=VALUE",
        help="a value to use, with or without DATA; repeat for each column")  # fmt: skip


def _limit(command: Parser) -> None:
    summary = "give up past this many BDD nodes"
    command.add_argument("--node-limit", type=at_least(1), metavar="N", help=summary)


def _label(command: Parser) -> None:
    command.add_argument("--label", help="the class that this is about")


def _levels(command: Parser) -> None:
    command.add_argument("--at-least", type=float, metavar="X", help="the least risk or amount")
    command.add_argument("--at-most", type=float, metavar="X", help="the greatest risk or amount")


def _bounds(command: Parser) -> None:
    command.add_argument("--where", metavar="CONDITIONS", help="such as 'age > 30 and job = a'")


def _counterfactual(command: Parser) -> None:
    command.add_argument("--to", metavar="LABEL", help="the label wanted (default: any other)")
    _names(command, "--fixed", "columns that may not change")


def _shap(command: Parser) -> None:
    add = command.add_argument
    add("--background", metavar="FILE", help="rows to compare with (default: 100 rows of DATA)")
    add("--mean", action="store_true", help="rank the columns by mean absolute value instead")


def _diff(command: Parser) -> None:
    command.add_argument("other", metavar="OTHER", help="a second model")
    _max_rules(command, 20)


def _check(command: Parser) -> None:
    claim = command.add_mutually_exclusive_group(required=True).add_argument
    claim("--monotone", metavar="COLUMN", help="as COLUMN rises, no risk or amount falls")
    claim("--ignores", metavar="COLUMN", help="COLUMN never changes the risk or amount")
    claim("--implies", metavar="CONDITIONS", help="such rows get --label, or keep to a limit")
    command.add_argument(
        "--on", choices=("risk", "label"), default="risk", help="what may not move"
    )
    command.add_argument("--decreasing", action="store_true", help="none rises instead")
    command.add_argument("--order", metavar="A,B", help="COLUMN's categories, lowest first")
