"""The rule that spots a column which names rows and says nothing about them.

A column is an identifier if it has at least `MIN_VALUES` values, nearly every row has its own, and

- it holds text or categories; or
- it holds whole numbers and its name says identifier (`id`, `customer_id`, `uuid`); or
- it holds whole numbers that fill half their range, and its name suggests a count of rows (`row`,
  `case_no`, `index`).

Values alone never condemn a numeric column: 1, 2, 3, ... may as well be days or doses.
"""

import re
from collections.abc import Sequence

import numpy as np

from learner.sample.packing import row_keys
from learner.table.cells import Cells

MIN_VALUES = 10
MIN_DISTINCT_SHARE = 0.9
MIN_FILL = 0.5

_COUNTED = (
    "row|line|record|rec|case|sample|obs|observation|instance|entry|item|example|subject|patient|"
    "customer|user|client|account|order|ticket|invoice|serial|seq|sequence|index|idx|"
    "no|nr|num|number|unnamed"
)
_NUMBERED = "employee|student|person|passenger|member|participant|respondent|product|transaction"
# Both match a name's words in lower case, with single spaces and no digits.
SAYS_IDENTIFIER = re.compile(
    rf"(.* )?(({_COUNTED}|{_NUMBERED})?id|identifier|uid|uuid|guid|pk|key|rownum|rownames?)|id .*"
)
SUGGESTS_COUNTER = re.compile(
    rf"({_COUNTED})( ?({_COUNTED}))?|({_NUMBERED}) ?(num|number)|.* (no|nr)|index level"
)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()


def is_identifier(
    name: str, cells: Cells, table: Sequence[Cells], copies: np.ndarray | None
) -> bool:
    """Apply the rule to one column of `table`, whose rows each stand for `copies` rows.

    >>> numbers = Cells("number", np.arange(100))
    >>> [is_identifier(name, numbers, [numbers], None) for name in ("PassengerId", "row", "age")]
    [True, True, False]
    """
    is_category = cells.family == "category"
    if is_category and len(cells.levels) < MIN_VALUES:
        return False
    is_named = SAYS_IDENTIFIER.fullmatch(_words(name))
    may_count = name.strip() in ("", "#") or SUGGESTS_COUNTER.fullmatch(_words(name))
    if not (is_category or (cells.family == "number" and (is_named or may_count))):
        return False
    blanks = cells.blanks()
    known = slice(None) if blanks is None else ~blanks
    values = np.unique(cells.data[known])
    if len(values) < MIN_VALUES:
        return False
    if not is_category:
        if not all(value % 1 == 0 for value in values.tolist()):
            return False
        if not is_named and len(values) < MIN_FILL * (int(values[-1]) - int(values[0])):
            return False
    row_count = len(cells.data[known]) if copies is None else copies[known].sum()
    if (is_named or may_count) and len(table) > 1 and len(values) < MIN_DISTINCT_SHARE * row_count:
        # Exact copies of a row, or a weight that stands for them, do not hide a named identifier.
        codes = (other.as_categories().data + 1 for other in table)
        row_count = len(np.unique(row_keys(codes, len(cells))[known]))
    return bool(len(values) >= MIN_DISTINCT_SHARE * row_count)
