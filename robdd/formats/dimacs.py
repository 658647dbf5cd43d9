"""Formulas in DIMACS CNF, as plain data."""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import isfinite
from typing import NamedTuple

from robdd.formats.netlist import port_names
from robdd.formats.source import check_port_count, numbers, text_lines

# Feature models name variables in comments. Those made from Kconfig add a type after the name.
NAMING = re.compile(r"c\s+([0-9]{1,9})\$?\s+(\S.*)")
KCONFIG_TYPE = re.compile(r"\s(?:(?:non|choice_|hidden_)?bool|tristate)(?:\s|$)")
LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
# Lines for model counters: a projection set, the competition's weights, and older kinds of weight.
DIRECTIVE = re.compile(r"(c\s+(?:ind|p\s+show|p\s+weight|w|weights)|w)\s+([-+.0-9].*)")
PROJECTIONS = ("c ind", "c p show")


class Cnf(NamedTuple):
    """A conjunction of clauses. Literal k is `variables[k - 1]`, and -k is its negation."""

    variables: list[str]
    clauses: list[list[int]]
    directives: Sequence[tuple[int, str, list[str]]] = ()  # each one's line, keyword and values


def read(content: bytes | str) -> Cnf:
    r"""Parse a file's content. Variable k is named xk, unless comments name it.

    >>> read("c 1 wifi\nc 2 radio\np cnf 3 2\n-1 2 0\n3 0")[:2]
    (['wifi', 'radio', 'x3'], [[-1, 2], [3]])
    """
    names: dict[int, str] = {}
    clauses: list[list[int]] = [[]]
    directives = []
    header = variable_count = clause_count = line = 0
    for line, text in enumerate(map(str.strip, text_lines(content)), 1):
        words = text.split()
        if match := DIRECTIVE.fullmatch(text):
            directives.append((line, " ".join(match[1].split()), match[2].split()))
        elif not words or text[0] in "cC":
            if match := NAMING.fullmatch(text):
                names[int(match[1])] = KCONFIG_TYPE.split(match[2])[0].strip()
        elif text == "%":  # SATLIB's files end so
            break
        elif not header:
            if [word.lower() for word in words[:2]] != ["p", "cnf"]:
                break
            variable_count, clause_count = numbers(words[2:], 2, line, "two counts after 'p cnf'")
            check_port_count(variable_count, header := line)
        else:
            for word in words:
                if literal := _literal(word, variable_count, line):
                    clauses[-1].append(literal)
                else:
                    clauses.append([])
    if not header:
        raise ValueError(f"line {line}: expected 'p cnf VARIABLES CLAUSES'")
    if not clauses[-1]:
        clauses.pop()
    if len(clauses) != clause_count:
        raise ValueError(f"line {header}: it announces {clause_count} clauses, not {len(clauses)}")
    variables = [f"x{k}" for k in range(1, variable_count + 1)]
    if all(k in names for k in (1, 2)[:variable_count]):  # and not a remark such as "c 3 colours"
        variables = port_names([names.get(k, name) for k, name in enumerate(variables, 1)], "\0")
    return Cnf(variables, clauses, directives)


def _literal(word: str, variable_count: int, line: int) -> int:
    if not LITERAL.fullmatch(word) or abs(int(word)) > variable_count:
        raise ValueError(f"line {line}: {word[:40]!r} is no literal of {variable_count} variables")
    return int(word)


def counting_weights(cnf: Cnf) -> dict[str, tuple[float, float]]:
    r"""The (false, true) weights of the variables in the projection set, which by default is all.

    As in the Model Counting Competition, a variable without weights has 1 and 1, and a literal
    whose negation alone has a weight w has 1 - w.

    >>> counting_weights(read("p cnf 3 0\nc p show 1 3 0\nc p weight 1 1/4 0"))
    {'x1': (0.75, 0.25), 'x3': (1, 1)}
    """
    count = len(cnf.variables)
    shown: set[int] = set()
    given: dict[int, float] = {}
    for line, keyword, words in cnf.directives:
        if keyword in PROJECTIONS:
            shown.update(abs(_literal(word, count, line)) for word in words)
        elif keyword == "c p weight" and len(words) > 1 and words[2:] in ([], ["0"]):
            given[_literal(words[0], count, line)] = _weight(words[1], line)
        else:  # the older kinds disagree about what a missing weight means
            raise ValueError(f"line {line}: write a weight as 'c p weight LITERAL WEIGHT 0'")
    is_projected = any(keyword in PROJECTIONS for _, keyword, _ in cnf.directives)
    for literal, weight in list(given.items()):
        if -literal not in given and not 0 <= weight <= 1:
            raise ValueError(f"literal {literal} has the weight {weight}, so {-literal} needs one")
        given.setdefault(-literal, 1 - weight)
    return {
        name: (given.get(-k, 1), given.get(k, 1))
        for k, name in enumerate(cnf.variables, 1)
        if k in shown or not is_projected
    }


def _weight(word: str, line: int) -> float:
    numerator, _, denominator = word.partition("/")
    with suppress(ValueError, ZeroDivisionError):
        if isfinite(weight := float(numerator) / float(denominator or 1)):
            return weight
    raise ValueError(f"line {line}: the weight {word[:40]!r} is not a number")
