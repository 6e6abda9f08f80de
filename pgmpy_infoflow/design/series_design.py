"""The design of a flow or a transfer entropy: time effects, then lags, then rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InfoFlowError
from ..graphs.lagged import Node, as_nodes, series_in
from ..queries import Query
from ..regression.least_squares import independent
from ..variables import Group, Name, label, labels, without
from .adjusted_series import AdjustedSeries
from .blocks import ENOUGH_TRIALS
from .design import Design
from .lag_search import Choice, choose_lags, lags_to_try
from .lagged_rows import LaggedRows
from .panel import demeaned
from .plan import Plan
from .sample import LINE, Column, Sample
from .series_plan import FEEDBACK_WINDOW, SeriesQuery, flow_plan
from .timeline import Rows
from .unit_roots import n_extra_lags

# Adjusting for patchy series may leave no less than this share of the rows.
_FEWEST_ROWS = 0.3
# Feedback changes only the source's distribution, not the test, so it needs clear evidence.
_FEEDBACK_LEVEL = 0.01
# The source's response to feedback is followed only if that keeps this share of the rows.
_ROWS_KEPT = 0.8
# The pairs of a table share few sets of time effects, and each kept holds a copy of the series.
_MOST_KEPT = 3
# Counting needs about this many rows for each cell of its table.
_ROWS_A_CELL = 5
# Memory that a given number of lags leaves in the target makes false links, so this many more of
# its lags are tried. Their levels sum to this many rows' share, as only short series can hide it.
_FURTHER_LAGS, _FURTHER_ROWS = 4, 40


class SeriesDesigner:
    """Designs the queries on some series, sharing what it finds among them.

    `lags` is the longest lag of a cause, or None to choose lags one by one. `time_effects` is as
    `checked_time_effects` returns it.
    """

    def __init__(
        self, rows: LaggedRows, series: Group, lags: int | None, time_effects: Sequence[str | float]
    ) -> None:
        self._rows, self._series, self._lags, self._wanted = rows, series, lags, time_effects
        self._adjusted: dict[frozenset[Name], AdjustedSeries] = {}

    def adjusted(self, names: Group) -> AdjustedSeries:
        """All the series, less the time effects that these ones show."""
        key = frozenset(names)
        if (found := self._adjusted.get(key)) is None:
            ordered = tuple(name for name in self._series if name in key)
            found = AdjustedSeries(self._rows, ordered, self._wanted)
            for earlier in self._adjusted.values():
                found.share_with(earlier)
            # The latest few of those that differ are kept, since more would fill the memory.
            kept = {frozenset(a.effects.terms): (k, a) for k, a in self._adjusted.items()}
            kept.pop(frozenset(found.effects.terms), None)
            self._adjusted = dict([*kept.values()][-_MOST_KEPT:]) | {key: found}
        return found

    def __getstate__(self) -> dict[str, object]:
        """Workers find the time effects again, as their factorisations cannot be pickled."""
        return vars(self) | {"_adjusted": {}}

    def select(self, nodes: Sequence[Node]) -> Design:
        """The rows of some nodes, with the courses of their continuous series subtracted."""
        adjusted = self.adjusted(tuple(dict(nodes)))
        return self._rows.select(nodes, {name: adjusted.column(name) for name in dict(nodes)})

    def settle(self, query: Query, source: Group = (), held: Group = ()) -> SeriesQuery:
        """The query with its lags chosen, and for a flow with the nodes to adjust for.

        `source` and `held` name the series in the source and in the condition whose lags are open.
        The query holds the nearest lag of each.
        """
        targets, nodes = series_in(query.target), as_nodes(query.source + query.condition)
        adjusted = self.adjusted(series_in(query.source) + targets)
        lags = self._lags_to_try(adjusted)
        nearest = [node for node in as_nodes(query.source) if node[0] in source]
        open_source = [(name, step + 1 - lag) for name, step in nearest for lag in lags]
        open_source = [n for n in open_source if n not in query.condition and -n[1] <= lags[-1]]
        open_source = list(dict.fromkeys(nearest + open_source))
        named = [node for node in as_nodes(query.source) if node not in nearest]

        further = []
        if self._lags is not None:
            deepest = min(self._lags + _FURTHER_LAGS, self._rows.timeline.affordable_depth(0.7))
            if "auto" in self._wanted:
                beyond = range(self._lags + 1, deepest + 1)
                further = [(name, -lag) for name in targets if name in held for lag in beyond]
            held = ()
        others, patchy = held, held[:0]
        if query.causal:
            others, patchy = self._bystanders(adjusted, series_in(query.variables))
        own = [(name, -1) for name in targets if query.causal and (name, -1) not in nodes]
        taken = {*nodes, *open_source, *own}
        open_others = [(name, -lag) for name in others for lag in lags if (name, -lag) not in taken]
        choice = self._choose(
            adjusted, targets, named, [*as_nodes(query.condition), *own], open_source, open_others
        )

        wanted = choice.others
        if further := [node for node in further if node not in nodes]:
            parents = [*as_nodes(query.condition), *own, *wanted, *named]
            level = min(_FURTHER_ROWS / self._rows.timeline.n_rows, 0.4)
            more = self._choose(adjusted, targets, [], parents, [], further, level=level).others
            # Neighbouring lags stand in for each other, so all up to the deepest are held.
            wanted += tuple(n for n in further if any(n[0] == m[0] and n >= m for m in more))
        # Regular gaps, such as weekends, can leave no row that has all the source's lags.
        firsts = [*named, *dict(reversed(choice.source[len(named) :])).items()]
        later = [node for node in choice.source if node not in firsts]
        lags_kept = [*firsts, *self._affordable([*as_nodes(query.variables), *firsts], later)[0]]
        kept, dropped = self._affordable([*as_nodes(query.variables), *lags_kept], wanted)
        imposed = [node for node in kept if node[0] in held]
        fixed = {name: query.fixed[name, step] for name, step in as_nodes(query.fixed)}
        states: dict[Name, Hashable] = {n: fixed[n[0]] for n in imposed if n[0] in fixed}
        return replace(
            SeriesQuery(**vars(query)),
            source=self._ordered(lags_kept),
            condition=query.condition + self._ordered(imposed),
            fixed={**query.fixed, **states},
            adjusted=self._ordered([*own, *(node for node in kept if node not in imposed)]),
            search_weight=choice.weight,
            left_out=without(patchy + series_in(dropped), series_in((*kept, *nodes))),
        )

    def _lags_to_try(self, adjusted: AdjustedSeries) -> list[int]:
        timeline = self._rows.timeline
        if self._lags is not None:
            return list(range(1, self._lags + 1))
        return lags_to_try(timeline, adjusted.effects.periods())

    def _choose(
        self,
        adjusted: AdjustedSeries,
        targets: Group,
        source: Sequence[Node],
        held: Sequence[Node],
        open_source: Sequence[Node],
        open_others: Sequence[Node],
        **options: float,
    ) -> Choice:
        rows, nodes = self._rows, [*source, *held, *open_source, *open_others]
        if not open_source and not open_others:
            return Choice(tuple(source), ())
        main = without([*targets, *dict([*source, *open_source])], ())
        numbers, levels = adjusted.for_search(without(dict(nodes), main), main)
        most = None
        if rows.typing.is_all_states:
            states = max(len(rows.frame.column(name).states or ()) for name in main)
            room = np.log(rows.timeline.n_rows / _ROWS_A_CELL) / np.log(max(states, 2))
            most = max(int(room) - len([*targets, *source, *held]) - 1, 0)
        return choose_lags(
            numbers,
            rows.timeline,
            targets,
            source=source,
            held=[*held, *levels],
            open_source=open_source,
            open_others=open_others,
            is_linear=rows.typing.is_linear,
            most=most,
            **options,
        )

    def _bystanders(self, adjusted: AdjustedSeries, main: Group) -> tuple[Group, Group]:
        """The series worth trying, which are not constant or redundant; and those too patchy."""
        frame = self._rows.frame
        seen = np.ones(self._rows.timeline.n_rows, bool)
        for name in main:
            seen &= ~np.isnan(adjusted.numbers(name)[0])
        patchy = tuple(
            name
            for name in without(self._series, main)
            if (missing := frame.column(name).missing) is not None
            and (seen & ~missing).sum() < _FEWEST_ROWS * seen.sum()
        )
        names = without(main + self._series, patchy)
        if len(names) == len(main) or len(names) > seen.sum() / 2:
            return names, patchy
        numbers = [np.nan_to_num(adjusted.numbers(name)[:, seen]) for name in names]
        owners = [name for name, own in zip(names, numbers, strict=True) for _ in own]
        values = np.vstack([*numbers])
        values -= values.mean(axis=1, keepdims=True)
        kept = independent(values @ values.T, tolerance=1e-9)
        return without([*main, *(owners[column] for column in kept)], ()), patchy

    def _affordable(
        self, needed: Sequence[Node], wanted: Sequence[Node], share: float = _FEWEST_ROWS
    ) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
        """The `wanted` nodes that leave enough complete rows, most useful first; and the rest."""
        every = np.arange(self._rows.timeline.n_rows)
        least = share * len(every[self._rows.usable(needed)])
        kept: list[Node] = []
        for node in wanted:
            if len(every[self._rows.usable([*needed, *kept, node])]) >= least:
                kept.append(node)
        return tuple(kept), tuple(node for node in wanted if node not in kept)

    def _ordered(self, nodes: Sequence[Node]) -> Group:
        return tuple(sorted(nodes, key=lambda node: (self._series.index(node[0]), -node[1])))

    def flow_plan(self, query: SeriesQuery) -> Plan:
        """The plan of a settled flow, for which the source's own parents may have to be chosen."""
        sources = series_in(query.source)
        adjusted = self.adjusted(sources + series_in(query.target))
        newest = max(step for _, step in as_nodes(query.source))
        parents: dict[Name, Sequence[Node]] = {}
        is_reachable = any(-FEEDBACK_WINDOW <= s < newest for _, s in as_nodes(query.condition))
        if is_reachable and not self._extra_lags(query, adjusted):
            lags = self._lags_to_try(adjusted)
            for name in sources:
                nodes = [
                    (other, -lag)
                    for other in series_in(query.variables + query.adjusted)
                    for lag in (lags if other == name else lags[:FEEDBACK_WINDOW])
                    if (other, lag) != (name, 1)
                ]
                found = self._choose(
                    adjusted, (name,), [], [(name, -1)], [], nodes, level=_FEEDBACK_LEVEL
                )
                parents[name] = [(name, -1), *found.others]
        plan = flow_plan(query, parents)
        _, dropped = self._affordable(
            as_nodes(query.variables + query.adjusted), as_nodes(plan.variables), _ROWS_KEPT
        )
        return flow_plan(query, {}) if dropped else plan

    def _extra_lags(self, query: Query, adjusted: AdjustedSeries) -> list[Node]:
        """A further lag of the source's series for each of its unit roots."""
        timeline = self._rows.timeline
        if "auto" not in self._wanted or len(timeline.trial_starts) >= ENOUGH_TRIALS:
            return []
        targets, trend = series_in(query.target), adjusted.effects.size("trend")

        def count(name: Name, target: Name) -> int:
            if self._rows.frame.column(name).is_discrete:
                return adjusted.are_cut_walks
            return n_extra_lags(
                adjusted.numbers(name)[0], adjusted.numbers(target)[0], timeline, trend
            )

        return [
            (name, min(step for other, step in as_nodes(query.source) if other == name) - 1 - more)
            for name in without(series_in(query.source), targets)
            for more in range(max(count(name, target) for target in targets))
        ]

    def design(self, plan: Plan) -> tuple[Plan, Design]:
        """The rows for a plan with time held fixed, and the plan with any context that needs."""
        query = plan.query
        main = series_in(query.source + query.target)
        adjusted = self.adjusted(main)
        effects = adjusted.effects
        for name in series_in(query.source):
            if adjusted.is_all_course(name):
                raise InfoFlowError(
                    f"{label(name)} is nothing but a course in time, such as a trend, a cycle, one "
                    "switch or a level for each trial, so its effect cannot be told from time's. "
                    "If nothing else follows that course, use time_effects=None."
                )
        words = [*self._lags_in_words(plan), *effects.names]
        extra = [node for node in self._extra_lags(query, adjusted) if node not in plan.variables]
        words += [f"{label(node)}, since {label(node[0])} has a unit root" for node in extra]
        if isinstance(query, SeriesQuery) and not query.causal:
            words += [
                f"{label(node)}, for the memory that the lags leave" for node in query.adjusted
            ]
            extra += as_nodes(query.adjusted)
        nodes = [*as_nodes(plan.variables), *extra]
        is_within = adjusted.is_within(series_in(plan.variables), series_in(query.fixed))
        if is_within:
            nodes = list(dict.fromkeys(nodes + [(name, s) for name, _ in nodes for s in (0, -1)]))
        columns = {name: adjusted.column(name, is_within) for name in dict(nodes)}
        design = self._rows.select(nodes, columns)
        sample, rows = design.data, self._rows.usable(nodes)
        assert isinstance(sample, Sample)
        context = {} if is_within else adjusted.context(as_nodes(query.target + query.source), rows)
        spreads = self._spreads(query, adjusted, rows)
        context |= spreads
        words += map(str, spreads)
        absorbed = min(effects.size() / self._rows.timeline.n_rows, 0.9)
        if effects.has_levels and sample.dependence.units is None:
            absorbed += effects.maker.n_trials / self._rows.timeline.n_rows
        sample = replace(
            sample,
            columns={**sample.columns, **context},
            dependence=replace(sample.dependence, absorbed=min(absorbed, 0.9)),
        )
        correction = None
        if is_within and sample.n_rows:
            sample, correction = demeaned(sample, effects.maker.trials[rows])
        left_out = query.left_out if isinstance(query, SeriesQuery) else ()
        note = f"Too few rows have {labels(left_out)} to adjust for."
        return plan.given((*extra, *context)), replace(
            design,
            data=sample,
            adjusted_for=tuple(words),
            notes=design.notes + (note,) * bool(left_out),
            search_weight=query.search_weight if isinstance(query, SeriesQuery) else 1.0,
            is_textbook=not (effects.terms or extra or self._lags is None),
            within_correction=correction,
        )

    def _spreads(self, query: Query, adjusted: AdjustedSeries, rows: Rows) -> dict[Name, Column]:
        """Columns for the changes in spread of continuous series."""
        frame, typing = self._rows.frame, self._rows.typing
        if "auto" not in self._wanted or typing.is_linear or typing.is_all_states:
            return {}
        found: dict[Name, np.ndarray | None] = {}
        for target in (n for n in series_in(query.target) if not frame.column(n).is_discrete):
            swings = adjusted.swings(target)
            if self._lags is None and (target, -1) in query.condition:
                found[f"the recent spread of {label(target)}"] = swings.recent
            # A source's course counts too, since a weak one does harm only when it is shared.
            for name, step in {target: 0, **dict(reversed(as_nodes(query.source)))}.items():
                key = f"the changing spread of {label(name)}"
                if not frame.column(name).is_discrete and found.get(key) is None:
                    found[key] = swings.course_of(adjusted.swings(name), -step)
        # Curves in so slow a column could single out any few days, and fit them exactly.
        return {n: Column(own[rows], treatment=LINE) for n, own in found.items() if own is not None}

    def _lags_in_words(self, plan: Plan) -> list[str]:
        held = as_nodes(plan.strata if plan.tested else plan.query.condition)
        words = []
        for name in series_in(held):
            lags = sorted(-step for other, step in held if other == name)
            words.append(f"{label(name)} at lag{'s' * (len(lags) > 1)} {labels(lags)}")
        return words
