"""Espresso's PLA files and truth tables. A specification gives a row for each of its points."""

import numpy as np

import robdd
from learner.files.fields import Field
from learner.files.source import MAX_LABELS, Options, check_shape, decode
from learner.files.table import Table, named
from robdd import logic
from robdd.formats import pla as pla_format
from robdd.formats import truth
from robdd.formats.pla import Pla

OFF, ON, FREE = range(3)


def read_truth(data: bytes, options: Options, output: str | None) -> Table:
    """The chosen outputs, or all, with a row for each point."""
    tables = truth.read(decode(data, options.encoding))
    if not tables.inputs:
        raise ValueError("a truth table needs at least one input, and so two values on each line.")
    check_shape(len(tables.tables[0]), len(tables.inputs) + len(tables.outputs))
    points, labels = tables.to_arrays()
    chosen = _output_positions(tables.outputs, output)
    outputs = tuple(tables.outputs[at] for at in chosen)
    columns = [*np.ascontiguousarray(points.T), *labels.T[chosen].astype(np.int64)]
    fields = named([*tables.inputs, *outputs], map(Field.typed, columns))
    lines = range(1, len(points) + 1)
    return Table(fields, lines, outputs=outputs, is_complete=True, has_names=False)


def read_pla(data: bytes, options: Options, output: str | None, most_labels: int | None) -> Table:
    """The chosen outputs, or all. A specification with more than `most_labels` gets no fields."""
    pla = _with_outputs(pla_format.read(decode(data, options.encoding)), output)
    if not pla.inputs or not pla.outputs:
        raise ValueError("a PLA file needs the lines '.i N' and '.o N', with N at least 1.")
    check_shape(1, len(pla.inputs) + len(pla.outputs))
    points, marks = _symbols(pla.cubes, len(pla.inputs)), _symbols(pla.marks, len(pla.outputs))
    is_minterms, is_listed = bool((points <= 1).all()), pla.type in ("fr", "fdr")
    has_free = "d" in pla.type and any("-" in marks for marks in pla.marks)
    is_sample, notes = is_listed and is_minterms and not has_free, []
    if not is_sample:
        count = sum(1 << c.count("-") for c in pla.cubes) if is_listed else 1 << len(pla.inputs)
        count = min(count, 1 << len(pla.inputs))
        if "r" not in pla.type and is_minterms and len(points) < count and not marks.any(1).all():
            notes.append("points that are not listed count as 0. For a sample, add '.type fr'.")
        if count * len(pla.outputs) <= (most_labels or MAX_LABELS):
            check_shape(count, len(pla.inputs))
            points, marks = _points(pla)
        elif most_labels:
            return Table({}, (), outputs=tuple(pla.outputs), specification=pla, notes=notes)
        else:
            raise ValueError(
                f"its points are past the limit of {MAX_LABELS:,} for rows. Only an exact fit can "
                "use such cubes. If the file lists examples, add the line '.type fr'."
            )
    if not (is_cared := (marks < FREE).any(1)).all():
        points, marks = points[is_cared], marks[is_cared]
    fields = [Field.typed(column) for column in np.ascontiguousarray(points.T)]
    for labels in marks.T.astype(np.int64):
        is_free = labels >= FREE
        fields.append(
            Field.typed(np.ma.array(labels * ~is_free, mask=is_free) if is_free.any() else labels)
        )
    return Table(
        named([*pla.inputs, *pla.outputs], fields),
        range(1, len(points) + 1),
        outputs=tuple(pla.outputs),
        specification=None if is_sample else pla,
        is_complete=not is_sample,
        has_names=pla.has_input_names,
        notes=notes,
    )


def _output_positions(outputs: list[str], listed: str | None) -> list[int]:
    """The positions of the outputs that are listed by name or by number, or else of all."""
    if listed is None:
        return list(range(len(outputs)))
    place = {str(at): at for at in range(len(outputs))}
    place |= {name: at for at, name in enumerate(outputs)}
    names = [listed] if listed in place else [name.strip() for name in listed.split(",")]
    if not place.keys() >= set(names):
        shown = ", ".join(outputs[:20]) + (", ..." if len(outputs) > 20 else "")
        raise ValueError(f"choose outputs with --target, by name or by number from 0: {shown}.")
    return list(dict.fromkeys(map(place.__getitem__, names)))


def _with_outputs(pla: Pla, listed: str | None) -> Pla:
    if listed is None:
        return pla
    chosen = _output_positions(pla.outputs, listed)
    marks = ["".join(map(row.__getitem__, chosen)) for row in pla.marks]
    return pla._replace(outputs=[pla.outputs[at] for at in chosen], marks=marks)


def _symbols(rows: list[str], width: int) -> np.ndarray:
    """A matrix of 0, 1 and `FREE`."""
    data = "".join(rows).encode().translate(bytes.maketrans(b"01-~", bytes([0, 1, FREE, FREE])))
    return np.frombuffer(data, np.uint8).reshape(-1, width)


def _points(pla: Pla) -> tuple[np.ndarray, np.ndarray]:
    """In counting order, each point that some output cares about, and what they are there."""
    bdd = robdd.BDD(pla.inputs)
    off, on, free = map(bdd.terminal, (OFF, ON, FREE))
    functions = logic.from_pla(bdd, pla).values()
    nodes, roots = bdd.to_nodes([bdd.ite(care, bdd.ite(u, on, off), free) for u, care in functions])
    levels = bdd.vars
    ends = [(-1, ~k, ~k) for k in (FREE, ON, OFF)]  # so that a terminal's ref is an index too
    table = np.array([*((levels[name], a, b) for name, a, b in nodes), *ends], np.int32)
    refs, points = np.array([roots], np.int32), np.zeros((1, 0), np.uint8)
    for level in range(len(pla.inputs)):
        onward = np.where(table[:, :1] == level, table[:, 1:], np.r_[: len(nodes), -3:0][:, None])
        refs = onward.astype(np.int32)[refs].transpose(0, 2, 1).reshape(-1, len(roots))
        kept = np.flatnonzero((refs != ~FREE).any(1))
        refs, points = refs[kept], np.column_stack([points[kept >> 1], (kept & 1).astype(np.uint8)])
    return points, ~refs
