"""The formula under a card, read as a readout. It is matched by its shape and never run."""

import ast
import math
import re
from fractions import Fraction
from typing import NamedTuple

from learner.text.syntax import Statement

MAX_LENGTH = 300  # characters of a formula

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


def match_formula(words: str) -> re.Match[str] | None:
    """The end of a line whose spaces are single, if that is a formula of the total."""
    tail = words[words.rfind("=") :].translate(_PLAIN_SIGNS)
    return _FORMULA.match(tail) if len(tail) <= MAX_LENGTH else None


def read_formula(match: re.Match[str], statement: Statement) -> Reading:
    """Raises `ValueError` unless the formula has one of the shapes that a card prints."""
    source = match["formula"].lower().replace(",", "").replace("^", "**").strip()
    low, high = (match[end] and float(match[end].replace(",", "")) for end in ("low", "high"))
    limits = -math.inf if low is None else low, math.inf if high is None else high
    try:
        link, base, step = _shape(ast.parse(source, mode="eval").body, bool(match["softmax"]))
        is_sound = (
            math.isfinite(base + step) and step and (link != "log" or (base >= 0 and step > -1))
        )
    except (SyntaxError, ValueError, ArithmeticError, RecursionError):
        is_sound = False
    if not is_sound or limits[0] > limits[1]:
        raise statement.fault(f"expected {_SHAPES}")
    return Reading(link, base, step, limits, statement)  # type: ignore[arg-type]


def _shape(node: ast.expr, is_softmax: bool) -> tuple[str, Fraction, Fraction]:
    match node:
        case ast.BinOp(
            ast.Constant(1),
            ast.Div(),
            ast.BinOp(ast.Constant(1), ast.Add(), ast.Call(ast.Name("exp"), [line])),
        ):
            base, step = _line(line)
            return "logit", -base, -step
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
            (a, b), (c, d), factor = (
                _line(left),
                _line(right),
                -1 if isinstance(sign, ast.Sub) else 1,
            )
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
