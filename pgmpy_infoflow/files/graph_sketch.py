"""A graph as a file gives it, and its conversion to a CausalGraph."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph
from .options import shown

MAX_EDGES = 200_000  # Groups multiply, so the size of the text sets no limit on these.
_ARROWS = ("->", "<->", "--")
HIDDEN = ("latent", "latents", "hidden", "unobserved")
LAG = r"\[\s*(?:t\s*)?(?:[-+−]?\s*\d{1,6}\s*)?\]|\(\s*t\s*(?:[-+−]\s*\d{1,6}\s*)?\)"
_LAGGED = re.compile(rf"(.*\S)\s*?({LAG})|(.*\S)_\{{?(t(?:[-+]\d{{1,6}})?)\}}?", re.DOTALL)


@dataclass
class Sketch:
    """A graph as a file gives it. Each link is a name, `->`, `<->` or `--`, and a name."""

    nodes: dict[Any, None] = field(default_factory=dict)
    links: list[tuple[Any, str, Any]] = field(default_factory=list)
    latents: list[Any] = field(default_factory=list)

    def declare(self, name: str, attributes: dict[str, str]) -> None:
        self.nodes[name] = None
        marks = {k.lower(): v.lower() not in ("no", "false", "0") for k, v in attributes.items()}
        if marks.get("selected"):
            raise InfoFlowError(
                f"the graph has the selection node {shown(name)}. Selection changes what is "
                "identified, and only a DAG or an ADMG without it can be used."
            )
        if any(map(marks.get, HIDDEN)) or not marks.get("observed", True):
            self.latents.append(name)

    def link(self, first: Any, arrow: str, second: Any) -> None:
        self.nodes.update({first: None, second: None})
        self.links.append((second, "->", first) if arrow == "<-" else (first, arrow, second))
        if len(self.links) > MAX_EDGES:
            raise TooLargeError(f"the graph passes the limit of {MAX_EDGES:,} edges")

    def renamed(self, names: dict[str, str]) -> Sketch:
        new = {node: names.get(node, node) for node in self.nodes}
        links = [(new[first], arrow, new[second]) for first, arrow, second in self.links]
        return Sketch(dict.fromkeys(new.values()), links, [new[node] for node in self.latents])

    def build(self) -> CausalGraph:
        if not self.nodes:
            raise InfoFlowError("the graph is empty")
        # Names such as q[1] and q[2], or cost_t, are no lags unless some node is before or after t.
        lags = {name: lag for name in self.nodes if (lag := split_lag(name)[1])}
        is_lagged = any(lag < 0 or re.search(r"t\s*\+", name) for name, lag in lags.items())
        graph = self._lagged() if is_lagged else self
        edges, both, neither = ([(x, y) for x, a, y in graph.links if a == b] for b in _ARROWS)
        return CausalGraph(
            edges, nodes=graph.nodes, bidirected=both, undirected=neither, latents=graph.latents
        )

    def _lagged(self) -> Sketch:
        """The graph with names such as `("X", -1)`, and no edge ending after the present."""
        lagged = Sketch()
        for first, arrow, second in self.links:
            (one, one_lag), (other, other_lag) = split_lag(first), split_lag(second)
            if arrow == "->" and one_lag > other_lag:
                edge = shown(f"{first} -> {second}")
                raise InfoFlowError(f"the edge {edge} points back in time; write the past as X[-1]")
            present = max(0, one_lag, other_lag)
            lagged.link((one, one_lag - present), arrow, (other, other_lag - present))
        joined, hidden = set(chain(*self.links)), {split_lag(name)[0] for name in self.latents}
        alone = (split_lag(name) for name in self.nodes if name not in joined)
        lagged.nodes |= {(name, min(0, lag)): None for name, lag in alone}
        lagged.latents = [node for node in lagged.nodes if node[0] in hidden]
        return lagged


def split_lag(name: str) -> tuple[str, int]:
    """`X[-1]`, `X(t-1)` and `X_{t-1}` as `("X", -1)`; any other name is at lag 0."""
    match = _LAGGED.fullmatch(name) if len(name) < 500 else None
    if not match or not re.search(r"[t\d]", match[2] or match[4]):
        return name, 0
    digits = re.sub(r"[^-\d]", "", (match[2] or match[4]).replace("−", "-"))
    return match[1] or match[3], int(digits or 0)
