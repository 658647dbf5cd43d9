"""Running an operation, and what a manager does between two: collection and reordering.

Between operations every node that matters has a handle, which the manager knows by a weak
reference. Handles need no finalizer, so there is none in which Ctrl-C could get lost.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

from robdd.store import NodeLimitError, Store

if TYPE_CHECKING:
    from robdd.bdd import BDD

T = TypeVar("T")

FIRST_COLLECTION = 1 << 15  # nodes
ROOMY = 1 << 18  # nodes; until then, garbage costs less than the cached results lost with it
FIRST_REORDERING = 1 << 10  # nodes
MAX_CACHED = 1 << 17  # results kept from one operation to the next
PATIENCE = 64  # operations between looks at these sizes, if few nodes are being made
SHALLOW = 400  # fewer variables than this fit in Python's usual recursion limit

_recursion_lock = RLock()


def run(bdd: BDD, operation: Callable[..., T], args: tuple[Any, ...]) -> T:
    """Call `operation(store, *args)`. The caller holds handles for any nodes in `args`."""
    s = bdd._store
    s.patience -= 1
    if s.patience < 0:
        s = _tidy(bdd)
    held = s.issued - len(s.free)
    try:
        try:
            if len(s.names) < SHALLOW:
                return operation(s, *args)
        except RecursionError:  # the caller was already near the limit
            pass
        return _run_deep(operation, s, args)
    except NodeLimitError:
        pass
    return retry(bdd, operation, args, held)


def retry(bdd: BDD, operation: Callable[..., T], args: tuple[Any, ...], held: int) -> T:
    """Make room for an operation that began with `held` nodes and met the limit."""
    bdd.sift() if bdd._reordering else bdd.collect_garbage()
    if len(bdd._store) < held:  # or else a second try would fail too
        try:
            return _run_deep(operation, bdd._store, args)
        except NodeLimitError:
            bdd.collect_garbage()
    raise NodeLimitError.at(bdd._store.limit)


def roots(bdd: BDD) -> list[int]:
    """The nodes that have handles. Forgets the handles that have died."""
    for kind, handles in bdd._handles.items():
        bdd._handles[kind] = {u: weak for u, weak in handles.items() if weak() is not None}
    return [u for handles in bdd._handles.values() for u in handles]


def collect(bdd: BDD) -> list[int]:
    """Collect garbage, and return the roots."""
    held = roots(bdd)
    bdd._store.collect(held)
    bdd._collected_size = len(bdd._store)
    return held


def _tidy(bdd: BDD) -> Store:
    """Bound the garbage and the computed tables, and sift if the live nodes have doubled.

    Only a collection tells how many are live, so they come sooner when sifting may be due.
    """
    s = bdd._store
    reorder_at = max(FIRST_REORDERING, 2 * bdd._sifted_size) if bdd._reordering else float("inf")
    live = bdd._collected_size
    collect_at = max(FIRST_COLLECTION, 2 * live, min(16 * live, ROOMY))
    if len(s) > min(collect_at, max(reorder_at, 1.5 * live)):
        bdd.collect_garbage()
        if len(s) > reorder_at:
            bdd.sift()
    elif sum(map(len, s.caches)) > MAX_CACHED:
        s.clear_caches()
    bdd._store.patience = PATIENCE
    return bdd._store


def _run_deep(operation: Callable[..., T], s: Store, args: tuple[Any, ...]) -> T:
    """Lend `operation` a frame for each level. Since Python 3.11 these take no C stack.

    The limit belongs to the whole process, so threads take turns.
    """
    with _recursion_lock:
        limit = sys.getrecursionlimit()
        try:
            sys.setrecursionlimit(min(limit + len(s.names) + 50, 2**31 - 1))
            return operation(s, *args)
        finally:
            sys.setrecursionlimit(limit)
