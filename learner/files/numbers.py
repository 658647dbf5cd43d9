"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

Number = int | float

CURRENCY = re.compile("[$€£¥₹]")
CODE = re.compile(r"^[+-]?0\d+$", re.MULTILINE)  # such as 02139, whose zero a number would lose
PLAIN_CHARACTERS = re.compile(r"[-+.eE0-9\n]*")
MAX_DIGITS = 400  # longer runs of digits are text


def _pattern(point: str, group: str) -> re.Pattern[str]:
    thousands = rf"[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if group == "," else thousands
    whole = rf"\d+|{thousands}|{lakhs}"
    return re.compile(rf"(?=[{point}]?\d)({whole})?([{point}]\d*)?([eE][-+]?\d+)?", re.ASCII)


UNSIGNED = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse(text: str, decimal: str = ".") -> Number | None:
    """The number that `text` spells with this decimal mark, or None. Whole numbers stay exact.

    >>> parse("1,234.5"), parse("1.234,5", ","), parse("(12)"), parse("5%"), parse("1,5")
    (1234.5, 1234.5, -12, 0.05, None)
    """
    if len(text) > MAX_DIGITS:
        return None
    if not text.isascii():
        text = _ascii_digits(text)
    sign, text = _split_sign(CURRENCY.sub("", text, count=1).strip())
    if text.lower() in ("inf", "infinity", "∞"):
        return sign * float("inf")
    is_percent = text.endswith("%")
    match = UNSIGNED[decimal].fullmatch(text.removesuffix("%").strip())
    if not match:
        return None
    whole, fraction, exponent = match.groups("")
    whole = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    if not (exponent or is_percent or fraction[1:].strip("0")):
        return sign * int(whole or "0")
    value = float(f"{whole or 0}.{fraction[1:]}{exponent}")
    return sign * (float(Decimal(repr(value)) / 100) if is_percent else value)


def _ascii_digits(text: str) -> str:
    if not any(map(str.isdecimal, text)):
        return text
    text = re.sub(r"[\uff01-\uff5e\u2009]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
    return re.sub(r"\d", lambda m: str(int(m[0])), text).replace("\u2212", "-")


def _split_sign(text: str) -> tuple[int, str]:
    if text.startswith("(") and text.endswith(")"):
        return -1, text[1:-1]
    if text.startswith(("-", "+")):
        return (-1 if text[0] == "-" else 1), text[1:]
    return (-1, text[:-1]) if text.endswith("-") else (1, text)


def parse_plain(texts: Sequence[str], decimal: str | None = ".") -> list[Number] | None:
    """A shortcut for `parse` on all texts, which works if they are written as programs do."""
    joined = "\n".join(texts)
    if decimal != "." and "." in joined:
        return None
    if decimal == ",":
        joined, texts = joined.replace(",", "."), [text.replace(",", ".") for text in texts]
    if not PLAIN_CHARACTERS.fullmatch(joined):
        return None
    try:
        values: list[Number] = list(map(float if any(c in joined for c in ".eE") else int, texts))
    except ValueError:
        return None
    return values if max(map(abs, values), default=0) < 2**53 else None


def is_number(text: str) -> bool:
    return parse(text, ".") is not None or parse(text, ",") is not None


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The marks that some text can be read with alone: 1.5 shows one, and 1.500 does not."""
    marks: set[str] = set()
    for text in texts:
        if "." in text or "," in text:
            readable = [mark for mark in ".," if parse(text, mark) is not None]
            marks.update(readable if len(readable) == 1 else ())
    return marks
