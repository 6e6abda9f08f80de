"""Testing what a graph implies against the data."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ..design.counts import Cells
from ..design.sample import Sample
from ..errors import InfoFlowError, TooLargeError
from ..estimators import choice
from ..estimators.counting.tables import CountTables
from ..design.plan import Plan
from ..graphs.adjustment import separator
from ..graphs.causal_graph import CausalGraph
from ..graphs.orientation import orientations
from ..queries import Options, Query, Seed
from ..systems.observations import Observations
from ..queries import LEVEL
from ..variables import label, labels
from .experiment_check import check_experiments
from .rows import Row, answer_all, table_of, with_q_values

MAX_CHECKED_VARIABLES = 300
_SOUND_EXPECTED_COUNT = 5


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
    rows = answer_all(observations, queries, options, "independences")
    checks = [
        ("independence", _in_words(query), _sharpened(row, observations, query))
        for query, row in zip(queries, rows, strict=True)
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


def _sharpened(row: Row, observations: Observations, query: Query) -> Row:
    """The row with pgmpy's G test, which can show smaller p-values, if its counts are ample."""
    if not row.p_value <= row.smallest_p * 10 or observations.regimes:
        return row
    sample = observations.select(query.variables).data
    if not isinstance(sample, Sample) or sample.weights is not None:
        return row
    if not choice.counts(observations.estimator, sample) or not _has_ample_counts(sample, query):
        return row
    from pgmpy.ci_tests import GSq

    codes = pd.DataFrame(
        {str(n): column.values for n, column in enumerate(sample.columns.values())}
    )
    *given, first, second = codes.columns
    return replace(row, p_value=float(GSq(codes).run_test(first, second, given)[1]))


def _has_ample_counts(sample: Sample, query: Query) -> bool:
    size = np.prod([float(len(column.states or ())) for column in sample.columns.values()])
    if size * _SOUND_EXPECTED_COUNT > sample.n_rows:
        return False
    cells, term = Cells.of(sample), Plan.observational(query).terms[-1]
    ((table,),) = (
        CountTables(cells, [term], query.variables, query.source).count(cells.counts[None]).values()
    )
    margins = table.sum(axis=2, keepdims=True) * table.sum(axis=1, keepdims=True)
    enough = _SOUND_EXPECTED_COUNT * table.sum(axis=(1, 2), keepdims=True)
    return bool(((margins == 0) | (margins >= enough)).all())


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
