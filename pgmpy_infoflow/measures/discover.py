"""Finding the links when there is no graph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral, Real

import numpy as np
import pandas as pd

from ..design.adjusted_series import AdjustedSeries
from ..design.blocks import ENOUGH_TRIALS
from ..design.innovations import Innovations
from ..design.lag_search import lags_to_try
from ..design.link_search import LinkSearch, Parents
from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph
from ..inference.multiple import q_values
from ..queries import LEVEL, Options, Seed
from ..systems.base import MAX_LAGS
from ..systems.discovery import learn_graph
from ..systems.observations import Observations
from ..systems.series import TimeSeries
from ..tasks import progress
from ..variables import Name, label, labels, without
from .link_flows import Link, direct_flows
from .rows import Row, answer_all, table_of, with_q_values

MAX_SERIES = 500
# The search starts with this many lags, and goes further if the residuals ask for it at this level.
_FIRST_LAGS, _FURTHER_LEVEL = 5, 0.01
# Selection starts at the level that the false-discovery rate would give this many links a series.
_LINKS_A_SERIES = 2
# Fewer steps than this cannot show even a strong link among a few candidates.
_FEWEST_STEPS = 20
# PC tests at the level that the false-discovery rate would give if this share of pairs were linked.
_LINKED_PAIRS = 0.2

SameStep = list[tuple[Name, Name, float, float]]


def discover(
    series: TimeSeries | Observations,
    *,
    max_lag: int | None = None,
    alpha: float = LEVEL,
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Which series drives which, at what lag, and by how many bits.

    Each series' parents are selected among the lags of all, as lines, curves and products, with
    time effects held fixed. No hidden series may drive two of them at different lags.

    Parameters
    ----------
    series
        A `TimeSeries`, or `Observations` for pgmpy's PC algorithm. A graph only names variables.
    max_lag
        The longest lag to try. By default it is the series' `lags` if that is a number, and else 5,
        or up to 31 if the residuals are correlated that far apart.
    alpha
        The false-discovery rate; for `Observations`, PC simply tests at a fifth of it.
    n_resamples, rng, n_jobs
        As in `information_flow`. `n_resamples=0` leaves out the intervals, and keeps the tests.

    Returns
    -------
    DataFrame
        A row for each link between two series: `source`, `target`, `lag`, the direct flow in
        `bits` with `low` and `high`, `p_value`, `q_value` and `note`. `attrs["graph"]` is a
        read-only pgmpy graph that also has each series' own lags. `attrs["same_step"]` lists the
        pairs that depend on each other within a step, as (first, second, correlation, q-value);
        they are bidirected edges of the graph. For `Observations`, `directed` replaces `lag`.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, y, z = np.random.default_rng(0).normal(size=(3, 1000))
    >>> y += np.roll(x, 2)
    >>> z += np.roll(y, 9) ** 2
    >>> links = pif.discover(pif.TimeSeries.from_arrays({"x": x, "y": y, "z": z}), max_lag=10)
    >>> links[["source", "target", "lag"]].to_numpy().tolist()
    [['x', 'y', 2], ['y', 'z', 9]]

    References
    ----------
    Sun, Taylor and Bollt (2015), Causal network inference by optimal causation entropy, SIAM
    Journal on Applied Dynamical Systems 14. Benjamini and Hochberg (1995), JRSS B 57.
    """
    options = Options(n_resamples, rng, n_jobs=n_jobs)
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InfoFlowError(f"alpha must be a share between 0 and 1, such as 0.05, not {alpha!r}")
    if isinstance(series, Observations):
        if max_lag is not None:
            raise InfoFlowError(
                "max_lag is for a TimeSeries; the rows of Observations have no order"
            )
        return _learned(series, alpha, options)
    if not isinstance(series, TimeSeries):
        raise InfoFlowError(
            f"links are found in a TimeSeries or in Observations, not in a {type(series).__name__}"
        )
    if max_lag is None and not series.chooses_lags:
        max_lag = series.lags
    if not series.chooses_lags:
        series = series.rebuilt(graph=None, lags="auto")
    search, adjusted = _search_for(series, max_lag)
    parents = _all_parents(search, alpha)
    if max_lag is None and (longest := _longest_lag(search, parents)) > search.max_lag:
        search = replace(search, max_lag=longest)
        parents = _all_parents(search, alpha)

    links = [(node, name) for name, own in parents.items() for node in own.p_values]
    links.sort(key=lambda link: (*map(search.names.index, (link[0][0], link[1])), -link[0][1]))
    p_values = np.array([parents[target].p_values[node] for node, target in links])
    rows: dict[Link, Row] = {}
    if search.held:
        # In short trials with levels of their own, only the within estimator's tests hold.
        pooled, tested = (
            series.rebuilt(subject=None),
            replace(options, n_resamples=n_resamples or None),
        )
        rows = dict(zip(links, direct_flows(pooled, search, parents, links, tested), strict=True))
        p_values = np.fmin([rows[n, t].p_value / parents[t].shares[n] for n, t in links], 1.0)
    rates = _rates(p_values, search)
    is_found = rates <= alpha
    links = [link for link, found in zip(links, is_found, strict=True) if found]
    if rows and series.subject is None and n_resamples != 0:
        flows = [rows[link] for link in links]
    else:
        flows = direct_flows(series, search, parents, links, options)

    same_step = _same_step(search, parents, alpha)
    table = table_of(
        flows,
        source=[node[0] for node, _ in links],
        target=[target for _, target in links],
        lag=[-node[1] for node, _ in links],
    ).astype({"lag": int})
    table["p_value"] = p_values[is_found]
    table.insert(table.columns.get_loc("note"), "q_value", rates[is_found])
    table["note"] = [
        " ".join(filter(None, [*_notes(link, row, parents, same_step), row.note]))
        for link, row in zip(links, flows, strict=True)
    ]
    own = [(node, name) for name in parents for node in parents[name].slopes if node[0] == name]
    graph = CausalGraph(
        [(node, (target, 0)) for node, target in own + links],
        nodes=[(name, 0) for name in search.names],
        bidirected=[((first, 0), (second, 0)) for first, second, *_ in same_step],
    )
    summary = (
        f"{len(links)} link{'s' * (len(links) != 1)} among {len(search.names)} series at lags up "
        f"to {search.max_lag}, with a false-discovery rate of {100 * alpha:g}%."
    )
    if adjusted.effects.names:
        summary += f" Adjusted for {'; '.join(adjusted.effects.names)}."
    if left_out := without(series.variables, search.names):
        summary += f" Left out as constant, too patchy or a course in time: {labels(left_out)}."
    if same_step:
        pairs = [f"{label(a)} and {label(b)} (r = {r:.2f})" for a, b, r, _ in same_step]
        summary += f" Dependent within one step, with no direction: {labels(pairs, most=10)}."
    table.attrs = {
        "graph": _frozen(graph),
        "series": search.names,
        "same_step": same_step,
        "max_lag": search.max_lag,
        "summary": summary,
    }
    return table


def _search_for(series: TimeSeries, max_lag: int | None) -> tuple[LinkSearch, AdjustedSeries]:
    if len(series.variables) > MAX_SERIES:
        raise TooLargeError(
            f"links are found among up to {MAX_SERIES} series, not {len(series.variables):,}"
        )
    rows, timeline = series.lagged_rows, series.timeline
    if max_lag is None:
        max_lag = min(lags_to_try(timeline)[-1], _FIRST_LAGS)
    if not isinstance(max_lag, Integral) or not 1 <= max_lag <= MAX_LAGS:
        raise InfoFlowError(
            f"max_lag must be a whole number from 1 to {MAX_LAGS:,}, not {max_lag!r}"
        )
    usable = timeline.history >= max_lag
    if usable.sum() < _FEWEST_STEPS:
        raise InfoFlowError(
            f"only {usable.sum()} steps have {max_lag} unbroken steps before them, and a search "
            f"needs {_FEWEST_STEPS}. Use a smaller max_lag, or longer series."
        )
    names = tuple(
        name
        for name in series.variables
        if (missing := series.column(name).missing) is None
        or (usable & ~missing).sum() >= _FEWEST_STEPS
    )
    if len(names) > 1:
        adjusted = AdjustedSeries(rows, names, series.time_effects, fills_gaps=True)
        names = tuple(name for name in names if np.nan_to_num(adjusted.numbers(name)).any())
    if len(names) < 2:
        raise InfoFlowError(
            f"finding links needs two series that have {_FEWEST_STEPS} values and are neither "
            "constant nor a mere course in time"
        )
    numbers, held = adjusted.for_search((), names)
    units = timeline.trial_numbers() if len(timeline.trial_starts) >= ENOUGH_TRIALS else None
    absorbed = min(adjusted.effects.size() / timeline.n_rows, 0.9)
    is_linear = series.typing.is_linear
    search = LinkSearch(numbers, timeline, names, int(max_lag), held, is_linear, units, absorbed)
    return search, adjusted


def _n_tests(search: LinkSearch) -> int:
    return (len(search.names) - 1) * len(search.nodes)


def _rates(p_values: np.ndarray, search: LinkSearch) -> np.ndarray:
    """The q-values of the selected links, among every link that could have been."""
    return q_values(np.r_[p_values, np.ones(_n_tests(search) - len(p_values))])[: len(p_values)]


def _all_parents(search: LinkSearch, alpha: float) -> dict[Name, Parents]:
    """Select at a level no stricter than Benjamini and Hochberg's, which grows with the links."""
    expected = _LINKS_A_SERIES * len(search.names)
    while True:
        level = alpha * min(expected / _n_tests(search), 1)
        parents = {name: search.parents(name, level) for name in progress(search.names, "series")}
        p_values = np.array([p for own in parents.values() for p in own.p_values.values()])
        if (found := int(np.sum(_rates(p_values, search) <= alpha))) <= expected:
            return parents
        expected = 2 * found


def _longest_lag(search: LinkSearch, parents: Mapping[Name, Parents]) -> int:
    """The longest lag at which two series' residuals are clearly correlated."""
    innovations = Innovations([own.residuals for own in parents.values()], search.timeline)
    further = [lag for lag in lags_to_try(search.timeline) if lag > search.max_lag]
    level = _FURTHER_LEVEL / max(len(further) * len(parents) ** 2, 1)
    lags = (k for k in further[::-1] if innovations.p_values(innovations.scores(k)).min() < level)
    return next(lags, search.max_lag)


def _same_step(search: LinkSearch, parents: Mapping[Name, Parents], alpha: float) -> SameStep:
    innovations = Innovations([own.residuals for own in parents.values()], search.timeline)
    pairs, correlations = np.triu_indices(len(parents), 1), innovations.correlations()
    rates = q_values(innovations.p_values(innovations.scores(0) * (1 - search.absorbed))[pairs])
    return [
        (search.names[first], search.names[second], float(correlations[first, second]), float(rate))
        for first, second, rate in zip(*pairs, rates, strict=True)
        if rate <= alpha
    ]


def _notes(link: Link, row: Row, parents: Mapping[Name, Parents], same_step: SameStep) -> list[str]:
    node, target = link
    notes = ["Nonlinear."] * (node in parents[target].curved)
    if any({node[0], target} == {*pair[:2]} for pair in same_step):
        notes.append("Also dependent within a step, so possibly confounded.")
    if filled := parents[target].filled:
        notes.append(f"The search filled the gaps in {labels(filled)}.")
    if row.low == 0:
        notes.append("The search finds a link, but the fit that measures it cannot rule out zero.")
    return notes


def _frozen(graph: CausalGraph) -> object:
    """A read-only pgmpy graph. pandas deep-copies `attrs` for every row or column that is read."""
    from networkx import freeze

    frozen = freeze(graph.to_pgmpy())
    frozen.__deepcopy__ = partial(_itself, frozen)
    return frozen


def _itself(graph: object, memo: object) -> object:
    return graph


def _learned(observations: Observations, alpha: float, options: Options) -> pd.DataFrame:
    """PC's edges, with the direct flow of each arrow into a node whose parents are all known."""
    if not observations.variables:
        observations = observations.rebuilt(graph=CausalGraph(nodes=observations.unused))
    graph, assumptions = learn_graph(observations, alpha * _LINKED_PAIRS)
    system = observations.rebuilt(graph=graph)
    unsettled = {name for pair in graph.undirected for name in pair}
    edges = [edge for edge in graph.edges if edge[1] not in unsettled]
    queries = [
        system.query([a], [b], list(without(graph.parents[b], [a])), causal=True) for a, b in edges
    ]
    rows = dict(zip(edges, answer_all(system.information, queries, options, "edges"), strict=True))
    for edge in (edge for edge in graph.edges if edge not in edges):
        rows[edge] = Row(note="The data do not settle the target's other parents.")
    rows |= dict.fromkeys(graph.undirected, Row(note="The data do not settle the direction."))
    table = table_of(
        list(rows.values()),
        source=[source for source, _ in rows],
        target=[target for _, target in rows],
        directed=[edge in graph.edges for edge in rows],
    )
    table = with_q_values(table)
    table.attrs = {"graph": _frozen(graph), "summary": assumptions}
    return table
