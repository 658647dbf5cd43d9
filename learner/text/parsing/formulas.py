"""The formula under a card, read as a readout. It is matched by its shape and never run."""

import ast
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from learner.model.readouts import Formula, Grades, Readout, Softmax
from learner.text.parsing.answers import TargetText
from learner.text.parsing.syntax import Statement

MAX_LENGTH = 300  # characters of a formula
MAX_START = 1 << 30

_NUMBER = r"[-+]?[\d,.]*\d(?:e[-+]?\d{1,3})?"
_FORMULA = re.compile(
    rf"""=(?P<formula>(?:[-+*/^().,\d\s]|e(?=[-+]?\d)|exp|total)*?total[-+*/().,\de\s]*?)
    (?P<softmax>/\ ?the\ sum\ of.*)?
    (?:,?\ but(?:\ at\ least\ (?P<low>{_NUMBER}))?(?:\ and)?(?:\ at\ most\ (?P<high>{_NUMBER}))?)?
    (?:;\ multiply\ it.*)?\.?$""",
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u00d7": "*", "\u00b7": "*"})
_SHAPES = (
    "a formula such as 1 / (1 + exp(4.8 - 0.1 * total)), 350 * 1.02 ** total or 10 + 2 * total"
)


class Reading(NamedTuple):
    """A formula's link with the base and step of `Formula`, or "softmax" with its step."""

    link: str
    base: Fraction
    step: Fraction
    limits: tuple[float, float]
    statement: Statement


def read_formula(statement: Statement) -> Reading | None:
    """The formula of the total in which a line ends, or None if it ends otherwise."""
    tail = " ".join(statement.text[statement.text.rfind("=") :].split()).translate(_PLAIN_SIGNS)
    if len(tail) > MAX_LENGTH or not (match := _FORMULA.match(tail)):
        return None
    source = match["formula"].lower().replace(",", "").replace("^", "**").strip()
    ends = match["low"] or "-inf", match["high"] or "inf"
    low, high = (float(end.replace(",", "")) for end in ends)
    with suppress(SyntaxError, ValueError, ArithmeticError, RecursionError):
        link, base, step = _shape(ast.parse(source, mode="eval").body, bool(match["softmax"]))
        if link == "identity" and statement.sees("log odds =", "log-odds =", "logit ="):
            link = "logit"
        is_positive = {"log": base >= 0 and step > -1, "softmax": step > 0}.get(link, True)
        if math.isfinite(base) and math.isfinite(step) and step and is_positive and low <= high:
            return Reading(link, base, step, (low, high), statement)
    raise ValueError(f"expected {_SHAPES}")


def formula_readout(
    formulas: Sequence[Reading], target: TargetText, unit: Fraction, start: Sequence[Fraction]
) -> Readout:
    """The readout of a card whose points are counted in units.

    Without a formula, an amount is its total, and classes get a readout that only holds the place.
    """
    link = "identity" if target.task == "amount" else "softmax" if len(start) > 1 else "logit"
    count = len(target.classes)
    plain = Reading(link, Fraction(0), Fraction(1), (-math.inf, math.inf), target.statement)
    link, base, step, limits, statement = formulas[0] if formulas else plain
    if link == "identity" and formulas:
        return Formula("identity", float(base + step * start[0]), float(step * unit), limits)
    whole = tuple(int(own / unit) for own in start)
    if max(map(abs, whole)) > MAX_START:
        raise ValueError(f"a card starts from at most {MAX_START:,} points")
    if link == "identity":
        return Formula("identity", 0.0, float(unit), start=whole[0])
    if link == "softmax":
        return Softmax(whole, float(step * unit))
    if link == "log":
        factor = step if unit == 1 else math.expm1(math.log1p(step) * unit)
        return Formula("log", float(base), float(factor), limits, whole[0])
    if count == 2 and not (target.is_ordered and statement.sees("chance of")):
        return Formula("logit", float(base), float(step * unit), start=whole[0])
    cutoffs = [-own.base - step * start[0] for own in formulas] or [
        *map(Fraction, range(count - 1))
    ]
    if not target.is_ordered or len(cutoffs) != count - 1 or cutoffs != sorted(cutoffs):
        raise statement.fault(
            "one column of points needs two classes, or else 'Classes, from the lowest:' and a "
            "falling chance above each grade but the last"
        )
    return Grades(float(step * unit), tuple(map(float, cutoffs)))


def _shape(node: ast.expr, is_softmax: bool) -> tuple[str, Fraction, Fraction]:
    match node:
        case ast.BinOp(
            ast.Constant(1),
            ast.Div(),
            ast.BinOp(ast.Constant(1), ast.Add(), ast.Call(ast.Name("exp"), [line])),
        ):
            base, step = _line(line)
            return "logit", -base, -step
        case ast.BinOp(ast.Call() as odds, ast.Div(), ast.BinOp(ast.Constant(1), ast.Add(), again)):
            if ast.dump(odds) == ast.dump(again) and len(odds.args) == 1:
                return "logit", *_line(odds.args[0])
        case ast.Call(ast.Name("exp"), [line]):
            base, step = _line(line)
            if is_softmax:
                return "softmax", base, step
            return "log", Fraction(math.exp(base)), Fraction(math.expm1(step))
        case ast.BinOp(start, ast.Mult(), ast.BinOp(factor, ast.Pow(), ast.Name("total"))):
            return "log", _constant(start), _constant(factor) - 1
        case ast.BinOp(factor, ast.Pow(), ast.Name("total")):
            return "log", Fraction(1), _constant(factor) - 1
    return "identity", *_line(node)


def _line(node: ast.expr) -> tuple[Fraction, Fraction]:
    """The numbers a and b of an expression that equals a + b * total."""
    match node:
        case ast.Constant(int() | float() as number):
            return Fraction(repr(number)), Fraction(0)
        case ast.Name("total"):
            return Fraction(0), Fraction(1)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, inner):
            (a, b), factor = _line(inner), -1 if isinstance(sign, ast.USub) else 1
            return factor * a, factor * b
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            (a, b), (c, d) = _line(left), _line(right)
            factor = -1 if isinstance(sign, ast.Sub) else 1
            return a + factor * c, b + factor * d
        case ast.BinOp(left, ast.Mult(), right):
            (a, b), (c, d) = _line(left), _line(right)
            if not (b and d):
                return a * c, a * d + b * c
        case ast.BinOp(left, ast.Div(), right):
            (a, b), divisor = _line(left), _constant(right)
            return a / divisor, b / divisor
    raise ValueError("the expression is not a straight line")


def _constant(node: ast.expr) -> Fraction:
    number, slope = _line(node)
    if slope:
        raise ValueError("the expression is not a number")
    return number
