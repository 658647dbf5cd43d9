"""CUDD's DDDMP text format. Version 2.0 is written, and 1.0 is read too.

It has one terminal, true, and complement edges: a negative number, on else edges and roots only.
A node's line is: number, an optional field, the variable's place in the support, then, else.
"""

from robdd.formats.document import Document, levels_of, without_complements

Header = dict[str, tuple[int, list[str]]]  # keyword -> its line number and values


def write(document: Document) -> bytes:
    if not all(document.boolean) or document.labels is not None:
        raise ValueError("DDDMP takes a list of Functions; use JSON for diagrams or named roots")
    levels = levels_of(document.variables)
    for name in levels:
        if name.split() != [name]:
            raise ValueError(f"DDDMP cannot hold the variable name {name!r}; use JSON")
    # dd cannot parse an empty support, so a constant claims the first variable.
    support = sorted({levels[name] for name, _, _ in document.nodes}) or [0][: len(levels)]
    place = {level: i for i, level in enumerate(support)}
    # dd takes a root's number in the file for its own, which is right if levels come bottom first.
    numbers: dict[tuple[int, int, int], int] = {}
    signed = {~0: -1, ~1: 1}
    for ref, (name, low, high) in enumerate(document.nodes):
        sign = 1 if signed[high] > 0 else -1
        key = levels[name], sign * signed[high], sign * signed[low]
        signed[ref] = sign * numbers.setdefault(key, len(numbers) + 2)
    lines = [
        [".ver DDDMP-2.0\n.mode A\n.varinfo 0"],
        [".nnodes", len(numbers) + 1],
        [".nvars", len(levels)],
        [".nsuppvars", len(support)],
        [".suppvarnames", *(document.variables[level] for level in support)],
        [".orderedvarnames", *levels],
        [".ids", *support],
        [".permids", *support],
        [".nroots", len(document.roots)],
        [".rootids", *(signed[root] for root in document.roots)],
        [".nodes\n1 T 1 0 0"],
        *([n, level, place[level], high, low] for (level, high, low), n in numbers.items()),
        [".end\n"],
    ]
    return "\n".join(" ".join(map(str, line)) for line in lines).encode()  # type: ignore[call-overload]


def read(content: bytes) -> Document:
    head, found, _ = content.partition(b"\n.nodes")
    header: Header = {
        words[0]: (number, words[1:])
        for number, words in enumerate(map(str.split, head.decode("utf-8-sig").split("\n")), 1)
        if words
    }
    if ".ver" not in header or not found:
        raise ValueError("it lacks a .ver line or a .nodes line")
    if ".varnames" in header and header[".ver"][1] == ["DDDMP-1.0"]:
        header[".suppvarnames"] = header[".varnames"]
    if _field(header, ".mode") != ["A"] or ".add" in header:
        raise ValueError("only BDDs in text mode (.mode A) can be read")
    variables, support = _variables(header)
    nodes, true = _read_nodes(content, head.count(b"\n") + 2, support)
    if [len(nodes) + 1] != _integers(header, ".nnodes"):
        raise ValueError(f"line {header['.nnodes'][0]}: the file has {len(nodes) + 1} nodes")
    roots = _integers(header, ".rootids")
    labels = _field(header, ".rootnames") if ".rootnames" in header else None
    if [len(roots)] != _integers(header, ".nroots") or (labels and len(set(labels)) != len(roots)):
        raise ValueError(f"line {header['.nroots'][0]}: the file has {len(roots)} roots")
    return without_complements(variables, nodes, roots, labels or None, true)


def _read_nodes(
    content: bytes, start: int, support: list[int]
) -> tuple[list[tuple[str, int, int, int, int]], int]:
    """The decision nodes that follow line `start`, and the terminal's number."""
    nodes: list[tuple[str, int, int, int, int]] = []
    true = 0
    for line_number, line in enumerate(content.split(b"\n")[start:], start + 1):
        words, where = line.split(), f"line {line_number}"
        if words == [b".end"]:
            if not true:
                raise ValueError(f"{where}: there was no terminal")
            return nodes, true
        if not words:
            continue
        try:
            number, place, high, low = map(int, words[:1] + words[2 if len(words) == 5 else 1 :])
        except ValueError:
            raise ValueError(f"{where}: expected a node's number, variable and children") from None
        if high == low == 0 and place == 1 and not true:
            true = number
        elif 0 <= place < len(support) and high > 0:
            nodes.append((where, number, support[place], low, high))
        else:
            raise ValueError(f"{where}: the node's variable or then-child is out of range")
    raise ValueError(f"it is cut short after {len(nodes)} nodes, with no .end line")


def _variables(header: Header) -> tuple[list[str], list[int]]:
    """The names from the top down, and the level of each place in the support."""
    levels = _integers(header, ".permids")
    if ".suppvarnames" in header:
        names = _field(header, ".suppvarnames")
    else:
        names = [f"x{i}" for i in _integers(header, ".ids")]
    if not len(names) == len(levels) == len(set(levels)):
        raise ValueError(f"line {header['.permids'][0]}: expected a level for each variable")
    by_level = sorted(zip(levels, names, strict=True))
    if ".orderedvarnames" not in header:
        return [name for _, name in by_level], list(range(len(names)))
    variables = _field(header, ".orderedvarnames")
    for level, name in by_level:
        if not 0 <= level < len(variables) or (
            ".suppvarnames" in header and variables[level] != name
        ):
            raise ValueError(f"line {header['.permids'][0]}: {name!r} is not at level {level}")
    return variables, sorted(levels)


def _field(header: Header, keyword: str) -> list[str]:
    if keyword not in header:
        raise ValueError(f"its header has no {keyword} line")
    return header[keyword][1]


def _integers(header: Header, keyword: str) -> list[int]:
    words = _field(header, keyword)
    try:
        return [int(word) for word in words]
    except ValueError:
        raise ValueError(f"line {header[keyword][0]}: {keyword} takes integers") from None
