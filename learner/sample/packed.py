"""The packed sample: all that starts and search know about the training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from bitarray import bitarray

from learner.graph import Graph, flow
from learner.sample.kernel import cross, split_bits
from learner.sample.packing import Layout

BINARY_SHARE = 0.9
RARE_WORDS = 16  # a subsample keeps this many of each run of like words, if there is room


def as_bits(vector: np.ndarray) -> bitarray:
    """A zero-copy view of a row of words."""
    return bitarray(buffer=vector.data, endian="little")


def as_words(vectors: Iterable[bitarray], words: int) -> np.ndarray:
    """Bitarrays stacked as the rows of a matrix."""
    return np.frombuffer(b"".join(vectors), np.uint64).reshape(-1, words)


def exit_rows(
    graph: Graph, vectors: np.ndarray | list[np.ndarray], rows: np.ndarray
) -> dict[tuple[int, int], np.ndarray]:
    """The rows on each edge into a terminal, by node and side, from the root down."""
    return {
        (ref, side): sides[side]
        for ref, *sides in flow(graph.top_down(), graph.root, vectors, rows)
        for side in (0, 1)
        if graph.nodes[ref][1 + side] < 0
    }


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as bit positions in 64-bit words.

    The rows in one word share a class and a weight, so one popcount per word gives weighted counts
    for all classes at once. Words are sorted by class. A row may stand in several words, whose
    weights add up to its own. Within a run of like words the rows are in a fixed pseudo-random
    order, so any of its words are a fair subsample. Padding bits are zero in every vector.
    """

    vectors: np.ndarray  # uint64 (tests, words), C order: the rows for which each test holds
    rows: np.ndarray  # uint64 (words,): the bits that are rows and not padding
    word_classes: np.ndarray  # intp (words,), ascending
    word_weights: np.ndarray  # int64 (words,), at least 1
    class_count: int
    test_bits: np.ndarray  # float64 (tests,): the bits that it takes to name each test
    test_columns: np.ndarray  # intp (tests,), ascending; a column's thresholds come in rising order
    unit: float = 1.0  # how many rows of evidence a weight of 1 stands for

    @classmethod
    def of(
        cls,
        layout: Layout,
        vectors: np.ndarray,
        class_count: int,
        test_bits: np.ndarray,
        test_columns: np.ndarray,
        unit: float,
    ) -> "Sample":
        """The sample of vectors that were packed by a layout."""
        words = layout.rows, layout.word_classes, layout.word_weights
        unit *= layout.common_weight
        return cls(vectors, *words, class_count, test_bits, test_columns, unit)

    # Every count below is in rows of evidence: weights times `unit`.

    @property
    def test_count(self) -> int:
        return len(self.vectors)

    @property
    def word_count(self) -> int:
        return len(self.rows)

    @cached_property
    def column_starts(self) -> np.ndarray:
        """The first test of each column that has one."""
        return np.flatnonzero(np.diff(self.test_columns, prepend=-1))

    @property
    def column_count(self) -> int:
        return len(self.column_starts)

    @cached_property
    def column_sizes(self) -> np.ndarray:
        """For each test, how many tests its column has: 1 for a yes/no column."""
        sizes = np.diff(self.column_starts, append=self.test_count)
        return sizes.repeat(sizes)

    @cached_property
    def binary_share(self) -> float:
        """The share of the columns that are yes/no."""
        return int(np.count_nonzero(self.column_sizes == 1)) / max(self.column_count, 1)

    @cached_property
    def even_share(self) -> float:
        """The share of the columns that are yes/no, and hold for a quarter to three quarters."""
        is_even = (self.column_sizes == 1) & (abs(self.shares - 0.5) < 0.25)
        return int(np.count_nonzero(is_even)) / max(self.column_count, 1)

    @property
    def is_binary(self) -> bool:
        """Whether nearly all columns are yes/no, as those of a circuit are."""
        return self.binary_share > BINARY_SHARE

    @cached_property
    def row_count(self) -> int:
        """How many bits are rows, whatever their weights."""
        return as_bits(self.rows).count()

    @cached_property
    def labels(self) -> np.ndarray:
        """The rows of each class: (classes, words)."""
        return self.rows * (self.word_classes == np.arange(self.class_count)[:, None])

    @cached_property
    def others(self) -> np.ndarray:
        """The rows that are not of each class, and so those that its terminal gets wrong."""
        return self.rows ^ self.labels

    @cached_property
    def class_totals(self) -> np.ndarray:
        return self.class_counts(self.rows[None])[:, 0].astype(float)

    @cached_property
    def total(self) -> float:
        return float(self.class_totals.sum())

    @cached_property
    def passing(self) -> np.ndarray:
        """(classes, tests): the weight for which each test holds."""
        return self.class_counts(self.vectors)

    @cached_property
    def shares(self) -> np.ndarray:
        """The share of the rows for which each test holds."""
        return self.passing.sum(0) / self.total

    @cached_property
    def is_threshold(self) -> np.ndarray:
        """For each test, whether its column has many, of which most hold wherever the last did."""
        nested = np.zeros(self.test_count, int)
        nested[1:] = ~(self.vectors[:-1] & ~self.vectors[1:]).any(1)
        nested[self.column_starts] = 0
        sizes = self.column_sizes
        counts = np.add.reduceat(nested, self.column_starts).repeat(sizes[self.column_starts])
        return (sizes > 3) & (3 * counts > 2 * sizes)

    @cached_property
    def halving(self) -> np.ndarray:
        """Guesses at a hidden bit: each column's evenest test, and sets that are nearly as even."""
        skew = abs(self.shares - 0.5)
        is_even = (skew < 1 / 6) & ~self.is_threshold
        is_even[self.first_of_each_column(skew)] = True
        return is_even

    @cached_property
    def test_views(self) -> list[bitarray]:
        """Each test's vector as a bitarray."""
        return [as_bits(vector) for vector in self.vectors]

    @cached_property
    def _weights(self) -> np.ndarray:
        exact_in_float32 = 64 * int(self.word_weights.sum()) < 1 << 17
        return self.word_weights[None].astype(np.float32 if exact_in_float32 else np.float64)

    @cached_property
    def _class_weights(self) -> np.ndarray:
        return self._weights * (self.labels != 0)

    @cached_property
    def _unweighted(self) -> bool:
        return bool((self.word_weights == 1).all())

    def _scaled(self, counts: np.ndarray) -> np.ndarray:
        return counts if self.unit == 1 else counts * float(self.unit)

    def count(self, rows: bitarray) -> float:
        """The weight of a set of rows."""
        if self._unweighted:
            return rows.count() * self.unit
        return float(self.counts(as_words([rows], self.word_count))[0])

    def counts(self, sets: np.ndarray) -> np.ndarray:
        """The weight of each set of rows; words run along the last axis."""
        return self._scaled(np.bitwise_count(sets) @ self._weights[0])

    def class_counts(self, sets: np.ndarray) -> np.ndarray:
        """(classes, sets): the weight of each class in each set of rows."""
        return self._scaled(self._class_weights @ np.bitwise_count(sets).T)

    def cross(self, sets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(sets, others): the weight of the rows that each pair has in common."""
        return self._scaled(cross(sets, others, self._weights)[0])

    def class_cross(self, sets: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(classes, sets, others): `cross`, class by class."""
        return self._scaled(cross(sets, others, self._class_weights))

    @cached_property
    def row_places(self) -> np.ndarray:
        """The bit position of each row."""
        return np.flatnonzero(np.unpackbits(self.rows.view(np.uint8), bitorder="little"))

    @cached_property
    def row_classes(self) -> np.ndarray:
        return self.word_classes[self.row_places // 64]

    @cached_property
    def row_weights(self) -> np.ndarray:
        return self.word_weights[self.row_places // 64] * float(self.unit)

    def unpacked(self, tests: Sequence[int] | np.ndarray) -> np.ndarray:
        """(tests, rows) as zeros and ones, without the padding."""
        return self.bits_of(self.vectors[tests])

    def bits_of(self, sets: np.ndarray) -> np.ndarray:
        bits = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
        return bits.take(self.row_places, axis=1)

    def packed(self, truth: np.ndarray) -> np.ndarray:
        """The reverse of `unpacked`."""
        bits = np.zeros((len(truth), 64 * self.word_count), bool)
        bits[:, self.row_places] = truth
        return np.packbits(bits, axis=1, bitorder="little").view(np.uint64)

    def sums(self, sets: np.ndarray, points: np.ndarray) -> np.ndarray:
        """For each row, the points of the sets that it is in."""
        sets = sets.reshape(-1, self.word_count)
        return (points.astype(np.float32) @ self.bits_of(sets)).astype(int)

    def first_of_each_column(self, keys: np.ndarray) -> np.ndarray:
        """The test of each column whose key is least."""
        order = np.lexsort((keys, self.test_columns))
        return order[self.column_starts]

    def take(self, tests: Sequence[int] | np.ndarray) -> "Sample":
        """The same rows with only these tests, renumbered."""
        return replace(
            self,
            vectors=self.vectors[tests],
            test_bits=self.test_bits[tests],
            test_columns=self.test_columns[tests],
        )

    def extended(self, vectors: np.ndarray, bits: Sequence[float]) -> "Sample":
        """The same rows with further tests after the others, each a column of its own."""
        columns = self.test_columns.max(initial=-1) + 1 + np.arange(len(vectors))
        return replace(
            self,
            vectors=np.concatenate([self.vectors, vectors]),
            test_bits=np.concatenate([self.test_bits, bits]),
            test_columns=np.concatenate([self.test_columns, columns]),
        )

    def relabelled(self, classes: Sequence[np.ndarray]) -> "Sample":
        """The sample of some of the rows, whose classes are these sets."""
        weights = self.word_weights[self.row_places // 64]
        runs = [
            (label, weight, np.flatnonzero(is_own & (weights == weight)))
            for label, is_own in enumerate(self.bits_of(np.array(classes)).view(bool))
            for weight in np.unique(weights[is_own])
        ]
        sizes = [-(-len(rows) // 64) for _, _, rows in runs]
        slots = np.concatenate([np.pad(rows + 1, (0, -len(rows) % 64)) for _, _, rows in runs])
        bits = self.bits_of(np.vstack([self.vectors, self.rows])).take(slots - 1, axis=1)
        words = np.packbits(bits & (slots > 0), axis=1, bitorder="little").view(np.uint64)
        return replace(
            self,
            vectors=words[:-1],
            rows=words[-1],
            word_classes=np.repeat([label for label, _, _ in runs], sizes),
            word_weights=np.repeat([weight for _, weight, _ in runs], sizes),
            class_count=len(classes),
        )

    def thinned(self, words: int) -> "Sample":
        """A subsample of about this many words at most, in which rare classes are thinned least."""
        if self.word_count <= words:
            return self
        stride = -(-self.word_count // words)
        changes = (np.diff(self.word_classes) != 0) | (np.diff(self.word_weights) != 0)
        kept, weights = [], []
        runs = np.split(np.arange(self.word_count), np.flatnonzero(changes) + 1)
        least = max(1, min(RARE_WORDS, words // len(runs)))
        for run in runs:
            step = max(1, min(stride, len(run) // least))
            kept.append(run[: round(len(run) / step)])
            weights.append(self.word_weights[kept[-1]] * step)
        chosen, scaled = np.concatenate(kept), np.concatenate(weights)
        common = int(np.gcd.reduce(scaled))
        unit = self.unit * common * len(chosen) / self.word_count
        return replace(self.of_words(chosen), word_weights=scaled // common, unit=unit)

    def of_words(self, chosen: np.ndarray) -> "Sample":
        """The rows in some words, listed in rising order."""
        return replace(
            self,
            vectors=self.vectors.take(chosen, axis=1),
            rows=self.rows[chosen],
            word_classes=self.word_classes[chosen],
            word_weights=self.word_weights[chosen],
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


MAX_TESTS = 2048
SCREEN_WORDS = 256
SCREEN_BATCH = 4096


def screened(sample: Sample) -> np.ndarray:
    """The tests to keep, ascending: each column's best, and others evenly spaced."""
    if sample.test_count <= MAX_TESTS:
        return np.arange(sample.test_count)
    small = sample.thinned(SCREEN_WORDS)
    batches = np.split(small.vectors, range(SCREEN_BATCH, sample.test_count, SCREEN_BATCH))
    bits = np.concatenate([split_bits(small.class_totals, small.class_counts(b)) for b in batches])
    starts = sample.column_starts
    sizes = np.diff(starts, append=sample.test_count)
    best = sample.first_of_each_column(bits)
    # Half of the room goes to the columns in order of merit, and half is spread over all tests.
    merit = np.argsort(bits[best], kind="stable")[: MAX_TESTS // 2]
    leading = merit[sizes[merit].cumsum() <= MAX_TESTS // 4]
    whole = [np.arange(starts[column], starts[column] + sizes[column]) for column in leading]
    kept = np.unique(np.concatenate([best[merit], *whole]))
    spread = np.linspace(0, sample.test_count - 1, MAX_TESTS - len(kept)).astype(int)
    return np.union1d(kept, spread)
