"""What every system can be asked."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from ..errors import InfoFlowError
from ..graphs.causal_graph import CausalGraph
from ..graphs.lagged import as_nodes
from ..limits import require_whole
from ..queries import Among, Estimate, Means, Options, Query
from ..variables import (
    Group,
    Name,
    Names,
    as_group,
    is_timed,
    labels,
    require_known,
    untimed,
    without,
)
from .cpds import Cpd

# Each lag is a column of every regression, and more than this would take minutes.
MAX_LAGS = 1_000
ASSUMED_ZERO = "no flow, which the graph assumes"


def split_condition(condition: Names) -> tuple[Group, dict[Name, Hashable]]:
    """The names in a `do` or `given` argument, and the states that a mapping fixes.

    The state `...` leaves a name to be averaged over.
    """
    states = condition.items() if isinstance(condition, Mapping) else ()
    return as_group(condition), {name: state for name, state in states if state is not ...}


def zero_by_graph(separated: str) -> str:
    return f"Zero by the graph alone: the target is {separated} from the source."


def assumed_zero(note: str, is_tested: bool) -> Estimate:
    """The answer where the graph leaves no route for a flow."""
    zero = Estimate(bits=0.0, raw_bits=0.0, share=0.0, estimator="graph", notes=(note,))
    tested = replace(zero, interval=(0.0, 0.0), p_value=1.0, null_hypothesis=ASSUMED_ZERO)
    return tested if is_tested else zero


class System(ABC):
    """A model or a data set that can answer queries."""

    graph: CausalGraph
    has_subgroups = False

    @property
    @abstractmethod
    def variables(self) -> Group:
        """The names that a table of all pairs ranges over."""

    @property
    def measured_graph(self) -> CausalGraph:
        """The graph over the nodes that can be asked about."""
        return self.graph

    def require_variables(self, names: Group) -> None:
        """Raise unless a query can name these."""
        self.graph.require_nodes(names)

    def query(self, source: Names, target: Names, condition: Names, *, causal: bool) -> Query:
        """Turn a user's arguments into a query."""
        source, target, condition = map(self.listed, (source, target, condition))
        names, fixed = split_condition(condition)
        return Query(as_group(source), as_group(target), names, causal, fixed)

    def causal_query(self, source: Names, target: Names, do: Names, among: Among) -> Query:
        """The same for a flow or an effect in part of the population."""
        query = self.query(source, target, do, causal=True)
        if among is None:
            return query
        if not isinstance(among, Mapping) and among not in ("overlap", "treated"):
            raise InfoFlowError(
                f'among must be "overlap", "treated" or a dict of states, not {among!r}'
            )
        if not self.has_subgroups:
            raise InfoFlowError("among picks rows, so it needs Observations")
        return replace(query, among=among)

    def holding(self, given: Names) -> tuple[Self, Names]:
        """The system with responses to per-trial variables held fixed, and the rest of `given`."""
        return self, given

    def listed(self, names: Names) -> Names:
        """A tuple of this system's variables as a list; any other argument as it is."""
        if not isinstance(names, tuple) or not names:
            return names
        return list(as_group(names, self.variables))

    @abstractmethod
    def information(self, query: Query, options: Options) -> Estimate:
        """Answer a query, or raise an `InfoFlowError` that says why there is no answer."""

    @abstractmethod
    def effect(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> Cpd:
        """p(outcomes | do) as a pgmpy CPD; the members of `do` in `fixed` are at one state."""

    @abstractmethod
    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        """The target's mean, or the risk of one `state`, under each value of one source."""

    @abstractmethod
    def causal_strength(self, source: Name, target: Name, options: Options) -> float:
        """The divergence, in bits, from feeding one edge an independent copy of its source."""

    def all_pairs(self, measure: str, conditional: bool, options: Options) -> np.ndarray | None:
        """Bits from each of `variables` (rows) to each other, if the pairs can share their work.

        None sends the caller to one query a pair, as does NaN for a single pair. Only answers
        with no interval or test can be given here.
        """
        return None


class TimedSystem(System):
    """A system whose nodes are `(series, step)`, with the present at step 0 and lags below it."""

    lags: int

    def listed(self, names: Names) -> Names:
        if isinstance(names, tuple) and all(map(is_timed, names)):
            return list(names)
        return names if is_timed(names) else super().listed(names)

    def query(self, source: Names, target: Names, condition: Names, *, causal: bool) -> Query:
        """Bare names stand for their series' past or present; a flow imposes the target's past."""
        query = self._query(source, target, condition, causal, self.lags)
        if not causal:
            return query
        present = tuple((name, 0) for name in self._bare(target))
        held = without(self._bare(target) + self._bare(condition), ())
        return self.settled(_with_history(query, present, self.lags), self._bare(source), held)

    def settled(self, query: Query, source: Group = (), held: Group = ()) -> Query:
        """A flow or a transfer entropy with the lags chosen, if the system chooses lags.

        The lags are open for the series `source` in its source and `held` in its condition.
        """
        return query

    def _bare(self, names: Names) -> Group:
        return tuple(name for name in as_group(self.listed(names)) if name in self.variables)

    def transfer_query(
        self,
        source: Names,
        target: Names,
        given: Names,
        *,
        source_history: int | None = None,
        target_history: int | None = None,
        delay: int = 1,
    ) -> Query:
        """The conditional mutual information that a transfer entropy is."""
        settings = {"source_history": (source_history, 1), "target_history": (target_history, 0)}
        for name, (value, least) in (settings | {"delay": (delay, 1)}).items():
            if value is not None:
                require_whole(name, value, least, MAX_LAGS)
        length = self.lags if source_history is None else source_history
        query = self._query(source, target, given, False, length, delay)
        own = self.lags if target_history is None else target_history
        held = self._bare(given)
        if target_history is None:
            held = without([name for name, _ in as_nodes(query.target)] + [*held], ())
        open_source = self._bare(source) if source_history is None else ()
        return self.settled(_with_history(query, query.target, own), open_source, held)

    def past(self, names: Group, length: int, delay: int = 1) -> Group:
        """The nodes of `names`, with each bare name as its last `length` values."""
        nodes: list[Name] = []
        for name in names:
            if name in self.variables:
                nodes += [(name, -lag) for lag in range(delay, delay + length)]
            else:
                require_known([untimed(name)], self.variables, "a series")
                nodes.append(name)
        return without(nodes, ())

    def _query(
        self,
        source: Names,
        target: Names,
        condition: Names,
        causal: bool,
        source_length: int,
        delay: int = 1,
    ) -> Query:
        source, target, condition = map(self.listed, (source, target, condition))
        names, states = split_condition(condition)
        fixed = {node: states[name] for name in states for node in self.past((name,), self.lags)}
        return Query(
            self.past(as_group(source), source_length, delay),
            self.past(as_group(target), 1, delay=0),
            self.past(names, self.lags),
            causal,
            fixed,
        )


def _with_history(query: Query, targets: Group, length: int) -> Query:
    """The query with the last `length` values before each of `targets` in its condition."""
    lags = range(1, length + 1)
    history = [(name, step - lag) for name, step in as_nodes(targets) for lag in lags]
    if set(query.source) <= set(history):
        raise InfoFlowError(
            f"the source {labels(query.source)} is the target's own past, which is held fixed. "
            "To measure a series' memory, name the steps, as in ('X', -1) to ('X', 0)."
        )
    condition = without([*history, *query.condition], query.source + query.target)
    return Query(query.source, query.target, condition, query.causal, query.fixed)
