"""How much passes along each edge of the graph."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from ..errors import InfoFlowError
from ..queries import MAX_UNSUPPORTED, Options, Query, Seed, Sequel
from ..systems.base import System
from ..systems.conversion import SystemLike, as_system
from ..tasks import run_all
from ..variables import without
from .rows import Row, refined, shared_seed, table_of, with_q_values


def edge_flows(
    system: SystemLike,
    *,
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each edge, with three measures of its weight in bits.

    Parameters
    ----------
    system, n_resamples, rng, max_unsupported, n_jobs
        As in `information_flow`.

    Returns
    -------
    DataFrame
        `bits` is the direct flow, which imposes the target's other parents, and `low`, `high`,
        `p_value` and `q_value` belong to it. `total_bits` is the flow along all routes, and
        `strength` is the causal strength of Janzing et al. (2013). `note` says why a value is NaN.

    References
    ----------
    Janzing, Balduzzi, Grosse-Wentrup and Schölkopf (2013), Quantifying causal influences.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.edge_flows(pif.papers.example_3())["bits"].tolist()
    [1.0, 1.0, 1.0, 1.0]
    """
    system = as_system(system)
    options = Options(n_resamples, rng, max_unsupported, n_jobs)
    graph = system.measured_graph
    graph.require_directed("a table of edges")
    edges = graph.edges
    direct = [Query((a,), (b,), without(graph.parents[b], [a])) for a, b in edges]
    single = shared_seed(options)
    found = run_all(partial(_edge, system, single), direct, "edges", n_jobs)
    rows = [edge.direct for edge in found]
    rows = refined(rows, system.information, direct, replace(single, n_jobs=n_jobs), "edges")
    table = table_of(rows, source=[a for a, _ in edges], target=[b for _, b in edges])
    return (
        with_q_values(table)
        .drop(columns="note")
        .assign(
            total_bits=[edge.total for edge in found],
            strength=[edge.strength for edge in found],
            note=[edge.note for edge in found],
        )
    )


class _Edge(NamedTuple):
    direct: Row
    total: float
    strength: float
    note: str


def _edge(system: System, options: Options, query: Query) -> _Edge:
    sharing = replace(options, sequel=Sequel())
    total = direct = Row.of(partial(system.information, query, sharing))
    notes = [direct.note]
    if query.condition:
        total = Row.of(partial(system.information, Query(query.source, query.target), options))
        notes += [f"No total flow: {total.note}"] * math.isnan(total.bits)
    try:
        strength = system.causal_strength(query.source[0], query.target[0], sharing)
    except InfoFlowError as error:
        strength = math.nan
        notes.append(f"No strength: {error}")
    return _Edge(direct, total.bits, strength, " ".join(filter(None, notes)))
