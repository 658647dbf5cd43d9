"""The plots of a report, as inline SVG."""

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from learner.evaluation import Band, Evaluation
from learner.evaluation.metrics import wilson_interval
from learner.exports.sheets import HIGH, class_colour, point_unit
from learner.model import Fitted
from learner.model.points import Conditions
from learner.table import Column, Ladder
from learner.table.scalars import DAY
from learner.text.words import amount_text

WIDTH, LEFT, TOP, RIGHT, BOTTOM = 230, 58, 10, 30, 42
CURVE_HEIGHT = 140  # of a plot of points; the others are square
GREY = "#a8a8a8"
INK = "#17527d"
MAX_CURVE_POINTS = 400
MARGIN = 0.2  # of the span of a column's cuts, which is shown beyond each end of it

Point = Sequence[float]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[float]
    text: Callable[[float], str]
    is_log: bool = False

    @classmethod
    def around(cls, title: str, low: float, high: float, is_share: bool = False) -> "Axis":
        """An axis that ends at round numbers."""
        found = ticks(low, high)
        text = _percent if is_share else _short(max(-low, high))
        return cls(title, found[0], found[-1], found, text)

    def share(self, value: float) -> float:
        """How far along the axis a value lies."""
        low, high, value = (math.log(x) if self.is_log else x for x in (self.low, self.high, value))
        return (value / 2 - low / 2) / (high / 2 - low / 2)  # halved, so that nothing overflows


class Plot:
    """Two axes, and the marks that have been drawn between them."""

    def __init__(self, across: Axis, up: Axis, height: int = WIDTH) -> None:
        self.across, self.up, self.height = across, up, height
        self.marks: list[str] = []
        for x in across.ticks:
            self.line([(x, up.low), (x, up.high)], "#e2e2e2")
            self._text(self._at(x, up.low), across.text(x), 'y="15"')
        for y in up.ticks:
            self.line([(across.low, y), (across.high, y)], "#e2e2e2")
            self._text(self._at(across.low, y), up.text(y), 'x="-5" y="4" text-anchor="end"')
        self._text(f"{LEFT + WIDTH / 2} {TOP + height + 34}", across.title, 'font-size="13"')
        self._text(f"11 {TOP + height / 2}) rotate(-90", up.title)

    def _at(self, x: float, y: float) -> str:
        left, top = WIDTH * self.across.share(x), self.height * (1 - self.up.share(y))
        return f"{LEFT + left:.1f} {TOP + top:.1f}"

    def _text(self, place: str, text: str, look: str = "") -> None:
        self.marks.append(f'<text transform="translate({place})" {look}>{escape(text)}</text>')

    def line(
        self, points: Sequence[Point], colour: str, width: float = 1, dashes: str = "none"
    ) -> None:
        look = f'fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"'
        self.marks.append(f'<path d="M{"L".join(self._at(*point) for point in points)}" {look}/>')

    def dot(self, x: float, y: float, colour: str) -> None:
        place = self._at(x, y)
        self.marks.append(f'<circle transform="translate({place})" r="3.5" fill="{colour}"/>')

    def diagonal(self) -> None:
        self.line([(self.up.low,) * 2, (self.up.high,) * 2], "#777", dashes="4 3")

    def svg(self) -> str:
        label = escape(f"{self.up.title} against {self.across.title}")
        return (
            f'<svg class="plot" viewBox="0 0 {LEFT + WIDTH + RIGHT} {TOP + self.height + BOTTOM}" '
            f'role="img" aria-label="{label}" font-size="11" text-anchor="middle">'
            f"{''.join(self.marks)}</svg>"
        )


def ticks(low: float, high: float) -> list[float]:
    """Up to seven round numbers in equal steps that span a range.

    >>> ticks(0, 0.23), ticks(5, 5)
    ([0.0, 0.05, 0.1, 0.15, 0.2, 0.25], [5.0, 6.0, 7.0, 8.0, 9.0, 10.0])
    """
    if high - low <= 1e-9 * abs(low):
        high = low + (abs(low) or 1)
    least = (high - low) / 5
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least * (1 - 1e-9))
    numbers = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    return [float(f"{number * step:.12g}") for number in numbers]


def _percent(share: float) -> str:
    return amount_text(100 * share) + "%"


def _short(largest: float) -> Callable[[float], str]:
    """The wording of the ticks of an axis that reaches so far, such as 15k for 15,000."""
    for size, letter in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if 10 * size <= largest < 1e15:
            return lambda tick: amount_text(tick / size) + letter * bool(tick)
    return amount_text


def roc_plot(found: Evaluation) -> str:
    """The ROC curve, with a dot at the model's own cutoff."""
    curve, axis = np.asarray(found.roc), Axis.around("false alarms", 0, 1, is_share=True)
    plot = Plot(axis, axis._replace(title="events caught"))
    shown = np.unique((curve.sum(1) * MAX_CURVE_POINTS / 2).round(), return_index=True)[1]
    plot.diagonal()
    plot.line([*curve[shown].tolist(), (1, 1)], INK, 2)
    plot.dot(found.false_positive_rate or 0, 1 - (found.false_negative_rate or 0), HIGH)
    return plot.svg()


def band_plot(bands: Sequence[Band], is_amount: bool) -> str:
    """Observed against expected. A share has its 95% interval."""
    spans = [] if is_amount else [wilson_interval(band.observed, band.rows) for band in bands]
    values = [value for band in bands for value in (band.expected, band.observed)]
    values += (end for span in spans for end in span)
    low, high = min(values), max(values)
    if not is_amount:
        low = min(low, 0.95)  # so that the axis has room below 100%
        high = min(1, max(high, low + 1e-6))
    axis = Axis.around("expected", low, high, not is_amount)
    plot = Plot(axis, axis._replace(title="observed"))
    plot.diagonal()
    for band, span in zip(bands, spans, strict=False):
        plot.line([(band.expected, end) for end in span], INK)
    for band in bands:
        plot.dot(band.expected, band.observed, INK)
    return plot.svg()


class Curves(NamedTuple):
    """A column's points against its value."""

    across: Axis
    edges: list[float]  # from the axis's low end through the cuts to its high end
    points: np.ndarray  # (edges - 1, columns of points): those of the lines that are not nested
    nested: dict[Conditions, np.ndarray]  # the same with those of each context added
    blank: int | None  # the points of a blank, if training had any and there is one curve


def point_plots(model: Fitted) -> Iterator[tuple[str, list[tuple[Conditions, str]]]]:
    """A plot for each numeric column of a card, and the colour of each nested curve in it.

    All have one scale, so that they can be compared. The level of a blank has an empty context.
    """
    unit = point_unit(model.target) or 1
    title = "amount added" if point_unit(model.target) else "points"
    blocks = dict.fromkeys(table.block for table in model.point_tables if table.block >= 0)
    found = [curves for block in blocks if (curves := column_curves(model, model.columns[block]))]
    if not found:
        return
    heights = [points for own in found for points in (own.points, *own.nested.values())]
    heights += (np.array(own.blank or 0) for own in found)
    ends = unit * np.array([0, min(map(np.min, heights)), max(map(np.max, heights))])
    up = Axis.around(title, ends.min(), ends.max())
    for curves in found:
        plot, places = Plot(curves.across, up, CURVE_HEIGHT), np.repeat(curves.edges, 2)[1:-1]
        keys = [(context, class_colour(at + 1)) for at, context in enumerate(curves.nested)]
        for context, colour in keys:
            steps = np.column_stack([places, unit * curves.nested[context][:, 0].repeat(2)])
            plot.line(steps.tolist(), colour, 2, "5 3")
        if curves.blank is not None:
            plot.line([(x, unit * curves.blank) for x in places[[0, -1]]], GREY, 2, "2 3")
            keys.append(((), GREY))
        for at, points in enumerate(curves.points.T):
            colour = INK if model.target.has_leaves else class_colour(at)
            plot.line(np.column_stack([places, unit * points.repeat(2)]).tolist(), colour, 2)
        yield plot.svg(), keys


def column_curves(model: Fitted, column: Column) -> Curves | None:
    """None unless the card cuts the column's values. Blanks and single codes are left out."""
    if not column.is_ordered or column.is_bit:
        return None
    tables = [table for table in model.point_tables if table.block == column.index]
    if not model.target.has_leaves:  # a curve for each class leaves no room for nested ones
        tables = [table for table in tables if not table.context]
    tests = {test for table in tables if table.bins for test in table.bins.tests}
    ordinary = (test for test in tests if getattr(test, "point", None) is None)
    cuts = sorted({float(cut) for test in ordinary for cut in getattr(test, "cuts", ())})
    if not cuts:
        return None
    if is_whole := column.kind == "integer":  # each step is drawn between two whole numbers
        cuts = sorted({math.floor(cut) + 0.5 for cut in cuts})
    is_log = cuts[0] > 0 and any(isinstance(test, Ladder) and test.is_log for test in tests)
    across = _value_axis(column, cuts, is_log)
    edges = [across.low, *cuts, across.high]
    samples = [_value_between(column, low, high, is_whole) for low, high in pairwise(edges)]
    main, nested = np.zeros((len(samples), np.size(model.target.readout.start)), np.int64), []
    for table in tables:
        assert table.bins is not None
        points = table.points[np.searchsorted(np.array(table.bins.cuts, float), samples)]
        if table.context:
            nested.append((table.context, points))
        else:
            main += points
    blank = None
    if column.has_blanks and model.target.has_leaves:
        blank = sum(int(table.points[-1, 0]) for table in tables if not table.context)
    return Curves(across, edges, main, {context: main + own for context, own in nested}, blank)


def _value_between(column: Column, low: float, high: float, is_whole: bool) -> float:
    """A value in a span that is no special code. An odd share of the way will not be one."""
    count = len(column.special) + 1
    wholes = range(math.ceil(low), min(math.ceil(high), math.ceil(low) + count)) if is_whole else ()
    inside = low + (high - low) / math.pi
    return float(next((value for value in wholes if value not in column.special), inside))


def _value_axis(column: Column, cuts: list[float], is_log: bool) -> Axis:
    """The span of the cuts and a margin, or for a single cut the training range."""
    first, last = cuts[0], cuts[-1]
    if is_log and last > 3 * first:
        margin = (last / first) ** MARGIN
        low, high = first / margin, last * margin
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        factors = (1, 2, 5) if high < 200 * low else (1,)
        found = [x for power in powers for k in factors if low <= (x := k * 10.0**power) <= high]
        return Axis(
            f"{column.name} (log scale)",
            low,
            high,
            found[:: len(found) // 7 + 1],
            amount_text,
            True,
        )
    seen = [end for end in (column.low, column.high) if end is not None and math.isfinite(end)]
    margin = MARGIN * (last - first)
    if margin <= 1e-9 * abs(last):
        margin = min((abs(first - end) for end in seen if end != first), default=0)
        margin = max(margin, 1e-6 * abs(first)) if margin else abs(first) / 2 or 1
    margin = max(margin, column.kind == "integer")
    low, high = first - margin, last + margin
    if len(seen) == 2 and seen[0] < first:
        low = max(low, seen[0] - 0.5 * (column.kind == "integer"))
    if column.kind in ("float", "integer"):
        found = [tick for tick in ticks(low, high) if low <= tick <= high]
        found = [tick for tick in found if column.kind == "float" or tick.is_integer()]
        return Axis(column.name, low, high, found, _short(max(-low, high)))
    unit = DAY if high - low > 6 * DAY else 1_000_000
    found = sorted({round(cut / unit) * unit for cut in (first, last)})
    found = [tick for tick in found if low <= tick <= high]
    return Axis(column.name, low, high, found, lambda tick: column.text(int(tick)))
