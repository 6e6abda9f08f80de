"""A message and the signals at each step, from recorded trials or from a network."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..distributions.ranks import normal_scores
from ..design.sample import Column, Sample
from ..errors import InfoFlowError
from ..design.alignment import aligned_steps
from ..estimators.choice import LINEAR
from ..estimators.message.across_trials import step_estimate
from ..estimators.message.features import Variable
from ..estimators.message.scores import Score, scores
from ..limits import require_memory
from ..queries import Estimate, Options, Query
from ..systems.conversion import as_system
from ..systems.network import Network
from ..systems.series import TimeSeries
from ..uncertainty.resampling import resample_count
from ..variables import Group, Name, Names, as_group, is_timed, label, labels, require_known

FEWEST_TRIALS = 10

# Signals and the variables given with them, each as (name, lag) with a lag of 0 or less.
Test: TypeAlias = tuple[Group, Group]


class Unanswered(InfoFlowError):
    """One step has no answer, which leaves the other steps theirs."""


class RecordedSteps:
    """Trials of a `TimeSeries`, lined up in time."""

    is_exact = False

    def __init__(self, series: TimeSeries, message: Group, options: Options) -> None:
        timeline = self.timeline = series.timeline
        n_trials = len(timeline.trial_starts)
        if n_trials < FEWEST_TRIALS:
            raise InfoFlowError(
                f"information about a message is measured across at least {FEWEST_TRIALS} trials, "
                f"and there {'is 1' if n_trials == 1 else f'are {n_trials}'}. Name the column of "
                "trials, as in TimeSeries(data, trial=...)."
            )
        steps, self.times = aligned_steps(timeline)
        require_memory(n_trials * len(self.times), "lining up the trials", "Use shared time stamps")
        self._trials = timeline.trial_numbers()
        self._rows = np.full((len(self.times), n_trials), -1)
        self._rows[steps, self._trials] = np.arange(timeline.n_rows)
        lengths = np.diff(timeline.starts, append=timeline.n_rows)
        self._run_start = np.repeat(timeline.starts, lengths)
        self.names, self.estimator, self._types = series.variables, series.estimator, series.typing
        self._series, self._columns = series, dict[Name, Column]()
        self.message = {name: self._per_trial(name) for name in message}
        self._known = np.ones(n_trials, dtype=bool)
        for column in self.message.values():
            self._known &= True if column.missing is None else ~column.missing
        self.n_draws = resample_count(options, n_trials)
        require_memory(3 * self.n_draws * n_trials, "the permutations", "Lower n_resamples")
        self._options, self._seed = options, int(options.generator().integers(2**62))

    def __getstate__(self) -> dict[str, Any]:
        """Workers get the columns that were read, and not the whole table."""
        return vars(self) | {"_series": None}

    def read(self, name: Name) -> Column:
        if name not in self._columns:
            self._columns[name] = self._series.column(name)
        return self._columns[name]

    def _first_rows(self, name: Name) -> tuple[np.ndarray, np.ndarray]:
        """Each trial's first row with a value (or -1), and the rows that differ from theirs."""
        column = self.read(name)
        seen = np.arange(len(column.values))
        seen = seen if column.missing is None else seen[~column.missing]
        first = np.full(self._rows.shape[1], -1)
        trials, at = np.unique(self._trials[seen], return_index=True)
        first[trials] = seen[at]
        return first, seen[column.values[seen] != column.values[first[self._trials[seen]]]]

    def varies(self, name: Name) -> bool:
        return bool(len(self._first_rows(name)[1]))

    def _per_trial(self, name: Name) -> Column:
        first, changes = self._first_rows(name)
        if len(changes):
            raise InfoFlowError(
                f"the message {label(name)} varies within trial "
                f"{self.timeline.trials[self._trials[changes[0]]]}; it must have one value a trial"
            )
        column = replace(self.read(name).take(first), missing=first < 0)
        if len(np.unique(column.values[first >= 0])) < 2:
            raise InfoFlowError(f"the message {label(name)} is the same in every trial")
        return column

    def _usable(self, step: int, nodes: Any) -> np.ndarray:
        rows = self._rows[step]
        usable = self._known & (rows >= 0)
        for name, lag in nodes:
            usable &= rows + lag >= self._run_start[rows]
            if (missing := self.read(name).missing) is not None:
                usable &= ~missing[np.maximum(rows + lag, 0)]
        return usable

    def _column(self, step: int, node: Any, usable: np.ndarray) -> Column:
        if node in self.message:
            return replace(self.message[node].take(np.flatnonzero(usable)), missing=None)
        column = self.read(node[0]).take(self._rows[step, usable] + node[1])
        return replace(column, missing=None)

    def estimate(self, step: int, signal: Group, given: Group) -> Estimate:
        usable = self._usable(step, signal + given)
        if usable.sum() < FEWEST_TRIALS:
            raise Unanswered(
                f"{usable.sum()} trials have {labels(signal + given)} at this step, and "
                f"{FEWEST_TRIALS} are needed"
            )
        columns: dict[Any, Column] = {}
        for node in (*self.message, *signal, *given):
            column = self._column(step, node, usable)
            if (column.values != column.values[0]).any():
                columns[node] = column
        message, signal, given = (
            tuple(node for node in group if node in columns)
            for group in (self.message, signal, given)
        )
        if not message or not signal:
            note = f"the {'signal' if message else 'message'} is constant at this step"
            interval = (0.0, 0.0) if self.n_draws else None
            return Estimate(bits=0.0, raw_bits=0.0, interval=interval, notes=(note,))
        counts = [
            node
            for node, column in columns.items()
            if column.is_discrete
            and not Variable(column, False).is_label
            and (node if node in self.message else node[0]) not in self._types.types
        ]
        # The estimator's own test is not used, so it needs draws only for its interval.
        draws = min(self.n_draws, 999)
        options = Options(draws, np.random.SeedSequence([self._seed, step]))
        query = Query(message, signal, given, causal=False)
        return step_estimate(self.estimator, query, Sample(columns), options, counts)

    def scores(self, step: int, tests: Sequence[Test]) -> dict[Test, Score]:
        """The tests that have enough trials. Every step permutes the trials in the same ways."""
        by_trials: dict[bytes, dict[Group, list[Group]]] = defaultdict(lambda: defaultdict(list))
        for signal, given in tests:
            by_trials[self._usable(step, signal + given).tobytes()][given].append(signal)
        everyone = np.tile(np.arange(self._rows.shape[1]), (self.n_draws, 1))
        orders = np.random.default_rng(self._seed).permuted(everyone, axis=1)
        found: dict[Test, Score] = {}
        for mask, groups in by_trials.items():
            usable = np.frombuffer(mask, dtype=bool)
            if usable.sum() < FEWEST_TRIALS:
                continue
            among = (np.cumsum(usable) - 1)[orders[usable[orders]]].reshape(-1, usable.sum())
            nodes = {n for given, signals in groups.items() for n in sum(signals, given)}
            read = {node: self._variable(step, node, usable) for node in [*self.message, *nodes]}
            for given, signals in groups.items():
                message, known, *sides = (
                    [read[node] for node in group] for group in (self.message, given, *signals)
                )
                answers = scores(message, sides, known, among)
                found |= {(s, given): score for s, score in zip(signals, answers, strict=True)}
        return found

    def _variable(self, step: int, node: Name, usable: np.ndarray) -> Variable:
        column = self._column(step, node, usable)
        if self.estimator == "copula":
            column = normal_scores(Sample({node: column})).columns[node]
        return Variable(column, linear=self.estimator in LINEAR)


class ExactSteps:
    """A network in which the signals are nodes `(name, step)`."""

    is_exact, n_draws = True, 0

    def __init__(self, system: Network, message: Group) -> None:
        require_known(message, system.variables, "a node of the model")
        timed: Any = [node for node in system.variables if is_timed(node) and node not in message]
        if not timed:
            raise InfoFlowError("the model has no signals, which are nodes such as ('bob', 3)")
        self.system, self.message, self._nodes = system, message, set(timed)
        self.names = tuple(dict.fromkeys(name for name, _ in timed))
        self.times = pd.Index(sorted({step for _, step in timed}), name="time")

    def read(self, name: Name) -> None:
        require_known([name], self.names, "a signal of the model")

    def varies(self, name: Name) -> bool:
        return True

    def estimate(self, step: int, signal: Any, given: Any) -> Estimate:
        signal, given = (
            tuple((name, int(self.times[step]) + lag) for name, lag in group)
            for group in (signal, given)
        )
        if absent := [node for node in signal + given if node not in self._nodes]:
            raise Unanswered(f"the model has no {labels(absent)}")
        return self.system.information(Query(self.message, signal, given, causal=False), Options())

    def scores(self, step: int, tests: Sequence[Test]) -> dict[Test, Score]:
        return {}


Steps: TypeAlias = RecordedSteps | ExactSteps


def steps_of(series: Any, message: Names, options: Options) -> Steps:
    names = as_group(message)
    if not names:
        raise InfoFlowError("the message must name at least one variable")
    if isinstance(series, TimeSeries):
        return RecordedSteps(series, names, options)
    if not isinstance(system := as_system(series), Network):
        raise InfoFlowError(
            "information about a message needs trials or a model of them: give "
            "TimeSeries(data, trial=...), or a network with nodes such as ('bob', 3)"
        )
    return ExactSteps(system, names)


def nodes_of(steps: Steps, names: Names) -> Group:
    """Each name as (name, lag). A bare name stands for the step itself."""
    group: Any = as_group(names)
    nodes = [n if is_timed(n) and n not in steps.names else (n, 0) for n in group]
    for name, lag in nodes:
        steps.read(name)
        if name in steps.message:
            raise InfoFlowError(f"{label(name)} is the message, so it cannot be a signal or given")
        if lag > 0:
            raise InfoFlowError(f"a lag is 0 or negative, as in ({name!r}, -1), not {lag}")
    return tuple(dict.fromkeys(nodes))
