"""The source of some of this package's functions and of all that they use, for another module."""

import ast
import inspect
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from learner.exports import python_readers
from learner.table import column, text_format

MODULES = text_format, column, python_readers  # each uses only those before it


class Statement(NamedTuple):
    source: str
    uses: frozenset[str]
    is_import: bool


def sources(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The imports and the other statements that define these names, in an order that runs.

    >>> sources(["BLANK"])
    (['import math'], ['BLANK = math.nan'])
    """
    statements, needed, queue = _statements(), set(), list(names)
    for name in queue:
        if name in statements and name not in needed:
            needed.add(name)
            queue += statements[name].uses
    found = [statement for name, statement in statements.items() if name in needed]
    imports = sorted(statement.source for statement in found if statement.is_import)
    return imports, [statement.source for statement in found if not statement.is_import]


@cache
def _statements() -> dict[str, Statement]:
    found = {}
    for module in MODULES:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                for alias in () if origin.startswith("from learner") else node.names:
                    source = f"{origin}import {ast.unparse(alias)}"
                    found[alias.asname or alias.name] = Statement(source, frozenset(), True)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                found[node.name] = _statement(node)
            elif isinstance(node, ast.Assign):
                found[ast.unparse(node.targets[0])] = _statement(node)
    return found


def _statement(node: ast.stmt) -> Statement:
    """Without its annotations and examples, which name what an exported module does not have."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.FunctionDef):
            inner.returns = None
        elif isinstance(inner, ast.arg):
            inner.annotation = None
        elif isinstance(inner, ast.AnnAssign):
            inner.annotation = ast.Name("object")
        elif isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Constant):
            inner.value.value = str(inner.value.value).partition("\n")[0]
    uses = frozenset(inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return Statement(ast.unparse(node).encode("ascii", "backslashreplace").decode(), uses, False)
