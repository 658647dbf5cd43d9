"""Formulas in DIMACS CNF, as plain data."""

import re
from typing import NamedTuple

from robdd.formats.netlist import port_names
from robdd.formats.source import check_port_count, numbers, text_lines

# Feature models name variables in comments. Those made from Kconfig add a type after the name.
NAMING = re.compile(r"c\s+([0-9]{1,9})\$?\s+(\S.*)")
KCONFIG_TYPE = re.compile(r"\s(?:(?:non|choice_|hidden_)?bool|tristate)(?:\s|$)")
LITERAL = re.compile(r"[-+]?[0-9]{1,18}")


class Cnf(NamedTuple):
    """A conjunction of clauses. Literal k is `variables[k - 1]`, and -k is its negation."""

    variables: list[str]
    clauses: list[list[int]]


def read(content: bytes | str) -> Cnf:
    r"""Parse a file's content. Variable k is named xk, unless comments name it.

    >>> read("c 1 wifi\nc 2 radio\np cnf 3 2\n-1 2 0\n3 0")
    Cnf(variables=['wifi', 'radio', 'x3'], clauses=[[-1, 2], [3]])
    """
    names: dict[int, str] = {}
    clauses: list[list[int]] = [[]]
    header = variable_count = clause_count = line = 0
    for line, text in enumerate(map(str.strip, text_lines(content)), 1):
        words = text.split()
        if not words or text[0] in "cC":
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
                if not LITERAL.fullmatch(word) or abs(literal := int(word)) > variable_count:
                    raise ValueError(
                        f"line {line}: {word[:40]!r} is no literal of {variable_count} variables"
                    )
                clauses[-1].append(literal) if literal else clauses.append([])
    if not header:
        raise ValueError(f"line {line}: expected 'p cnf VARIABLES CLAUSES'")
    if not clauses[-1]:
        clauses.pop()
    if len(clauses) != clause_count:
        raise ValueError(f"line {header}: it announces {clause_count} clauses, not {len(clauses)}")
    if not all(k in names for k in (1, 2)[:variable_count]):  # a remark such as "c 3 colours"
        names = {}
    return Cnf(
        port_names([names.get(k + 1, f"x{k + 1}") for k in range(variable_count)], "\0"), clauses
    )
