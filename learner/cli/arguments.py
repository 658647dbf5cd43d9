"""The table of commands and their options, and the parser that is built from it."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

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
DATA_HELP = "a CSV, TSV, Parquet, xlsx, ARFF, C4.5, PLA or truth file, or - for standard input"
MODEL_HELP = "a saved model (.json), or the text of one (.txt)"

# The library's keywords whose flag is not simply their name.
FLAGS = {
    "an ordered categorical": "ordered with --order",
    "`order`": "--order",
    "coverage": "--interval",
    "groups": "--group",
    "identifiers=[]": "--keep-identifiers",
    "n_jobs": "--jobs",
    "probabilities=False": "--no-proba",
    "sample_weight": "--weight",
    "top": "--reasons",
}


def flag_of(keyword: str) -> str:
    """The flag for a keyword as a message of the library spells it.

    >>> [flag_of(text) for text in ("max_nodes", 'task="classes"', "event=", "exact=False")]
    ['--max-nodes', '--task classes', '--event', '--no-exact']
    """
    name, _, value = keyword.partition("=")
    flag = FLAGS.get(keyword) or FLAGS.get(name) or "--" + name.replace("_", "-")
    if keyword in FLAGS or value in ("", "True"):
        return flag
    return flag.replace("--", "--no-") if value == "False" else f"{flag} " + value.strip("\"'")


class Option:
    """The arguments of argparse's `add_argument`. Without a `metavar` or more, it is a switch."""

    def __init__(self, flags: str, metavar: str | None, help: str, **settings: Any) -> None:
        self.flags = flags.split()
        self.settings = {"help": help, **settings}
        if metavar is not None:
            self.settings["metavar"] = metavar
        elif "choices" not in settings:
            self.settings.setdefault("action", "store_true")


class Keyword(Option):
    """An option whose value, if it is given, goes unchanged to the library."""


class Repeated(Option):
    def __init__(self, flags: str, metavar: str, help: str) -> None:
        super().__init__(flags, metavar, help, action="append", default=[])


class Section(NamedTuple):
    """Options under a title of their own in the help. With no title, at most one may be given."""

    title: str | None
    options: list[Option]
    is_required: bool = False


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


# fmt: off
DATA = Option("data", "DATA", DATA_HELP)
OUTPUT = Option("-o --output", "FILE", "write here, not to the screen")
SAVE = Option("-o --output", "MODEL", "save the model: all of it as .json, or its text as .txt")
TEST = Option("--test", "FILE", "also evaluate on this file")
WEIGHT = Option("--weight", "COLUMN", "how many rows each row stands for")
GROUP = Option("--group", "COLUMN", "rows with one value, such as a patient, are not independent")
LABEL = Option("--label", "LABEL", "the class that this is about")
WHICH = Option("--target", "OUTPUT", "one of a model's several outputs")
MAX_RULES = Keyword("--max-rules", "N", "the most rules to list", type=at_least(0))
NODE_LIMIT = Keyword("--node-limit", "N", "give up past this many BDD nodes", type=at_least(1))
CUTOFF = Section(None, [
    Option("--cutoff", "RISK", "predict the event from this risk up", type=float),
    Option("--costs", "MISS,ALARM", "choose the cutoff from what a missed event and a false alarm "
           "cost", type=cutoff_of_costs, dest="cutoff"),
])
MODEL: list[Option | Section] = [Option("model", "MODEL", MODEL_HELP), CUTOFF]
LIMITS = [
    Keyword("--at-least", "X", "the least risk or amount", type=float),
    Keyword("--at-most", "X", "the greatest risk or amount", type=float),
]
ROWS = [
    Option("data", "DATA", DATA_HELP, nargs="?"),
    Option("--row", "N", "only this row, counted from 1", type=at_least(1), action="append"),
    Repeated("--set", "COLUMN=VALUE", "a value to use, with or without DATA; repeat for each"),
]
COLUMN_TYPES = [
    Repeated("--categorical", "A,B", "columns to read as categories even if they are numbers"),
    Repeated("--numeric", "A,B", "columns to read as numbers even if they look like codes"),
    Repeated("--ignore", "A,B", "columns to leave out"),
]
COLUMN_ROLES = Section("columns", [
    *COLUMN_TYPES,
    Repeated("--order", "COLUMN=A,B", "an input's or the target's categories, lowest first"),
    Repeated("--special", "COLUMN=A,B", "codes, such as -999, that stand outside a column's order"),
    WEIGHT,
    Option("--exposure", "COLUMN", "the target is a count or cost for this much, such as years"),
    GROUP,
    Option("--time", "COLUMN", "--cv tests on later rows than it learns from"),
])
READING = Section("reading files", [
    Option("--target", "A,B", "what to predict (default: the model's, or the last column)"),
    Option("--format", "NAME", "csv, tsv, parquet, xlsx, arff, c45, pla or truth (default: by the "
           "suffix)"),
    Option("--encoding", "NAME", "such as cp1252 or utf-16 (default: UTF-8)"),
    Option("--separator", "CHAR", "between cells (default: one of , ; | and tab)"),
    Option("--decimal", "MARK", ". or , for numbers such as 1,234"),
    Option("--dates", "ORDER", "dmy or mdy, for dates such as 03/04/2021"),
    Option("--percent", "FORM", "whole if 12 stands for 12%%, or fraction if 0.12 does"),
    Option("--header", "LINE", "the line of the names; 0 for none", type=at_least(0)),
    Option("--sheet", "NAME", "a workbook's sheet (default: the first with a table)"),
])
LEARNING = Section("learning", [
    SAVE,
    Option("--cv", "K", "also cross-validate, with K stratified folds", type=at_least(2)),
    Option("--seed", "N", "for dealing the rows into folds", type=at_least(0), default=0),
    Keyword("--method", None, "smog is the 1996 algorithm", choices=("auto", "smog")),
    Keyword("--form", None, "of the model", choices=("auto", "graph", "rules", "card")),
    Keyword("--task", None, "classification or regression", choices=("auto", "classes", "amount")),
    Option("--event", "LABEL", "the class whose risk is shown (default: 1 or the rarer)"),
    Repeated("--monotone", "A=up,B=down", "which way the risk or amount must move as each rises"),
    Keyword("--no-interactions", None, "allow no nested line on a card",
            action="store_false", dest="interactions", default=None),
    Keyword("--min-rows", "N", "the fewest rows behind a leaf or line", type=at_least(1)),
    Keyword("--max-nodes", "N", "the most tests to allow", type=at_least(0)),
    Keyword("--exact", None, "get no training row wrong", action=argparse.BooleanOptionalAction),
    Keyword("--graph-weight", "W", "higher gives smaller graphs", type=float),
    Keyword("--class-weight", None, "make each class count the same", choices=("balanced",)),
    Keyword("--keep-identifiers", None, "learn from columns that look like IDs",
            action="store_const", const=[], dest="identifiers"),
    Keyword("--time-limit", "SECONDS", "for each fit, and for each fold", type=float),
    Keyword("-j --jobs", "N", "processes; -1 for one a core", type=int, dest="n_jobs"),
    Option("--no-progress", None, "show no progress bar on a terminal"),
])

# For each command: the module whose function of that name runs it, its summary and its options.
COMMANDS: dict[str, tuple[str, str, list[Option | Section]]] = {
    "fit": ("learning", "learn a model from a file", [
        DATA, TEST, CUTOFF, COLUMN_ROLES, LEARNING, READING,
    ]),
    "refit": ("learning", "keep a model's lines, and estimate their points from a file", [
        *MODEL, DATA, SAVE, TEST, WEIGHT, GROUP,
        Keyword("--base-only", None, "keep the points too, and move only the base", default=None),
        READING,
    ]),
    "scale": ("learning", "put a risk card on a credit score's scale, where higher is safer", [
        *MODEL, WHICH, SAVE,
        Option("--points", "N", "the score at the given odds (default: 600)",
               type=float, default=600),
        Keyword("--odds", "N", "those odds against the event (default: 19)",
                type=float, default=19),
        Keyword("--double", "N", "the points that double the odds (default: 50)",
                type=float, default=50),
    ]),
    "predict": ("using", "give each row of a file its label, risk or amount", [
        *MODEL, DATA, OUTPUT,
        Option("--proba", None, "add each class's probability"),
        Option("--risk", None, "add the event's probability"),
        Option("--interval", "SHARE", "add the ends of a range that holds this share of amounts "
               "(default: 0.9)", type=float, nargs="?", const=0.9),
        Option("--reasons", "N", "add the total, and the N columns that add most to the risk or "
               "amount", type=at_least(1)),
        Repeated("--keep", "A,B", "columns of DATA to copy to the output, such as an ID"),
        Option("--keep-all", None, "copy all columns of DATA"),
        READING,
    ]),
    "evaluate": ("using", "score a model on a labelled file", [
        *MODEL, DATA, WEIGHT,
        Option("--by", "COLUMN", "also give the figures for each value of this column"),
        Option("-o --output", "FILE", "also write the HTML report"),
        READING,
    ]),
    "show": ("using", "print a model", [
        *MODEL, WHICH, Option("--rules", None, "as rules, not as a graph"), MAX_RULES,
    ]),
    "lines": ("using", "list a card's lines, with their rows, rates and standard errors", [
        *MODEL, WHICH, Option("-o --output", "FILE", "write a CSV, TSV, xlsx or Parquet file"),
    ]),
    "export": ("using", "write a model as a picture, rules, code or a report", [
        *MODEL, WHICH, OUTPUT, MAX_RULES,
        Option("--to --format", None, "(default: by the suffix of -o)", choices=EXPORT_SUFFIXES),
        Keyword("--table", "NAME", "the table that the SQL reads (default: t)"),
        Keyword("--schema", "NAME", "the schema of that table"),
        Keyword("--dialect", "NAME", "sqlite (the default), duckdb, postgresql or spark"),
        Keyword("--no-proba", None, "leave the probabilities out of the SQL",
                action="store_false", dest="probabilities", default=None),
        Keyword("--reasons", "N", "add the total and N reasons to the SQL", type=at_least(1)),
        Keyword("--module", "NAME", "the name of the Verilog module (default: model)"),
    ]),
    "columns": ("using", "show how a file is read", [DATA, *COLUMN_TYPES, READING]),
    "explain": ("questions", "say why rows get their predictions", [
        *MODEL, *ROWS, LABEL, NODE_LIMIT, READING,
    ]),
    "counterfactual": ("questions", "find the fewest changes that give another prediction", [
        *MODEL, *ROWS, *LIMITS,
        Option("--to", "LABEL", "the label wanted (default: any other)"),
        Repeated("--fixed", "A,B", "columns that may not change"),
        NODE_LIMIT, READING,
    ]),
    "shap": ("questions", "give each column's exact share of each prediction", [
        *MODEL, DATA, OUTPUT, LABEL,
        Option("--background", "FILE", "rows to compare with (default: 100 rows of DATA)"),
        Keyword("--on", None, "points: share out a card's total", choices=("risk", "points")),
        Option("--mean", None, "rank the columns by mean absolute value instead"),
        NODE_LIMIT, READING,
    ]),
    "diff": ("questions", "show where two models disagree", [
        *MODEL, Option("other", "OTHER", "a second model"),
        Option("--data", "FILE", "compare them on these rows, not on all possible ones"),
        MAX_RULES, NODE_LIMIT, READING,
    ]),
    "check": ("questions", "prove or refute a claim about a model", [
        *MODEL,
        Section(None, [
            Option("--monotone", "COLUMN", "as COLUMN rises, no risk or amount falls"),
            Option("--ignores", "COLUMN", "COLUMN never changes the risk or amount"),
            Option("--implies", "CONDITIONS", "such rows get --label, or keep to a limit"),
        ], is_required=True),
        Keyword("--on", None, "what may not move (default: risk)", choices=("risk", "label")),
        Option("--decreasing", None, "with --monotone: none rises instead"),
        Option("--order", "A,B", "with --monotone: COLUMN's categories, lowest first"),
        LABEL, *LIMITS, WHICH, NODE_LIMIT,
    ]),
    "bounds": ("questions", "give the least and greatest risk or amount", [
        *MODEL, Option("--where", "CONDITIONS", "such as 'age > 30 and job = a'"),
        LABEL, WHICH, NODE_LIMIT,
    ]),
    "c45": ("learning", "run on C4.5's files with C4.5's flags", [
        Option("-f", "STEM", "read STEM.names and STEM.data", dest="stem", default="DF"),
        Option("-u", None, "also evaluate on STEM.test", dest="unseen"),
        Option("-v", "N", "from 1, list the columns", dest="verbosity", type=int, default=0),
        Option("--encoding", "NAME", "such as latin-1 (default: UTF-8)"),
        *(Option(f"-{flag}", "N", "accepted, with no effect") for flag in C45_VALUE_FLAGS),
        *(Option(f"-{flag}", None, "accepted, with no effect") for flag in C45_SWITCHES),
        CUTOFF, LEARNING,
    ]),
}
# fmt: on


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}. See '{self.prog} --help'.")


class Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("learner", version("robdd-learner"))
        parser.exit()


def parser() -> Parser:
    top = Parser(prog="learner", description="Learn, read and ship small, readable models.")
    top.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    commands = top.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name, (module, summary, entries) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description)
        command.set_defaults(home=module, keyword_names=_add_options(command, entries))
    return top


def _add_options(command: argparse.ArgumentParser, entries: list[Option | Section]) -> list[str]:
    """Returns the names of the keywords among them."""
    names = []
    for entry in entries:
        group: Any = command
        if isinstance(entry, Section) and entry.title:
            group = command.add_argument_group(entry.title)
        elif isinstance(entry, Section):
            group = command.add_mutually_exclusive_group(required=entry.is_required)
        for option in entry.options if isinstance(entry, Section) else [entry]:
            action = group.add_argument(*option.flags, **option.settings)
            if isinstance(option, Keyword):
                names.append(action.dest)
    return names


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The `Keyword` options that were given. For the others, the library's defaults hold."""
    return {name: value for name in args.keyword_names if (value := vars(args)[name]) is not None}
