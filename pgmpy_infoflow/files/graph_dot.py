"""Graphs in Graphviz's DOT language: each edge is the arrow that Graphviz would draw."""

from __future__ import annotations

import io
import re
import warnings
from contextlib import redirect_stdout
from itertools import accumulate, chain, product
from typing import Any, TypeAlias

from ..errors import InfoFlowError, TooLargeError
from ..graphs.conversion import no_dag
from .graph_sketch import Sketch

# pydot takes a second for 15,000 characters, and twice as long for each level of braces.
_MOST_CHARACTERS, _MOST_LEVELS = 200_000, 6
_ARROWS = {(False, False): "--", (False, True): "->", (True, False): "<-", (True, True): "<->"}

Statement: TypeAlias = dict[str, Any]  # pydot's `obj_dict`
Defaults: TypeAlias = dict[str, dict[str, str]]  # the attributes of "graph", "node" and "edge"


def parse_dot(text: str) -> Sketch:
    bare = re.sub(r'(?s)"(?:[^"\\]|\\.)*"|/\*.*?\*/|(?://|#)[^\n]*', "", text).rstrip("; \t\n")
    levels = list(accumulate((mark == "{") - (mark == "}") for mark in bare[bare.find("{") :]))
    if len(text) > _MOST_CHARACTERS or max(levels, default=0) > _MOST_LEVELS:
        raise TooLargeError(
            f"DOT is read up to {_MOST_CHARACTERS:,} characters and {_MOST_LEVELS} levels of "
            "braces. Write the graph as lines such as A -> B."
        )
    with redirect_stdout(io.StringIO()) as complaint, warnings.catch_warnings(action="ignore"):
        import pydot

        graphs = pydot.graph_from_dot_data(text)
    if not graphs or 0 in levels[:-1]:
        cause = complaint.getvalue().strip().rpartition("\n")[2] or "text follows its end"
        raise InfoFlowError(f"the graph is not valid DOT: {cause}")
    sketch, labels = Sketch(), dict[str, str]()

    def add(part: str | Statement, defaults: Defaults, attributes: dict[str, str]) -> list[str]:
        """Add a node, or the statements of a subgraph in their order. Returns the nodes met."""
        if isinstance(part, str):
            name = _unquoted(re.sub(r'(?s)^(".*?(?<!\\)"|[^:]*):.*', r"\1", part))  # less its port
            sketch.declare(name, ({} if name in sketch.nodes else defaults["node"]) | attributes)
            if attributes.get("label", r"\N") not in (r"\N", ""):
                labels[name] = attributes["label"]
            return [name]
        met: list[str] = []
        items = chain(*(chain(*part[k].values()) for k in ("nodes", "edges", "subgraphs")))
        for item in sorted(items, key=lambda item: item["sequence"]):
            given = {_unquoted(k): _unquoted(v or "") for k, v in item["attributes"].items()}
            if "points" in item:
                tails, heads = (add(end, defaults, {}) for end in item["points"])
                met, arrow = met + tails + heads, _drawn(defaults["edge"] | given)
                for tail, head in product(tails, heads) if arrow else ():
                    sketch.link(tail, arrow, head)
            elif item["type"] == "node" and (word := item["name"].lower()) in defaults:
                defaults = defaults | {word: defaults[word] | given}
            else:
                met += add(item["name"] if item["type"] == "node" else item, defaults, given)
        return met

    direction = "forward" if str(graphs[0].get_type()).lower() == "digraph" else "none"
    add(graphs[0].obj_dict, {"graph": {}, "node": {}, "edge": {"dir": direction}}, {})
    # Programs number their nodes, and put the names in labels.
    is_numbered = all(re.fullmatch(r"(n|node)?\d+", node) for node in sketch.nodes)
    is_named = len(set(labels.values())) == len(sketch.nodes)
    return sketch.renamed(labels) if is_numbered and is_named else sketch


def _unquoted(word: str) -> str:
    return (word[1:-1].replace('\\"', '"') if word.startswith(('"', "<")) else word).strip()


def _drawn(attributes: dict[str, str]) -> str:
    """The arrow of an edge; empty for one that only serves the layout."""
    if "lag" in attributes:
        raise InfoFlowError('the graph gives a lag as an attribute; write it as "X[-1]" -> Y')
    tail, head = (
        attributes.get(end, "normal") if attributes["dir"] in (way, "both") else "none"
        for end, way in [("arrowtail", "back"), ("arrowhead", "forward")]
    )
    if "odot" in (tail, head):
        raise no_dag("PAG")
    return "" if "invis" in attributes.get("style", "") else _ARROWS[tail != "none", head != "none"]
