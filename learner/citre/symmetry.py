"""Symmetries: maps between columns, and the tests that columns must share to obey them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from learner.sample import Sample
from learner.sample.packing import lay_out, row_keys
from learner.table import Column, InSet, Test, Threshold, Training
from learner.table.scalars import category_order

# From a column's position to its image's. A column that is left out falls off the edge.
Move = dict[int, int]

MIN_THRESHOLDS = 32  # pooled thresholds are not thinned below this many
FORMS = "a list of every column's image, or a dict from columns to their images"


def read_symmetries(symmetries: Iterable[Any] | None, columns: Sequence[Column]) -> list[Move]:
    """The caller's symmetries and their inverses, by position.

    >>> columns = [Column(name, index, "boolean") for index, name in enumerate("abc")]
    >>> read_symmetries([{"a": "b", "b": None}], columns)
    [{0: 1, 2: 2}, {1: 0, 2: 2}]
    """
    if isinstance(symmetries, str | Mapping) or not isinstance(symmetries, Iterable | None):
        raise TypeError(f"symmetries must be a list, and each of its items {FORMS}.")
    moves: list[Move] = []
    for symmetry in () if symmetries is None else symmetries:
        move = _read_move(symmetry, columns)
        for way in move, {image: source for source, image in move.items()}:
            if way not in moves:
                moves.append(way)
    return moves


def _read_move(symmetry: Any, columns: Sequence[Column]) -> Move:
    positions: dict[Any, int] = {column.index: column.index for column in columns}
    positions |= {column.key: column.index for column in columns}

    def position(name: Any) -> int:
        if not isinstance(name, str | Integral) or name not in positions:
            raise ValueError(f"A symmetry names {name!r}, which is no column's name or position.")
        return positions[name]

    if isinstance(symmetry, Mapping):
        images = dict(enumerate(column.key for column in columns))
        images |= {position(source): image for source, image in symmetry.items()}
    elif isinstance(symmetry, str) or not isinstance(symmetry, Iterable):
        raise TypeError(f"A symmetry is {FORMS}, not {symmetry!r}. Put a lone one in a list.")
    elif len(images := dict(enumerate(symmetry))) != len(columns):
        raise ValueError(
            f"A symmetry lists {len(images)} columns but the table has {len(columns)}. "
            "List them all, or pass a dict of those that move."
        )
    move = {source: position(image) for source, image in images.items() if image is not None}
    _check_move(move, columns)
    return move


def _check_move(move: Move, columns: Sequence[Column]) -> None:
    sources: dict[int, Column] = {}
    for source, image in ((columns[i], columns[j]) for i, j in move.items()):
        if (earlier := sources.setdefault(image.index, source)) is not source:
            raise ValueError(
                f"A symmetry sends both {earlier.key!r} and {source.key!r} to {image.key!r}. Give "
                "each column its own image, or None if it falls off the edge."
            )
        if not (_is_empty(source) or _is_empty(image) or _family(source) == _family(image)):
            raise ValueError(
                f"A symmetry sends the {source.kind} column {source.key!r} to the {image.kind} "
                f"column {image.key!r}. Give them one type."
            )


def _is_empty(column: Column) -> bool:
    return not column.categories and column.low is None


def _family(column: Column) -> tuple[bool, str]:
    return column.is_ordered, column.families[0]


def shape(test: Test) -> tuple[Any, ...]:
    """What a test asks, whichever column it asks it of."""
    if isinstance(test, Threshold):
        return "threshold", test.cuts
    if isinstance(test, InSet):
        return "set", test.categories, test.blank and test.column.has_blanks
    return ("missing",)


def share_tests(
    training: Training, tests: Sequence[Test], sample: Sample, moves: Sequence[Move]
) -> tuple[Training, Sequence[Test], Sample]:
    """The same rows, with the same tests on all columns that the moves connect.

    Such columns pool their categories, so a pattern can move to a square on which its piece was
    never seen. They pool their thresholds too, thinned to about as many as one of them had.
    """
    if not moves or not tests:
        return training, tests, sample
    columns = list(training.columns)
    priced: list[list[tuple[Test, float]]] = [[] for _ in columns]
    for test, bits in zip(tests, sample.test_bits.tolist(), strict=True):
        priced[test.column.index].append((test, bits))
    for group in _connected(len(columns), moves):
        members = [columns[at] for at in group if not _is_empty(columns[at])]
        if len(members) > 1:
            pooled = _pool_tests([priced[member.index] for member in members])
            for column in _pool_values(members):
                columns[column.index] = column
                priced[column.index] = [(replace(t, column=column), bits) for t, bits in pooled]
    training = replace(training, columns=tuple(columns))
    shared, bits = zip(*(entry for entries in priced for entry in entries), strict=True)
    return training, shared, _pack(training, shared, bits)


def _connected(column_count: int, moves: Sequence[Move]) -> Iterator[list[int]]:
    seen: set[int] = set()
    for first in range(column_count):
        if first not in seen:
            group = [first]
            seen.add(first)
            for at in group:
                onward = {move[at] for move in moves if at in move} - seen
                group += sorted(onward)
                seen |= onward
            yield group


def _pool_values(members: Sequence[Column]) -> list[Column]:
    kinds = {member.kind for member in members}
    categories = {category for member in members for category in member.categories}
    ends = [end for member in members for end in (member.low, member.high) if end is not None]
    pooled = replace(
        members[0],
        kind=members[0].kind if len(kinds) == 1 else "float" if "float" in kinds else "datetime",
        categories=tuple(sorted(categories, key=category_order)),
        low=min(ends, default=None),
        high=max(ends, default=None),
        has_blanks=any(member.has_blanks for member in members),
    )
    return [replace(pooled, key=member.key, index=member.index) for member in members]


def _pool_tests(lists: list[list[tuple[Any, float]]]) -> list[tuple[Any, float]]:
    distinct = {shape(test): (test, bits) for entries in lists for test, bits in entries}
    cuts = [distinct.pop(key) for key in sorted(key for key in distinct if key[0] == "threshold")]
    stride = max(1, len(cuts) // max(MIN_THRESHOLDS, *map(len, lists)))
    return [*cuts[stride // 2 :: stride], *distinct.values()]


def _pack(training: Training, tests: Sequence[Test], bits: Sequence[float]) -> Sample:
    outcomes = np.array([training.outcomes(test) for test in tests])
    keys = row_keys(np.packbits(outcomes, axis=0), training.row_count)
    layout = lay_out(keys, training.labels, training.weights)
    vectors = np.empty((len(tests), len(layout.rows)), np.uint64)
    layout.pack(np.arange(training.row_count), lambda rows: outcomes.take(rows, axis=1), vectors)
    columns = np.array([test.column.index for test in tests], np.intp)
    return Sample.of(layout, vectors, training.class_count, np.array(bits), columns, training.unit)
