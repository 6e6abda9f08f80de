"""Trials lined up in time, which give a design for each step with a row for each trial."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InfoFlowError
from ..graphs.lagged import Node
from ..limits import require_memory
from ..variables import Group, Name, label, labels
from .alignment import aligned_steps
from .design import Design
from .sample import Column, Sample
from .timeline import Timeline
from .trial_drift import Drift, MessageOrder

# With fewer, a balanced binary message has too few orders for a test over several steps.
FEWEST_TRIALS = 10


class Trials:
    """The message and the signals of `columns`, each with shape (steps, trials)."""

    def __init__(self, timeline: Timeline, columns: Mapping[Name, Column], message: Group) -> None:
        self.n_trials = len(timeline.trial_starts)
        if self.n_trials < FEWEST_TRIALS:
            raise InfoFlowError(
                f"information about a message is measured across at least {FEWEST_TRIALS} trials, "
                f"and there {'is 1' if self.n_trials == 1 else f'are {self.n_trials}'}. Name the "
                "column of trials, as in TimeSeries(data, trial=...)."
            )
        steps, self.times = aligned_steps(timeline)
        require_memory(self.n_trials * len(self.times), "lining up the trials", "Share time stamps")
        self._rows = np.full((len(self.times), self.n_trials), -1)
        self._rows[steps, timeline.trial_numbers()] = np.arange(timeline.n_rows)
        self._history, self._columns = timeline.history, columns
        self.message = {name: _per_trial(name, columns[name], timeline) for name in message}
        self._known = ~np.any(
            [c.missing for c in self.message.values() if c.missing is not None], 0
        )
        self._order = MessageOrder(list(self.message.values()), self._known)
        self._drifts: dict[Name, Drift] = {}

    def hold_drift(self, signals: Group) -> None:
        """Look for drift over the trials in these signals, and hold it fixed from now on."""
        for name in signals:
            seen = self._seen(self._rows, (name, 0))
            column = self._columns[name].take(self._rows)
            if seen.any() and (drift := self._order.drift_of(column, seen)):
                self._drifts[name] = drift

    def _seen(self, rows: np.ndarray, node: Node) -> np.ndarray:
        missing, lag = self._columns[node[0]].missing, node[1]
        seen = self._known & (rows >= 0) & (self._history[rows] >= -lag)
        return seen if missing is None else seen & ~missing[np.maximum(rows + lag, 0)]

    def usable(self, step: int, nodes: Sequence[Node]) -> np.ndarray:
        """Marks the trials that have the message and all the nodes at a step."""
        return np.all([self._seen(self._rows[step], node) for node in nodes], axis=0)

    def column(self, step: int, node: Node, usable: np.ndarray) -> Column:
        found = self._columns[node[0]].take(self._rows[step, usable] + node[1])
        return replace(found, missing=None)

    def messages(self, usable: np.ndarray) -> list[Column]:
        return [replace(column.take(usable), missing=None) for column in self.message.values()]

    def drift(self, step: int, node: Node, usable: np.ndarray) -> np.ndarray | None:
        """If a node drifts, its `Drift.parts` at a step."""
        drift = self._drifts.get(node[0])
        return None if drift is None else drift.parts[:, :, step + node[1]][..., usable]

    def spans(self, signal: Sequence[Node]) -> tuple[float, ...]:
        """The spans over which the message's own course has to be held fixed with a signal's."""
        spans = {self._drifts[name].span for name, _ in signal if name in self._drifts}
        return tuple(sorted(spans)) if spans and self._order.is_serial else ()

    def message_course(self, spans: Sequence[float], usable: np.ndarray) -> list[Column]:
        return [Column(row[usable]) for span in spans for row in self._order.course(span)]

    def objection(self, signal: Sequence[Node], usable: np.ndarray) -> str:
        """Why a step has no answer, if it has none."""
        if usable.sum() < FEWEST_TRIALS:
            return f"{usable.sum()} trials have the values at this step; {FEWEST_TRIALS} are needed"
        if self.spans(signal) and self._order.is_trend:
            return (
                f"{labels(dict(signal))} drifts over the trials and {labels(self.message)} changes "
                "as slowly, so its effect cannot be told from time's. Interleave the trials, or "
                "give time_effects=None to take the drift as its effect"
            )
        return ""

    def design(
        self, step: int, signal: Sequence[Node], given: Sequence[Node]
    ) -> tuple[Design, list[Group]]:
        """A step's rows, and the columns of the message, signal and givens that vary in them."""
        usable = self.usable(step, [*signal, *given])
        if objection := self.objection(signal, usable):
            raise InfoFlowError(objection)
        drifts = [self.drift(step, node, usable) for node in signal]
        terms = [Column(row) for drift in drifts if drift is not None for row in drift[0]]
        terms += self.message_course(self.spans(signal), usable)
        groups: list[dict[Name, Column]] = [
            dict(zip(self.message, self.messages(usable), strict=True)),
            {node: self.column(step, node, usable) for node in signal},
            {node: self.column(step, node, usable) for node in given},
        ]
        groups[2].update({f"drift term {n + 1}": term for n, term in enumerate(terms)})
        groups = [{name: c for name, c in group.items() if np.ptp(c.values)} for group in groups]
        sample = Sample({name: column for group in groups for name, column in group.items()})
        notes = ("drift over the trials is held fixed",) * bool(terms)
        if self._order.is_trend:
            notes += ("the message comes in long blocks, so a faint drift could pass for it",)
        # No step needs the neighbour estimate that a textbook design of measurements also gets.
        is_table = all(column.is_discrete for column in sample.columns.values())
        return Design(sample, notes=notes, is_textbook=is_table), [tuple(group) for group in groups]


def changes_in_trials(column: Column, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's first row with a value (or -1), and the trials of rows that differ from it."""
    seen = np.arange(timeline.n_rows)[slice(None) if column.missing is None else ~column.missing]
    trials, first = timeline.trial_numbers()[seen], np.full(len(timeline.trial_starts), -1)
    numbers, at = np.unique(trials, return_index=True)
    first[numbers] = seen[at]
    return first, trials[column.values[seen] != column.values[first[trials]]]


def _per_trial(name: Name, column: Column, timeline: Timeline) -> Column:
    first, changing = changes_in_trials(column, timeline)
    if len(changing):
        raise InfoFlowError(
            f"the message {label(name)} varies within trial {timeline.trials[changing[0]]}; it "
            "must have one value a trial"
        )
    if len(np.unique(column.values[first[first >= 0]])) < 2:
        raise InfoFlowError(f"the message {label(name)} is the same in every trial")
    return replace(column.take(first), missing=first < 0)
