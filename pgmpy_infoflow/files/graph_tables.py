"""Graphs that programs write line by line: Tetrad text, adjacency matrices and edge tables."""

from __future__ import annotations

import math
import re

from ..errors import InfoFlowError
from ..graphs.conversion import no_dag
from .graph_sketch import Sketch
from .options import folded, shown, tidy
from .rows import Row, find_separator, is_comment, split_rows

_TETRAD_ARROWS = {"-->": "->", "<--": "<-", "<->": "<->", "---": "--"}
_CAUSES = {"from", "source", "cause", "parent", "tail", "src", "start", "node1", "cause variable"}
_EFFECTS = {"to", "target", "effect", "child", "head", "dst", "end", "node2", "effect variable"}


def parse_tetrad(text: str) -> Sketch:
    sketch, section = Sketch(), ""
    for number, line in enumerate(map(tidy, text.split("\n")), 1):
        if heading := re.match(r"(?i)graph (\w+):(.*)", line):
            section, line = heading[1].lower(), heading[2]
        elif line.endswith(":"):
            section = ""
        if not line or line.startswith(("#", "//", "```")):
            continue
        if section == "nodes":
            for name in filter(None, map(tidy, re.split("[;,]", line))):
                if name.startswith("(") and name.endswith(")"):
                    name = name[1:-1]
                    sketch.latents.append(name)
                sketch.nodes[name] = None
        elif section == "edges":
            edge = re.fullmatch(r"(?:\d+\.\s+)?(\S.*?)\s([-<o]-[->o])\s+(.+)", line[:2000])
            if not edge or edge[2] not in _TETRAD_ARROWS:
                cause = no_dag("PAG") if edge else "it needs one of the arrows -->, <-> and ---"
                raise InfoFlowError(f"line {number} of the graph, {shown(line)}: {cause}")
            # Tetrad may follow an edge with marks such as `dd nl`, or with bootstrap shares.
            second = edge[3] if edge[3] in sketch.nodes else edge[3].split()[0]
            for name in (tidy(edge[1]), second):
                if name not in sketch.nodes:
                    raise InfoFlowError(f"line {number} of the graph: {shown(name)} is not a node")
            sketch.link(tidy(edge[1]), _TETRAD_ARROWS[edge[2]], second)
    return _with_tetrad_lags(sketch)


def _with_tetrad_lags(sketch: Sketch) -> Sketch:
    """Tetrad's `X:1` is X one step earlier."""

    def name(node: str) -> str:
        series, _, lag = node.rpartition(":")
        return f"{series}[-{lag}]" if series in sketch.nodes and lag.isdecimal() else node

    return sketch.renamed({node: name(node) for node in sketch.nodes})


def parse_table(text: str) -> Sketch:
    """An adjacency matrix whose rows are the causes, or a table with an edge in each row."""
    lines = text.splitlines(keepends=True)
    rows = list(split_rows(lines, find_separator(lines)))
    rows = [row for row in rows if row.filled and not is_comment(row, len(row.cells))]
    while len(rows) > 1 and len(rows[0].filled) == 1 and len(rows[-1].filled) > 1:
        if len(rows[1].filled) == 1 or rows[1].line == rows[0].line + 1 and not rows[0].cells[0]:
            break
        del rows[0]  # A title.
    if not rows:
        raise InfoFlowError("the graph is empty")
    header = [folded(cell) for cell in rows[0].cells]
    causes = [i for i, word in enumerate(header) if word in _CAUSES]
    effects = [i for i, word in enumerate(header) if word in _EFFECTS]
    entries = [_number(cell) is not None for row in rows[1:] for cell in row.cells[1:]]
    is_numeric = 2 * sum(entries) > len(entries)
    has_names_aside = [row.cells[0] for row in rows[1:]] == rows[0].filled[1 - len(rows) :]
    if causes and effects and not (is_numeric and has_names_aside):
        return _edge_rows(rows[1:], causes[0], effects[0], header)
    if is_numeric and len(rows) > 1 and (len(rows[0].filled) > 2 or _number(header[-1]) is None):
        return _matrix(rows)
    if len(rows) > 1 and set(rows[0].filled).isdisjoint(c for row in rows[1:] for c in row.cells):
        raise InfoFlowError(
            f"line {rows[0].line} of the graph, {shown(', '.join(rows[0].filled))}, could be a "
            "header or an edge. Start the file with the header from,to"
        )
    for row in rows:
        if len(row.filled) != 2:
            raise InfoFlowError(
                f"line {row.line} of the graph, {shown(', '.join(row.filled))}, is not an edge. "
                "Write A -> B, or use the columns from,to or a square matrix"
            )
    return _edge_rows([Row(row.line, row.filled) for row in rows], 0, 1, [])


def _number(cell: str) -> float | None:
    words = {"": "nan", "na": "nan", "true": "1", "false": "0"}
    try:
        return float(words.get(cell.lower(), cell.replace(",", ".")))
    except ValueError:
        return None


def _edge_rows(rows: list[Row], cause: int, effect: int, header: list[str]) -> Sketch:
    if unread := {"lag", "type", "arrow", "direction", "edge", "interaction"}.intersection(header):
        raise InfoFlowError(
            f"the graph's column {min(unread)!r} cannot be read. Write the edges as lines such "
            "as A -> B, A <-> B or A[-1] -> B"
        )
    sketch = Sketch()
    for row in rows:
        cells = row.cells + [""] * len(header)
        if list(map(folded, row.cells)) == header:
            continue
        if not (cells[cause] and cells[effect]):
            raise InfoFlowError(f"line {row.line} of the graph lacks a cause or an effect")
        sketch.link(cells[cause], "->", cells[effect])
    return sketch


def _matrix(rows: list[Row]) -> Sketch:
    header, body = rows[0].filled, rows[1:]
    names = header[-len(body) :]
    if len(header) - len(body) not in (0, 1) or len(set(names)) != len(body):
        raise InfoFlowError(
            f"the graph has {len(header)} column names and {len(body)} rows; an adjacency matrix "
            "needs a header of distinct names and a row for each"
        )
    by_fold = {folded(name): name for name in names} | {name: name for name in names}
    has_row_names = all(folded(row.cells[0]) in by_fold for row in body) and (
        len(body[0].cells) > len(names)
    )
    is_numbered = not rows[0].cells[0] and all(row.cells[0].isdecimal() for row in body)
    start = int(has_row_names or is_numbered)
    causes = [by_fold.get(row.cells[0]) or by_fold.get(folded(row.cells[0])) for row in body]
    marks: dict[tuple[str, str], float] = {}
    for cause, row in zip(causes if has_row_names else names, body, strict=True):
        values = [_number(cell) for cell in row.cells[start : start + len(names)]]
        if None in values or len(values) < len(names) or any(row.cells[start + len(names) :]):
            raise InfoFlowError(
                f"line {row.line} of the graph needs one of the header's names, or none, and "
                f"then {len(names)} numbers"
            )
        marks.update({(str(cause), n): v or 0 for n, v in zip(names, values, strict=True)})
    if has_row_names and len(set(causes)) < len(names):
        raise InfoFlowError("the graph's matrix has two rows with the same name")
    corner = re.split(r"\W", folded(rows[0].cells[0]))[0] if start else ""
    return _from_marks(Sketch(dict.fromkeys(names)), marks, corner)


def _from_marks(sketch: Sketch, entries: dict[tuple[str, str], float], corner: str) -> Sketch:
    """The edges of a matrix, by the convention that its entries or its corner cell show."""
    # Among zeros, LiNGAM's blank or NaN is a hidden common cause. Without them it is no edge.
    blanks = {pair for pair, value in entries.items() if math.isnan(value)}
    hidden = [(a, b) for a, b in entries if a != b and {(a, b), (b, a)} <= blanks]
    hidden *= any(value == 0 for (a, b), value in entries.items() if a != b)
    marks = {pair: value for pair, value in entries.items() if value and pair not in blanks}
    kinds, is_told = set(marks.values()), corner in _CAUSES | _EFFECTS
    has_both_ends = bool(marks) and all(pair[::-1] in marks for pair in marks) and not is_told
    if has_both_ends and 2 in kinds <= {-1, 1, 2, 3}:
        raise no_dag("PAG")
    # causal-learn marks the end at the row's node: -1 is a tail and 1 is a head.
    is_ends = has_both_ends and -1 in kinds <= {-1, 1} and not hidden
    if not (is_told or is_ends) and (has_both_ends or hidden or kinds - {1}):
        raise InfoFlowError(
            "the graph's matrix is ambiguous: in LiNGAM's the column causes the row, and in "
            "causal-learn's a 1 both ways is a hidden cause. Put `from` in its corner cell if the "
            "rows are the causes, or `to` if they are the effects, or write edges such as A <-> B"
        )
    for (row, column), mark in marks.items():
        other = marks.get((column, row)) if row != column else None
        if is_ends:
            arrow = {(-1, 1): "->", (1, -1): "<-", (1, 1): "<->"}.get(
                (int(mark), int(other or 0)), "--"
            )
        elif other in (None, mark):
            arrow = "--" if other else "<-" if corner in _EFFECTS else "->"
        else:
            raise InfoFlowError(f"the graph's matrix has a cycle: {row} -> {column} -> {row}")
        sketch.link(row, arrow, column)
    for row, column in hidden:
        sketch.link(row, "<->", column)
    return sketch
