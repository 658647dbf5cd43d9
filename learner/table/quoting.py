"""Which names and categories can stand in a model's text without quotes."""

import re

# The characters of a word. An apostrophe may not open one, and "->" ends one.
WORD = r"""(?!')(?:(?!->)[^\s,{}()\[\]<>=!?:;|#"\u2264\u2265\u2260\u2192])+"""
_WORDS = re.compile(f"{WORD}(?: {WORD})*")
_VALUE = r"[\W\d]*\d[\W\d]*|[-+.\u2013\u2212]|[-+\u2212]?([\d.]+e[-+]?\d+%?|inf)|\d{4}-\d\d-\d\dT.*"
_RESERVED = re.compile(
    rf"""(^|\ )({_VALUE}|and|or|if|is|to|then|except|pinned|for\ each)(\ |$)
    | (^|\ )(not|under|over|above|below|between|from|at\ least|at\ most|than)$
    | ^(not|else|otherwise|always|missing|any\ other|add\ up|a\ blank|a\ total|every\ total)\b
    | ^(start\ from|points\ for|(other\ )?levels\ of|special\ codes|least\ rows|columns)\b
    | ^(risk\ that|class\ of|amount\ of|chance\ of|total\ mod|the\ likeliest)\b
    | ^(true|false|total|points|classes|event|cutoff|monotone|exposure|note)$""",
    re.VERBOSE | re.IGNORECASE,
)


def quoted(text: str) -> str:
    """Text as it is, or in quotes if a reader or the parser could take it for something else.

    >>> print(*map(quoted, ["light blue", "red, dark", "02139", "missing", ""]))
    light blue 'red, dark' '02139' 'missing' ''
    """
    is_plain = text.isprintable() and _WORDS.fullmatch(text) and not _RESERVED.search(text)
    return text if is_plain else repr(text)
