"""Trials lined up in time, which give a design for each step with a row for each trial."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InfoFlowError
from ..graphs.formula import Probability
from ..graphs.lagged import Node
from ..limits import require_memory
from ..queries import Query
from ..variables import Group, Name, label, labels
from .alignment import aligned_steps
from .design import Design
from .plan import Plan
from .sample import Column, Dependence, Sample
from .timeline import Timeline
from .trial_drift import Held, amounts, drifts, hold_drift

# With fewer, a balanced binary message has too few orders for a test over several steps.
FEWEST_TRIALS = 10
# If drift leaves the evidence of fewer trials than this, chance alone gives over 0.14 bits.
_FEWEST_LEFT = 5


class Trials:
    """The message and the signals of `columns`, each with shape (steps, trials).

    If the signals `may_drift`, a clear drift is held fixed. If the message `is_in_blocks`, even a
    drift too faint to see would pass for it, so one is always allowed for.
    """

    def __init__(
        self,
        timeline: Timeline,
        columns: Mapping[Name, Column],
        message: Group,
        time_effects: Sequence[str | float],
    ) -> None:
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
        self._history, self.columns = timeline.history, columns
        self.message = {name: _per_trial(name, columns[name], timeline) for name in message}
        self._known = ~np.any(
            [c.missing for c in self.message.values() if c.missing is not None], 0
        )
        self.may_drift = not {"auto", "trend"}.isdisjoint(time_effects)
        self.is_in_blocks = bool(
            self.may_drift
            and self._known.any()
            and drifts(amounts(self.messages(self._known))).any()
        )

    def _seen(self, rows: np.ndarray, node: Node) -> np.ndarray:
        missing, lag = self.columns[node[0]].missing, node[1]
        seen = self._known & (rows >= 0) & (self._history[rows] >= -lag)
        return seen if missing is None else seen & ~missing[np.maximum(rows + lag, 0)]

    def usable(self, step: int, nodes: Sequence[Node]) -> np.ndarray:
        """Marks the trials that have the message and all the nodes at a step."""
        return np.all([self._seen(self._rows[step], node) for node in nodes], axis=0)

    def column(self, step: int, node: Node, usable: np.ndarray) -> Column:
        found = self.columns[node[0]].take(self._rows[step, usable] + node[1])
        return replace(found, missing=None)

    def messages(self, usable: np.ndarray) -> list[Column]:
        return [replace(column.take(usable), missing=None) for column in self.message.values()]

    def require_evidence(self, held: Held, n_trials: int, signal: Sequence[Name]) -> None:
        if self.is_in_blocks and held.share * n_trials < _FEWEST_LEFT:
            raise InfoFlowError(
                f"{labels(self.message)} changes about as slowly as {labels(signal)} may "
                "drift over the trials, so its effect cannot be told from time's. Interleave the "
                "trials, or give time_effects=None if nothing drifts"
            )

    def design(
        self, step: int, signal: Sequence[Node], given: Sequence[Node]
    ) -> tuple[Plan, Design] | None:
        """The plan and the rows of a step, or None if the message or the signal is constant."""
        usable = self.usable(step, [*signal, *given])
        if (n := usable.sum()) < FEWEST_TRIALS:
            raise InfoFlowError(
                f"{n} trials have the values at this step; {FEWEST_TRIALS} are needed"
            )
        groups: list[dict[Name, Column]] = [
            dict(zip(self.message, self.messages(usable), strict=True)),
            {node: self.column(step, node, usable) for node in signal},
            {node: self.column(step, node, usable) for node in given},
        ]
        message, signals, known = (
            {name: c for name, c in group.items() if np.ptp(c.values)} for group in groups
        )
        if not message or not signals:
            return None
        others = [*message.values()], [*known.values()], self.is_in_blocks
        held = {
            name: found
            for name, column in signals.items()
            if self.may_drift and (found := hold_drift(column, *others))
        }
        for own in held.values():
            self.require_evidence(own, n, [*dict(signal)])
        signals |= {name: own.signal for name, own in held.items()}
        courses = [column for own in held.values() for column in own.drifts]
        beside: dict[Name, Column] = {f"drift {k}": c for k, c in enumerate(courses, 1)}
        absorbed = max((own.absorbed for own in held.values()), default=0.0)
        sample = Sample(
            message | signals | known | beside, dependence=Dependence(absorbed=absorbed)
        )

        # The message causes the signal, so only that direction needs fitting.
        plan = Plan.observational(Query((*message,), (*signals,), (*known, *beside)))
        if beside:
            # Blocks follow the drift by chance, which must not count as knowing the message.
            plan = replace(plan, source=Probability((*message,), (*known,)), tested=None)
        notes = ("drift over the trials is held fixed",) * bool(held)
        # No step needs the neighbour estimate that a textbook design of measurements also gets.
        is_table = all(column.is_discrete for column in sample.columns.values())
        return plan, Design(sample, notes=notes, is_textbook=is_table)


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
