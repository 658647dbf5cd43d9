"""The plots of a report, as inline SVG."""

import math
from collections.abc import Callable, Sequence
from html import escape

import numpy as np

from learner.evaluation import Band
from learner.evaluation.metrics import wilson_interval
from learner.exports.colours import HIGH
from learner.text.words import amount_text

SIDE, LEFT, TOP, RIGHT, BOTTOM = 230, 62, 10, 22, 42
INK = "#17527d"
MAX_CURVE_POINTS = 400


class Square:
    """A square plot with the same scale on both axes, and its diagonal."""

    def __init__(self, low: float, high: float, text: Callable[[float], str]) -> None:
        self.ticks, self.text = ticks(low, high), text

    def at(self, x: float, y: float) -> str:
        low, span = self.ticks[0], self.ticks[-1] - self.ticks[0]
        return f"{LEFT + SIDE * (x - low) / span:.1f} {TOP + SIDE * (1 - (y - low) / span):.1f}"

    def path(self, points: Sequence[Sequence[float]], look: str) -> str:
        return f'<path d="M{"L".join(self.at(*point) for point in points)}" fill="none" {look}/>'

    def dot(self, x: float, y: float, colour: str) -> str:
        return f'<circle transform="translate({self.at(x, y)})" r="3.5" fill="{colour}"/>'

    def svg(self, marks: list[str], across: str, up: str) -> str:
        low, high = self.ticks[0], self.ticks[-1]
        frame: list[str] = []
        for tick in self.ticks:
            text = escape(self.text(tick))
            frame += (
                self.path([(tick, low), (tick, high)], 'stroke="#e2e2e2"'),
                self.path([(low, tick), (high, tick)], 'stroke="#e2e2e2"'),
                f'<text transform="translate({self.at(tick, low)})" y="15">{text}</text>',
                f'<text transform="translate({self.at(low, tick)})" x="-5" y="4" '
                f'text-anchor="end">{text}</text>',
            )
        frame += (
            self.path([(low, low), (high, high)], 'stroke="#777" stroke-dasharray="4 3"'),
            f'<text x="{LEFT + SIDE / 2}" y="{TOP + SIDE + 34}">{escape(across)}</text>',
            f'<text transform="translate(11 {TOP + SIDE / 2}) rotate(-90)">{escape(up)}</text>',
        )
        return (
            f'<svg class="plot" viewBox="0 0 {LEFT + SIDE + RIGHT} {TOP + SIDE + BOTTOM}" '
            f'role="img" aria-label="{escape(up)} against {escape(across)}" font-size="11" '
            f'text-anchor="middle">{"".join(frame + marks)}</svg>'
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


def _short(amount: float) -> str:
    for size, letter in (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if abs(amount) >= 10 * size or (amount and amount % size == 0):
            return amount_text(amount / size) + letter
    return amount_text(amount)


def roc_plot(curve: np.ndarray, used: tuple[float, float]) -> str:
    """`used` is the point of the model's own cutoff."""
    plot = Square(0, 1, _percent)
    shown = np.unique((curve.sum(1) * MAX_CURVE_POINTS / 2).round(), return_index=True)[1]
    points = [*curve[shown].tolist(), (1, 1)]
    marks = [plot.path(points, f'stroke="{INK}" stroke-width="2"'), plot.dot(*used, HIGH)]
    return plot.svg(marks, "other rows flagged", "events caught")


def band_plot(bands: Sequence[Band], is_amount: bool) -> str:
    """Observed against expected. A share has its 95% interval."""
    spans = [] if is_amount else [wilson_interval(band.observed, band.rows) for band in bands]
    values = [value for band in bands for value in (band.expected, band.observed)]
    if is_amount:
        plot = Square(min(values), max(values), _short)
    else:
        values += (end for span in spans for end in span)
        low = min(*values, 0.95)  # so that the axis has room below 100%
        plot = Square(low, min(1, max(*values, low + 1e-6)), _percent)
    marks = [
        plot.path([(band.expected, end) for end in span], f'stroke="{INK}"')
        for band, span in zip(bands, spans, strict=False)
    ]
    marks += (plot.dot(band.expected, band.observed, INK) for band in bands)
    return plot.svg(marks, "expected", "observed")
