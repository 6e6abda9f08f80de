"""Testing what a graph implies against the data."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..graphs.adjustment import separator
from ..graphs.causal_graph import CausalGraph
from ..graphs.orientation import orientations
from ..queries import LEVEL, Options, Query, Seed
from ..systems.observations import Observations
from ..variables import label, labels
from .experiment_check import check_experiments
from .rows import answer_all, table_of, with_q_values

# The pairs to test grow with the square of this.
MAX_CHECKED_VARIABLES = 300


def check_graph(
    observations: Observations,
    *,
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each testable implication of the graph; `attrs["summary"]` sums them up.

    `kind` is "independence" for two variables that the graph separates, and "experiment" for what
    it predicts of experimental rows. `bits` is how far the data are from the implication, and
    `contradicted` marks a false-discovery rate of 5% or less.

    Parameters
    ----------
    observations
        The data and the graph to hold against them.
    n_resamples, rng, n_jobs
        As in `information_flow`.

    References
    ----------
    Textor, van der Zander, Gilthorpe, Liśkiewicz and Ellison (2016), on a graph's testable
    implications.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> twins = pd.DataFrame({"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25})
    >>> pif.check_graph(pif.Observations(twins, [("a", "c"), ("b", "c")])).attrs["summary"]
    'The data contradict the graph: 1 of 1 implied independences fail.'
    """
    if not isinstance(observations, Observations):
        raise InfoFlowError("check_graph needs Observations(data, graph)")
    if len(observations.variables) > MAX_CHECKED_VARIABLES:
        raise TooLargeError(f"a check takes up to {MAX_CHECKED_VARIABLES} variables")
    options = Options(n_resamples, rng, n_jobs=n_jobs)
    graph = observations.graph
    if graph.undirected:
        graph = orientations(graph, graph.nodes)[0]
    queries = _independences(graph.projected)
    rows = answer_all(observations.information, queries, options, "independences")
    checks = [
        ("independence", _in_words(query), row) for query, row in zip(queries, rows, strict=True)
    ]
    if not observations.graph.undirected:
        checks += [("experiment", *check) for check in check_experiments(observations, options)]

    table = table_of(
        [row for _, _, row in checks],
        kind=[kind for kind, _, _ in checks],
        implication=[text for _, text, _ in checks],
    )
    table = with_q_values(table)
    exact_failures = [row.is_exact and row.is_found for _, _, row in checks]
    failed = (table["q_value"] <= LEVEL) | np.array(exact_failures, bool)
    table.insert(len(table.columns) - 1, "contradicted", failed)
    table.attrs["summary"] = _summary(table) if n_resamples != 0 else "No test was run."
    return table


def _independences(graph: CausalGraph) -> list[Query]:
    apart = (
        (first, second)
        for first, second in combinations(graph.order, 2)
        if first not in graph.parents[second] and first not in graph.spouses[second]
    )
    separated = (((a,), (b,), separator(graph, (a,), (b,))) for a, b in apart)
    return [Query(a, b, given, causal=False) for a, b, given in separated if given is not None]


def _in_words(query: Query) -> str:
    given = f" given {labels(query.condition)}" if query.condition else ""
    return f"{label(query.source[0])} and {label(query.target[0])} are independent{given}"


def _summary(table: pd.DataFrame) -> str:
    if table.empty:
        return "The graph implies nothing that these data could contradict."
    sentences = []
    for kind, subject, claims in [
        ("independence", "The data", "implied independences"),
        ("experiment", "The experiments", "predictions"),
    ]:
        rows = table[table["kind"] == kind]
        failed, tested = rows["contradicted"].sum(), rows["bits"].notna().sum()
        if failed:
            sentences.append(f"{subject} contradict the graph: {failed} of {tested} {claims} fail.")
        elif tested:
            sentences.append(f"{subject} contradict none of the {claims} ({tested} tested).")
        if tested < len(rows):
            sentences.append(f"{len(rows) - tested} {claims} could not be tested.")
    return " ".join(sentences)
