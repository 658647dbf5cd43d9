"""What `citre.fit` returns: a model, with the features that its tree had to choose from."""

from dataclasses import dataclass

import numpy as np

from learner.api import Model
from learner.citre.formulas import Feature, Formula
from learner.citre.parts import Parts
from learner.graph import NO, Graph
from learner.table import Test
from learner.table.frames import read_blocks
from learner.table.routing import pack, packed_outcomes, unpack


@dataclass(frozen=True, eq=False, repr=False)
class Result(Model):
    """CITRE's last tree. The constructed features that it asks are its named parts.

    >>> from learner.citre import fit
    >>> result = fit({"a": list("xxoo"), "b": list("xoxo")}, ["same", "not", "not", "same"])
    >>> result.predict({"a": ["o", "x"], "b": ["o", "o"]}).tolist()
    ['same', 'not']
    >>> result.constructed_names[:2]
    ['a != x and b != x', 'a = x and b = x']
    >>> result.transform({"a": ["o", "x"], "b": ["o", "o"]})[:, :2].tolist()
    [[True, False], [False, False]]
    """

    constructed: tuple[Feature, ...] = ()  # best first
    scores: tuple[float, ...] = ()  # of each constructed feature
    considered_count: int = 0  # the distinct features that were evaluated
    round_count: int = 0
    split_count: int = 0  # the tree's nodes as the paper counts them

    @property
    def _formulas(self) -> list[Formula]:
        return list(dict.fromkeys(f for feature in self.constructed for f in feature.formulas))

    @property
    def constructed_names(self) -> list[str]:
        """The names of `transform`'s columns."""
        return list(map(str, self._formulas))

    def transform(self, X: object) -> np.ndarray:
        """The constructed features as Boolean columns; a many-valued one has one for each value."""
        tests: dict[Test, int] = {}
        parts = Parts(lambda condition: tests.setdefault(condition.test, len(tests)))
        literals = list(map(parts.literal, self._formulas))
        written = parts.written(Graph((), NO), ())
        columns = sorted({test.column for test in tests}, key=lambda column: column.index)
        blocks = [np.zeros((len(literals), 0), bool)]
        for count, cells in read_blocks(X, columns, len(self.columns), self.is_named):
            holds = written.with_parts(packed_outcomes([*tests], cells), pack(np.ones(count, bool)))
            found = [unpack(holds[test], count) == outcome for test, outcome in literals]
            blocks.append(np.array(found, bool).reshape(-1, count))
        return np.hstack(blocks).T

    def __str__(self) -> str:
        title = (
            f"\n\n  score  constructed feature ({len(self.scores)} of {self.considered_count:,})"
        )
        lines = [f"\n{s:7.3f}  {f}" for f, s in zip(self.constructed, self.scores, strict=True)]
        return super().__str__() + title * bool(lines) + "".join(lines)
