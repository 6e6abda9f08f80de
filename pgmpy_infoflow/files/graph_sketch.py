"""A graph as a file gives it, and its conversion to a CausalGraph."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph, Edge
from ..variables import Name
from .options import shown

MAX_EDGES = 200_000
HIDDEN = ("latent", "latents", "hidden", "unobserved")
LAG = r"\[\s*(?:t\s*)?(?:[-+−]?\s*\d{1,6}\s*)?\]|\(\s*t\s*(?:[-+−]\s*\d{1,6}\s*)?\)"
_LAGGED = re.compile(rf"(.*\S)\s*?({LAG})|(.*\S)_\{{?(t(?:[-+]\d{{1,6}})?)\}}?", re.DOTALL)


@dataclass
class Sketch:
    """A graph as a file gives it. `links` maps `->`, `<->` and `--` to pairs of names."""

    nodes: dict[str, None] = field(default_factory=dict)
    links: dict[str, list[tuple[str, str]]] = field(
        default_factory=lambda: {"->": [], "<->": [], "--": []}
    )
    latents: list[str] = field(default_factory=list)

    def declare(self, name: str, attributes: dict[str, str]) -> None:
        self.nodes[name] = None
        marks = {
            key.lower(): v.lower() not in ("no", "false", "0") for key, v in attributes.items()
        }
        if marks.get("selected"):
            raise InfoFlowError(
                f"the graph has the selection node {shown(name)}. Selection changes what is "
                "identified, and only a DAG or an ADMG without it can be used."
            )
        if any(map(marks.get, HIDDEN)) or not marks.get("observed", True):
            self.latents.append(name)

    def link(self, first: str, arrow: str, second: str) -> None:
        if arrow == "<-":
            first, arrow, second = second, "->", first
        self.nodes.update({first: None, second: None})
        self.links[arrow].append((first, second))
        if len(self.links[arrow]) > MAX_EDGES:
            raise TooLargeError(f"the graph passes the limit of {MAX_EDGES:,} edges")

    def renamed(self, names: dict[str, str]) -> Sketch:
        links = {a: [(names[x], names[y]) for x, y in pairs] for a, pairs in self.links.items()}
        nodes = dict.fromkeys(names[node] for node in self.nodes)
        return Sketch(nodes, links, [names[node] for node in self.latents])

    def build(self) -> CausalGraph:
        if not self.nodes:
            raise InfoFlowError("the graph is empty")
        # Names such as q[1] and q[2], or cost_t, are no lags unless some node is before or after t.
        lags = {name: lag for name in self.nodes if (lag := split_lag(name)[1])}
        if any(lag < 0 or re.search(r"t\s*\+", name) for name, lag in lags.items()):
            return self._build_lagged()
        return _graph(self.links, self.nodes, self.latents)

    def _build_lagged(self) -> CausalGraph:
        timed = {name: split_lag(name) for name in self.nodes}

        def edge(first: str, arrow: str, second: str) -> tuple[tuple[str, int], tuple[str, int]]:
            (one, one_lag), (other, other_lag) = timed[first], timed[second]
            if arrow == "->" and one_lag > other_lag:
                raise InfoFlowError(
                    f"the edge {shown(f'{first} -> {second}')} points back in time; "
                    "write the past as X[-1]"
                )
            present = max(0, one_lag, other_lag)
            return (one, one_lag - present), (other, other_lag - present)

        links = {a: [edge(x, a, y) for x, y in pairs] for a, pairs in self.links.items()}
        joined = {name for pairs in self.links.values() for pair in pairs for name in pair}
        nodes = [node for pairs in links.values() for pair in pairs for node in pair]
        nodes += [(name, min(0, lag)) for key, (name, lag) in timed.items() if key not in joined]
        hidden = {timed[name][0] for name in self.latents}
        return _graph(links, nodes, [node for node in nodes if node[0] in hidden])


def _graph(
    links: Mapping[str, Sequence[Edge]], nodes: Iterable[Name], hidden: Iterable[Name]
) -> CausalGraph:
    return CausalGraph(
        links["->"], nodes=nodes, bidirected=links["<->"], undirected=links["--"], latents=hidden
    )


def split_lag(name: str) -> tuple[str, int]:
    """`X[-1]`, `X(t-1)` and `X_{t-1}` as `("X", -1)`; any other name is at lag 0."""
    match = _LAGGED.fullmatch(name) if len(name) < 500 else None
    if not match or not re.search(r"[t\d]", match[2] or match[4]):
        return name, 0
    digits = re.sub(r"[^-\d]", "", (match[2] or match[4]).replace("−", "-"))
    return match[1] or match[3], int(digits or 0)
