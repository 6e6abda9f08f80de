"""How much passes along each edge of the graph."""

from __future__ import annotations

import math
from functools import partial

import pandas as pd

from ..errors import InfoFlowError
from ..queries import MAX_UNSUPPORTED, Options, Query, Seed
from ..systems.base import System
from ..systems.conversion import SystemLike, as_system
from ..tasks import run_all
from ..variables import Name, without
from .rows import Row, answer_all, shared_seed, table_of, with_q_values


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
    rows = answer_all(system.information, direct, options, "edges")
    work = partial(_total_and_strength, system, shared_seed(options))
    extras = run_all(work, list(zip(direct, rows, strict=True)), "edges", n_jobs)

    table = table_of(rows, source=[a for a, _ in edges], target=[b for _, b in edges])
    table = with_q_values(table)
    notes = [
        " ".join(filter(None, (row.note, extra[2])))
        for row, extra in zip(rows, extras, strict=True)
    ]
    return table.drop(columns="note").assign(
        total_bits=[total for total, _, _ in extras],
        strength=[strength for _, strength, _ in extras],
        note=notes,
    )


def _total_and_strength(
    system: System, options: Options, edge: tuple[Query, Row]
) -> tuple[float, float, str]:
    direct, total = edge
    notes = []
    if direct.condition:
        total = Row.of(partial(system.information, Query(direct.source, direct.target), options))
        if math.isnan(total.bits):
            notes.append(f"No total flow: {total.note}")
    source: Name = direct.source[0]
    try:
        strength = system.causal_strength(source, direct.target[0], options)
    except InfoFlowError as error:
        strength = math.nan
        notes.append(f"No strength: {error}")
    return total.bits, strength, " ".join(notes)
