"""The colours of pictures and reports. Text is black on all of them."""

import colorsys
from functools import cached_property

import numpy as np

from learner.model.target import Target
from learner.text.words import is_risk

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("56b4e9", "e69f00", "009e73", "cc79a7", "f0e442", "d55e00", "0072b2")
LOW, HIGH = "#3d9bd6", "#e8702a"
NEUTRAL = "#f4f4f4"


def tint(colour: str, strength: float) -> str:
    """A colour mixed with white.

    >>> tint("#000000", 0.2)
    '#cccccc'
    """
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - strength * (255 - value)) for value in channels).hex()


def class_colour(label: int) -> str:
    """Hues past the palette step by the golden angle."""
    if label < len(PALETTE):
        return "#" + PALETTE[label]
    channels = colorsys.hsv_to_rgb(label * 0.381966 % 1, 0.6, 0.9)
    return "#" + bytes(round(255 * value) for value in channels).hex()


class Shading:
    """A risk or an amount is blue below the training mean and orange above it.

    Risks are spaced by their odds, so that those of a rare event differ to the eye. Other models
    have a colour for each class, which is stronger where the rows are purer.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self.is_graded = target.is_amount or is_risk(target)

    def _place(self, values: np.ndarray | float) -> np.ndarray:
        if self.target.is_amount:
            return np.asarray(values)
        risks = np.clip(values, 0.005, 0.995)
        return np.log(risks / (1 - risks))

    @cached_property
    def _scale(self) -> tuple[float, float, float]:
        """The mean's place, and how far the leaves reach below and above it."""
        values = self.target.leaf_values[:, self.target.event or 0]
        weights = self.target.leaves.weights.sum(1)
        middle = float(self._place(np.average(values, weights=weights + 1e-12)))
        places = self._place(values[weights > 0] if weights.any() else values) - middle
        least = 1e-300 if self.target.is_amount else 1.0  # close risks must not look far apart
        return middle, max(-places.min(), least), max(places.max(), least)

    def of_value(self, value: float, strength: float = 0.8) -> str:
        middle, below, above = self._scale
        gap = float(self._place(value)) - middle
        share = min(abs(gap), above if gap > 0 else below) / (above if gap > 0 else below)
        return tint(HIGH if gap > 0 else LOW, strength * share)

    def of_leaf(self, leaf: int) -> str:
        target = self.target
        if self.is_graded:
            return self.of_value(target.leaf_values[leaf, target.event or 0])
        purity = _purity(target.leaves.weights[leaf])
        return tint(class_colour(target.leaf_labels[leaf]), 0.35 + 0.4 * purity)

    def of_node(self, node: int) -> str:
        """By the training rows that reach it, and fainter than a leaf."""
        target = self.target
        if target.is_amount or target.nodes is None or not target.nodes.weights[node].any():
            return NEUTRAL
        counts = target.nodes.weights[node]
        if self.is_graded:
            return self.of_value(counts[target.event] / counts.sum(), 0.35)
        return tint(class_colour(int(counts.argmax())), 0.35 * _purity(counts))


def _purity(counts: np.ndarray) -> float:
    """The lead of the commonest class over the next, from 0 to 1."""
    second, first = np.sort([0, *counts])[-2:]
    return float((first - second) / first) if first else 0.0
