"""CITRE's two entry points: `fit` for a tree of its own, and `start` for `learner.fit`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from learner.api import Model
from learner.budget import Budget
from learner.citre import steps
from learner.citre.construction import Options, Tree, construct, grow_tree
from learner.citre.formulas import OPERATORS, Branch, Feature, Formula, Parts
from learner.citre.grid import Knowledge
from learner.citre.problem import Problem
from learner.citre.symmetry import Move, read_symmetries, share_tests
from learner.graph import NO, Graph
from learner.learn.assembly import assemble
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.starts import Start
from learner.model.target import python_labels
from learner.objective.length import OPERATOR_BITS, graph_bits
from learner.sample import Sample
from learner.settings import settings
from learner.table import Test, Training, encode, read_training
from learner.table.frames import read_blocks
from learner.table.routing import pack, packed_outcomes, unpack
from learner.written import rules_of
from robdd import NodeLimitError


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


def fit(
    X: Any,
    y: Any,
    generalize: bool | Callable[[Formula, Problem], Iterable[Feature]] = True,
    knowledge: Knowledge | None = None,
    max_constructed: int = 18,
    *,
    symmetries: Iterable[Any] | None = None,
    operators: Iterable[str] = ("and",),
    positive: Any = None,
    max_rounds: int = 20,
    prune: bool = False,
    detect: Callable[[Sequence[Branch]], bool] = steps.several_positive_leaves,
    select: Callable[[Sequence[Branch], Problem], Iterable[Formula]] = steps.pairs_along_branches,
    evaluate: Callable[[Feature, Problem], float] = steps.information_gain,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical: Any = None,
    identifiers: Any = None,
    feature_names: Any = None,
) -> Result:
    """Learn a decision tree and construct features for it, as in Matheus and Rendell (1989).

    generalize       whether to turn constants into variables, or a step that replaces this
    knowledge        a predicate on two operands: whether they may be combined
    max_constructed  how many constructed features to keep beside the table's own tests
    symmetries       column permutations under which a feature is as useful as before
    operators        some of "and", "or" and "xor"
    positive         the class whose branches suggest features; by default each in turn
    max_rounds       a bound on the rounds of construction; 0 gives the plain tree
    prune            refuse splits that gain too little, which suits noisy labels
    detect, select, evaluate   the other three steps: see `learner.citre.steps`

    `sample_weight`, `class_weight`, `categorical`, `identifiers` and `feature_names` are those of
    `learner.fit`, and so are the forms that `X` and `y` may take.

    >>> rows = [[a, b, c] for a in "xo-" for b in "xo-" for c in "xo-"]
    >>> labels = ["line" if row == list("xxx") else "none" for row in rows]
    >>> result = fit(rows, labels, feature_names=["a", "b", "c"])
    >>> result.predict([list("xxx"), list("xox")]).tolist()
    ['line', 'none']
    """
    operators = _read_operators(operators)
    _check_functions(knowledge=knowledge, detect=detect, select=select, evaluate=evaluate)
    _check_counts(max_constructed=max_constructed, max_rounds=max_rounds)
    if not callable(generalize) and generalize not in (True, False):
        raise TypeError(f"generalize must be True, False or a function, not {generalize!r}.")
    training = read_training(
        X, y, sample_weight, class_weight, categorical, identifiers, feature_names, task="classes"
    )
    moves = read_symmetries(symmetries, training.columns)
    training, tests, sample = share_tests(training, *encode(training), moves)
    default = steps.constants_to_variables if generalize else None
    options = Options(
        detect=detect,
        select=select,
        generalize=generalize if callable(generalize) else default,
        evaluate=evaluate,
        positive=_class_number(positive, training),
        max_constructed=max_constructed,
        max_rounds=max_rounds if max_constructed else 0,
        price=settings.citre_pruning_price if prune else 0.0,
    )
    problem = Problem(sample, tests, operators, knowledge, moves)
    tree, scores, considered_count, round_count = construct(problem, options, Budget())
    classifier = _classifier(tree, scores, problem).with_leaves()
    model = assemble(training, tests, classifier)
    return replace(
        Result.of(model),
        method="citre",
        constructed=tuple(scores),
        scores=tuple(scores.values()),
        considered_count=considered_count,
        round_count=round_count,
        split_count=tree.split_count,
    )


def _classifier(tree: Tree, features: Iterable[Feature], problem: Problem) -> Classifier:
    """A tree with its formulas as parts, priced as a tree over their names.

    A generalised feature is named once. A further value only says which name, and which value.
    """
    names = {formula: problem.bits(formula) for formula in tree.formulas}
    for feature in features:
        for formula in [formula for formula in feature.formulas if formula in names][1:]:
            again = OPERATOR_BITS + math.log2(len(names) * len(feature.formulas))
            names[formula] = min(names[formula], again)
    bits = graph_bits(tree.graph.nodes, [*names.values()], problem.sample.class_count)
    return Classifier(Parts(problem.number).written(tree.graph, tree.formulas), bits=bits)


def start(
    training: Training,
    tests: Sequence[Test],
    sample: Sample,
    knowledge: Knowledge | None,
    symmetries: Iterable[Any] | None,
) -> tuple[Training, Sequence[Test], Sample, Start]:
    """CITRE as a start, after the table, tests and sample to which its graphs refer.

    These differ from the arguments under symmetries, where like columns must share their tests.

    >>> training = read_training({"a": list("xxoo"), "b": list("xoxo")}, [1, 0, 0, 0])
    >>> _, _, sample, classifiers = start(training, *encode(training), None, [["b", "a"]])
    >>> objective = Objective(sample, 1)
    >>> min(map(objective.errors, classifiers(objective, Budget())))
    0.0
    """
    _check_functions(knowledge=knowledge)
    moves = read_symmetries(symmetries, training.columns)
    training, tests, sample = share_tests(training, tests, sample, moves)
    return training, tests, sample, partial(_classifiers, list(tests), knowledge, moves)


def _classifiers(
    tests: Sequence[Test],
    knowledge: Knowledge | None,
    moves: Sequence[Move],
    objective: Objective,
    budget: Budget,
) -> Iterator[Classifier]:
    """The last tree and pruned trees over its features, as rules if they are a list of rules."""
    problem = Problem(objective.sample, tests, knowledge=knowledge, moves=moves)
    own = Budget(max(budget.work, settings.citre_work), budget.deadline)
    last, scores, _, _ = construct(problem, Options(max_nodes=settings.citre_nodes), own)
    # The objective prices each node, so these trees split two ways, on one value at a time.
    formulas = chain(problem.primitives, *(feature.formulas for feature in scores))
    features = [Feature((formula,)) for formula in formulas]
    trees = [
        grow_tree(features, problem, Budget(), settings.citre_pruning_price, n)
        for n in (1, 4, settings.citre_nodes)
    ]
    for classifier in dict.fromkeys(_classifier(tree, scores, problem) for tree in (*trees, last)):
        with suppress(NodeLimitError):  # too large for any form
            flat = classifier.graph
            with suppress(ValueError):
                if classifier.written.parts and rules_of(flat):
                    yield Classifier.of(flat, "rules", classifier.bits)
            yield classifier


def _read_operators(operators: Iterable[str]) -> list[str]:
    names = [operators] if isinstance(operators, str) else list(operators)
    if not names or any(name not in OPERATORS for name in names):
        raise ValueError(f"operators must be some of {list(OPERATORS)}, not {operators!r}.")
    return [name for name in OPERATORS if name in names]


def _check_functions(**functions: Any) -> None:
    for name, function in functions.items():
        if not callable(function) and not (name == "knowledge" and function is None):
            hint = " Join several rules with citre.all_of." if name == "knowledge" else ""
            raise TypeError(f"{name} must be a function, not {function!r}.{hint}")


def _check_counts(**counts: Any) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or int(count) < 0:
            raise ValueError(f"{name} must be a whole number, 0 or more, not {count!r}.")


def _class_number(positive: Any, training: Training) -> int | None:
    if positive is None:
        return None
    classes = python_labels(training.class_array)
    if positive not in classes:
        raise ValueError(f"positive is {positive!r}, which is no label. Choose from {classes}.")
    return classes.index(positive)
