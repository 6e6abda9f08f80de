"""Every test of a time course, with one error rate for them all."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from ..errors import InfoFlowError, TooLargeError
from ..estimators.message.screening import Nodes, Test
from ..inference.nulls import permutation_p_value
from ..queries import LEVEL, Options
from ..tasks import run_all
from .message_steps import Evidence, ExactSteps, Steps, Subject
from .rows import ZERO_BITS

# For each signal, what to give with it, smallest first.
Conditions: TypeAlias = Mapping[Nodes, Sequence[Nodes]]

# Scores have single precision, which must not break a tie between the data and a permutation.
_TIE = 1e-4


@dataclass(frozen=True)
class Amount:
    """One estimate, with the p-value that allows for all the others."""

    given: Nodes
    bits: float = math.nan
    raw_bits: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    note: str = ""


@dataclass(frozen=True)
class Cell:
    """A signal at a step: under its first condition, and under the one where it carries most."""

    first: Amount
    best: Amount
    p_value: float
    significant: bool


def search(
    subject: Subject, conditions: Conditions, options: Options
) -> tuple[dict[Nodes, list[Cell]], pd.Index]:
    """For each signal a cell for each step, and the steps' times."""
    tests = [(signal, given) for signal, subsets in conditions.items() for given in subsets]
    steps = subject.steps(tests, options)
    numbers = range(len(steps.times))
    screened = run_all(partial(_screen, steps, tests), numbers, "testing steps", options.n_jobs)
    work = partial(_cells, steps, conditions, np.max([null for _, null in screened], axis=0))
    items = [(step, found) for step, (found, _) in enumerate(screened)]
    rows = run_all(work, items, "estimating steps", options.n_jobs)
    return {signal: [row[signal] for row in rows] for signal in conditions}, steps.times


def _screen(steps: Steps, tests: list[Test], step: int) -> tuple[dict[Test, Evidence], np.ndarray]:
    """Each test's evidence, and the largest statistic under each permutation."""
    sizes = Counter(len(given) for _, given in tests)
    largest, found = np.full(steps.n_draws, ZERO_BITS), {}
    for test, score in steps.scores(step, tests).items() if steps.n_draws else ():
        # Each size of subset gets an equal share of the error rate, however many subsets it has.
        log_weight = ZERO_BITS + math.log(len(tests) / sizes[len(test[1])])
        statistic = log_weight - log_ndtr(_TIE - score.observed)
        found[test] = Evidence(statistic, score.strength, score.is_line)
        largest = np.maximum(largest, log_weight - log_ndtr(-score.null))
    return found, largest


def _cells(
    steps: Steps,
    conditions: Conditions,
    largest: np.ndarray,
    item: tuple[int, Mapping[Test, Evidence]],
) -> dict[Nodes, Cell]:
    step, tested = item

    def amount(signal: Nodes, given: Nodes) -> Amount:
        evidence = tested.get((signal, given), Evidence())
        try:
            found = steps.estimate(step, (signal, given), evidence, largest)
        except TooLargeError:
            raise
        except InfoFlowError as error:
            return Amount(given, note=str(error))
        low, high = found.interval or (math.nan, math.nan)
        p_value = found.p_value or math.nan
        return Amount(given, found.bits, found.raw_bits, low, high, p_value, "; ".join(found.notes))

    cells = {}
    for signal, subsets in conditions.items():
        first = best = amount(signal, subsets[0])
        found = {given: tested[signal, given] for given in subsets if (signal, given) in tested}
        others = {g: permutation_p_value(found[g].statistic, largest) for g in found}
        others.pop(subsets[0], None)
        floor = found[first.given].strength if first.p_value < LEVEL else -math.inf
        tried = [g for g, p in others.items() if p < LEVEL and found[g].strength > floor]
        tried.sort(key=lambda given: (len(given), -found[given].strength))
        for _, same_size in groupby(tried if steps.n_draws else subsets[1:], len):
            # A fit costs far more than a test, so only the strongest of each size gets one.
            shortlist = [*same_size][: 1 if steps.n_draws else None]
            amounts = [amount(signal, given) for given in shortlist]
            other = max(amounts, key=lambda rival: np.nan_to_num(rival.bits, nan=-1.0))
            # A larger subset has to be clearly better, since the best of many is too high.
            if (other.low if best.p_value < LEVEL else other.bits) > best.bits + ZERO_BITS:
                best = other
        p = float(np.fmin.reduce([first.p_value, *others.values()]))
        is_exact = isinstance(steps, ExactSteps)
        cells[signal] = Cell(first, best, p, best.bits > ZERO_BITS if is_exact else p < LEVEL)
    return cells
