"""Graphviz text: a row for each variable, dashed edges for false and solid ones for true."""

from itertools import groupby

from robdd.formats.document import Document

# Graphviz reads escapes and HTML entities inside a quoted label, and has no way to show controls.
ESCAPES = dict.fromkeys(range(32), "�") | str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
)


def write(document: Document) -> str:
    nodes = document.nodes
    lines = ["digraph bdd {"]
    for name, refs in groupby(reversed(range(len(nodes))), key=lambda ref: nodes[ref][0]):
        row = " ".join(f"n{ref};" for ref in refs)
        lines.append(f'  {{ rank=same; node [label="{name.translate(ESCAPES)}"]; {row} }}')
    for ref, (_, low, high) in enumerate(nodes):
        lines.append(f"  n{ref} -> {_name(low)} [style=dashed]; n{ref} -> {_name(high)};")
    for i, root in enumerate(document.roots):
        label = f"f{i}" if document.labels is None else document.labels[i]
        lines.append(f'  r{i} [shape=plaintext, label="{label.translate(ESCAPES)}"];')
        lines.append(f"  r{i} -> {_name(root)};")
    refs_used = {*document.roots, *(ref for node in nodes for ref in node[1:])}
    for value in sorted(~ref for ref in refs_used if ref < 0):
        lines.append(f'  t{value} [shape=box, label="{value}"];')
    return "\n".join([*lines, "}\n"])


def draw(filetype: str, document: Document) -> bytes:
    import subprocess

    try:
        return subprocess.check_output(["dot", f"-T{filetype}"], input=write(document).encode())
    except FileNotFoundError:
        raise RuntimeError(f"{filetype} needs Graphviz's `dot`; install it or dump .dot") from None


def _name(ref: int) -> str:
    return f"n{ref}" if ref >= 0 else f"t{~ref}"
