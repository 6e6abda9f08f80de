"""The direct flows along the links that a search has found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..design.blocks import with_blocks
from ..design.link_search import LinkSearch, Parents
from ..design.moments import Moments
from ..design.plan import Plan
from ..design.sample import Column, Sample
from ..design.series_plan import SeriesQuery
from ..estimators.fit import Replicates
from ..graphs.lagged import Node
from ..inference.information import SamplingError, infer
from ..laws.gaussian import GaussianLaw
from ..laws.law import Law
from ..queries import Options, Query
from ..regression.least_squares import block, independent, regress
from ..systems.series import TimeSeries
from ..tasks import progress, run_all
from ..variables import Name, without
from .rows import Row, shared_seed

# A parent, and the series whose present it drives.
Link = tuple[Node, Name]
# With fewer rows than this for each parent, answers carry warnings that single queries give.
_ROWS_A_PARENT = 10
# A series with less than this share of its variance left is an exact function of its parents.
_EXACT = 1e-9


def direct_flows(
    series: TimeSeries,
    search: LinkSearch,
    parents: Mapping[Name, Parents],
    links: Sequence[Link],
    options: Options,
) -> list[Row]:
    """Each link's flow, imposing the target's other parents.

    The linear Gaussian links into one target share a fit. The others are single queries.
    """

    def is_gaussian(name: Name) -> bool:
        is_assumed = series.typing.is_linear
        return not series.column(name).is_discrete and (is_assumed or parents[name].is_gaussian)

    shared: dict[Name, list[Node]] = {}
    for node, target in links if not search.held and series.subject is None else ():
        if is_gaussian(target) and is_gaussian(node[0]) and node not in parents[target].curved:
            shared.setdefault(target, []).append(node)
    rows: dict[Link, Row] = {}
    for target, nodes in progress(shared.items(), "flows"):
        rows |= _linear_flows(series, search, parents, target, nodes, options.n_resamples != 0)
    left = [link for link in links if link not in rows]
    queries = [SeriesQuery((n,), ((t, 0),), without(parents[t].slopes, [n])) for n, t in left]
    answers = run_all(partial(_row, series, shared_seed(options)), queries, "flows", options.n_jobs)
    rows |= zip(left, answers, strict=True)
    return [rows[link] for link in links]


def _row(series: TimeSeries, options: Options, query: Query) -> Row:
    return Row.of(partial(series.information, query, options))


def _linear_flows(
    series: TimeSeries,
    search: LinkSearch,
    parents: Mapping[Name, Parents],
    target: Name,
    sources: Sequence[Node],
    is_tested: bool,
) -> dict[Link, Row]:
    """Empty if the regression is too small, singular or has labels in it."""
    nodes = list(parents[target].slopes)
    if any(len(search.numbers[name]) > 1 for name, _ in nodes):
        return {}
    columns = {name: Column(search.numbers[name][0]) for name, _ in nodes}
    design = series.lagged_rows.select([*nodes, (target, 0)], columns)
    if design.data.total < _ROWS_A_PARENT * len(nodes):
        return {}
    if is_tested:
        query = Query(tuple(sources), ((target, 0),), without(nodes, sources), False)
        design = with_blocks(design, Plan.observational(query))
    sample = design.data
    assert isinstance(sample, Sample)
    sample = replace(sample, dependence=replace(sample.dependence, absorbed=search.absorbed))
    moments, width = Moments.of(sample, is_tested), len(nodes) + 1
    if len(independent(moments.gram[0], tolerance=_EXACT)) <= width:
        return {}
    grams = np.concatenate([moments.gram, moments.gram + moments.changes[:, 0]])
    grams /= grams[:, :1, :1]
    slopes, noise = regress(grams, range(width), [width])
    past = range(1, width)
    covariances = block(grams, past, past) - grams[:, past, :1] * grams[:, :1, past]
    scales, rows = moments.encoding.scale[1:width], {}
    for source in sources:
        at = nodes.index(source)
        free = _free_part(source, nodes, parents) * scales / scales[at]
        parts = (free @ covariances @ free)[:, None, None], slopes[:, [at + 1]], noise
        centre: Law = GaussianLaw(*(part[:1] for part in parts))
        raw = centre.bits()[0]
        rows[source, target] = Row(float(raw))
        if is_tested:
            batch = GaussianLaw(*(part[1:] for part in parts)), moments.replication
            error = SamplingError.of(Replicates[Law](centre, [batch]))
            found = infer(raw, error, error.noise)
            rows[source, target] = Row(float(found.bits), float(found.low), float(found.high))
    return rows


def _free_part(source: Node, nodes: Sequence[Node], parents: Mapping[Name, Parents]) -> np.ndarray:
    """Weights on `nodes` that leave the source as it would be with the others imposed.

    They subtract the effect of each imposed node along the paths that pass no other one.
    """
    weights, earliest = np.zeros(len(nodes)), min(step for _, step in nodes)
    paths = {source: 1.0}
    while paths:
        node = max(paths, key=lambda node: node[1])
        effect = paths.pop(node)
        if node != source and node in nodes:
            weights[nodes.index(node)] = -effect
            continue
        for (name, lag), slope in parents[node[0]].slopes.items():
            if (step := node[1] + lag) >= earliest:
                paths[name, step] = paths.get((name, step), 0.0) + effect * slope
    weights[nodes.index(source)] = 1.0
    return weights
