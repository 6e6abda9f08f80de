"""Reading a causal graph from a file or from typed text."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from ..graphs.causal_graph import CausalGraph
from ..graphs.conversion import no_dag
from ..limits import memory_limit
from .graph_dot import parse_dot
from .graph_sketch import Sketch
from .graph_tables import parse_table, parse_tetrad
from .graph_text import ARROW, GraphText
from .models import MODEL_SUFFIXES, parse_bif, read_model
from .source import Path, decode, file_name, read_bytes, require_size

if TYPE_CHECKING:
    from pgmpy.base import ADMG, DAG, PDAG

# The start of a dagitty or DOT graph, after any comments.
_BLOCK = re.compile(
    r"(?is)(?:\s|(?://|#)[^\n]*\n|/\*.*?\*/)*+(?:strict\s+)?(digraph|graph|dag|pdag|mag|pag|admg)"
    r'\b\s*(?:"[^"]*"|\w+)?\s*\{'
)


def read_graph(path_or_text: Path) -> DAG | ADMG | PDAG:
    """Read a graph as a pgmpy `DAG`, `ADMG` (with `<->`) or `PDAG` (with `--`).

    Parameters
    ----------
    path_or_text
        A local file or the graph itself: an edge list, dagitty, DOT, Tetrad text, an adjacency
        matrix, an edge table or BIF. If any node has a lag, every node is a tuple.

    Examples
    --------
    >>> list(read_graph("X[-1] -> Y").edges())
    [(('X', -1), ('Y', 0))]
    """
    return load_graph(path_or_text).to_pgmpy()


def load_graph(path_or_text: Path) -> CausalGraph:
    """`read_graph`, without the time that importing pgmpy takes."""
    name = file_name(path_or_text)
    is_typed = isinstance(path_or_text, str) and not os.path.exists(name) and _is_graph(name)
    if not is_typed and name.lower().endswith(MODEL_SUFFIXES):
        return read_model(name).graph
    limit, advice = memory_limit() / 200, "Check that it is the graph and not the data"
    require_size("the graph", len(name), limit, advice)
    text = name if is_typed else decode(read_bytes(path_or_text, limit, advice))[0]
    if re.search(r"(?m)^[ \t]*probability\s*\(", text):
        return parse_bif(text).graph
    return _parse(re.sub(r"\r\n?", "\n", text)).build()


def _is_graph(text: str) -> bool:
    """Whether text is a graph rather than the name of a file that may not exist."""
    if "\n" in text or _BLOCK.match(text):
        return True
    is_path = re.search(r"(?i)\.(txt|csv|tsv|dot|gv|dag|dagitty|bif|edges|graph|gz)$|://", text)
    return not is_path and bool(re.search(ARROW, re.sub(r"\b(--|—)\b", "", text)))


def _parse(text: str) -> Sketch:
    text = re.sub(r"(?m)^```.*$", "", text)
    if re.search(r"(?im)^[ \t]*graph nodes:", text):
        return parse_tetrad(text)
    if block := _BLOCK.match(text):
        if (kind := block[1].upper()) in ("MAG", "PAG"):
            raise no_dag(kind)
        return parse_dot(text) if "GRAPH" in kind else GraphText(text, block.end()).sketch
    uncommented = re.sub(r"(?m)^[ \t]*(#|//|% ).*$", "", text)
    is_table = re.search(r"[,;\t|]|\S +\S", uncommented) and not re.search(ARROW, uncommented)
    return parse_table(text) if is_table else GraphText(text).sketch
