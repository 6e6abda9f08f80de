"""Two signals and a message on one grid of steps and trials, for comparing steps with steps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..errors import InfoFlowError
from ..variables import Name, label, labels
from .columns import FEW_VALUES
from .gappy import rank_scores
from .sample import Column
from .trial_drift import amounts, hold_drift, indicators, orthonormal, standardised
from .trials import FEWEST_TRIALS, Trials

# A value of the message is a class of its own if it has about this many trials.
_TRIALS_A_CLASS = 5
# Trials with neighbouring amounts of a message are exchanged in groups of about this many.
_NEIGHBOURS = 10


@dataclass(frozen=True)
class TrialGrid:
    """The steps that most trials have, and the trials that have all of those.

    Attributes
    ----------
    recorded, signals
        Of shape (2, steps, trials): as they are; and standardised, less any drift over the trials.
    seen
        Marks the steps that are kept. The signals are zero at the others.
    kept_share
        For each signal and step, the share of the evidence on the message that its drift leaves.
    basis
        Orthonormal rows for the message: indicators if it `has_classes`, and otherwise amounts.
    strata
        For each trial, the number of its class or of its group of neighbouring amounts.
    """

    recorded: np.ndarray
    signals: np.ndarray
    seen: np.ndarray
    kept_share: np.ndarray
    basis: np.ndarray
    strata: np.ndarray
    has_classes: bool
    has_drift: bool

    @classmethod
    def of(cls, trials: Trials, names: tuple[Name, Name], are_ranked: bool) -> TrialGrid:
        steps = range(len(trials.times))
        complete = np.array([trials.usable(step, [(name, 0) for name in names]) for step in steps])
        seen = complete.sum(axis=1) >= max(complete.sum(axis=1).max() / 2, 1)
        usable = complete[seen].all(axis=0)
        if (n := int(usable.sum())) < FEWEST_TRIALS or seen.sum() < 2:
            raise InfoFlowError(
                f"transfer needs {FEWEST_TRIALS} trials with {labels(names)} at two or more "
                f"steps, and {n * (seen.sum() > 1)} have them at all the usual steps"
            )
        message = trials.messages(usable)
        recorded, steady, shares = *np.zeros((2, 2, len(steps), n)), np.ones((2, len(steps)))
        drifts = {}
        for side, step in np.argwhere([seen, seen]):
            column = trials.column(step, (names[side], 0), usable)
            recorded[side, step] = steady[side, step] = column.numbers
            if held := trials.may_drift and hold_drift(column, message, [], trials.is_in_blocks):
                trials.require_evidence(held, n, [names[side]])
                steady[side, step], shares[side, step] = held.signal.numbers, 1 - held.absorbed
                drifts[side, step] = held.drifts
        signals = np.array([*map(rank_scores, steady)]) if are_ranked else steady
        # Counts are ranked first, or else the drift would decide the order of their ties.
        for at, courses in drifts.items():
            if courses:
                signals[at] -= (rows := orthonormal(amounts(courses))) @ signals[at] @ rows
        basis, strata, has_classes = _coded(
            dict(zip(trials.message, message, strict=True)), are_ranked
        )
        signals = standardised(signals)
        return cls(recorded, signals, seen, shares, basis, strata, has_classes, bool(drifts))


def _coded(message: dict[Name, Column], are_ranked: bool) -> tuple[np.ndarray, np.ndarray, bool]:
    rows, groups, has_classes = [], [], True
    for name, column in message.items():
        codes, n = np.unique(column.values, return_inverse=True)[1], len(column.values)
        count = codes.max() + 1
        if count <= max(min(FEW_VALUES, n / _TRIALS_A_CLASS), 2) or not column.is_numeric:
            if 2 * count > n:
                raise InfoFlowError(f"{label(name)} has {count} labels in only {n} trials")
            rows.append(indicators(codes, count))
            groups.append(codes)
            continue
        scores, has_classes = rank_scores(column.numbers[None]), False
        rows.append(scores if are_ranked else column.numbers[None])
        groups.append((ndtr(scores[0]) * (n / _NEIGHBOURS) ** (1 / len(message))).astype(int))
    strata = np.unique(groups, axis=1, return_inverse=True)[1].ravel()
    if not strata.any() and has_classes:
        raise InfoFlowError(f"{labels(message)} is the same in all the complete trials")
    coded = indicators(strata, len(strata)) if has_classes else np.vstack(rows)
    return orthonormal(standardised(coded)), strata, has_classes
