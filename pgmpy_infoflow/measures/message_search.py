"""Every test of a time course, with one error rate for them all."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
from scipy.special import log_ndtr

from ..errors import InfoFlowError, TooLargeError
from ..queries import Estimate
from ..tasks import run_all
from ..uncertainty.inference import LEVEL, p_value
from ..variables import Group
from .message_steps import Steps, Test

# Of the significant subsets of one size, only the strongest few are worth an estimate.
_SHORTLIST = 2
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Amount:
    """One estimate, with the p-value that allows for all the others."""

    given: Group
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
    steps: Steps, conditions: Mapping[Group, Sequence[Group]], n_jobs: int | None
) -> dict[Group, list[Cell]]:
    """For each signal, a cell for each step. `conditions` lists what to give, smallest first."""
    tests = [(signal, given) for signal, subsets in conditions.items() for given in subsets]
    numbers = range(len(steps.times))
    tested: list[dict[Test, tuple[float, float]]] = [{} for _ in numbers]
    if steps.n_draws:
        screened = run_all(partial(_screen, steps, tests), numbers, "testing steps", n_jobs)
        # Westfall and Young: the null of the largest statistic bounds the chance of any error.
        null = np.max([largest for _, largest in screened], axis=0)
        tested = [
            {test: (p_value(seen, null), strength) for test, (seen, strength) in found.items()}
            for found, _ in screened
        ]
    work = partial(_cells, steps, conditions)
    rows = run_all(work, list(enumerate(tested)), "estimating steps", n_jobs)
    return {signal: [row[signal] for row in rows] for signal in conditions}


def _screen(
    steps: Steps, tests: list[Test], step: int
) -> tuple[dict[Test, tuple[float, float]], np.ndarray]:
    """Each test's statistic and strength, and the largest statistic under each permutation."""
    # Each size of subset gets an equal share of the error rate, however many subsets it has.
    sizes = Counter(len(given) for _, given in tests)
    largest, found = np.full(steps.n_draws, -np.inf), {}
    for test, score in steps.scores(step, tests).items():
        price = math.log(sizes[len(test[1])])
        # Rounding keeps ties between the data and a permutation from being broken by precision.
        found[test] = -log_ndtr(-score.observed + 1e-4) - price, score.strength
        largest = np.maximum(largest, -log_ndtr(-score.null) - price)
    return found, largest


def _cells(
    steps: Steps,
    conditions: Mapping[Group, Sequence[Group]],
    item: tuple[int, Mapping[Test, tuple[float, float]]],
) -> dict[Group, Cell]:
    step, tested = item
    cells = {}
    for signal, subsets in conditions.items():
        found = {given: tested[signal, given] for given in subsets if (signal, given) in tested}
        p_values = defaultdict(lambda: math.nan, {given: p for given, (p, _) in found.items()})
        first = best = _amount(steps, step, signal, subsets[0], p_values[subsets[0]])
        tried = _shortlist(subsets, found) if steps.n_draws else subsets[1:]
        for _, same_size in groupby(tried, len):
            amounts = [_amount(steps, step, signal, given, p_values[given]) for given in same_size]
            other = max(amounts, key=lambda amount: np.nan_to_num(amount.bits, nan=-1.0))
            # A larger subset has to be clearly better, since the best of many is too high.
            sure = best.p_value <= LEVEL and not math.isnan(other.low)
            if (other.low if sure else other.bits) > best.bits + _ROUNDING:
                best = other
        p = min((p for p, _ in found.values()), default=math.nan)
        significant = best.bits > _ROUNDING if steps.is_exact else p <= LEVEL
        cells[signal] = Cell(first, best, p, significant)
    return cells


def _shortlist(subsets: Sequence[Group], found: Mapping[Group, tuple[float, float]]) -> list[Group]:
    p_first, floor = found.get(subsets[0], (1.0, 0.0))
    by_size = defaultdict(list)
    for given in sorted(found, key=lambda given: -found[given][1]):
        p, strength = found[given]
        if given != subsets[0] and p <= LEVEL and (strength > floor or p_first > LEVEL):
            by_size[len(given)].append(given)
    return [given for size in sorted(by_size) for given in by_size[size][:_SHORTLIST]]


def _amount(steps: Steps, step: int, signal: Group, given: Group, p: float) -> Amount:
    try:
        found: Estimate = steps.estimate(step, signal, given)
    except TooLargeError:
        raise
    except InfoFlowError as error:
        return Amount(given, note=str(error))
    low, high = found.interval or (math.nan, math.nan)
    if found.bits == math.inf and steps.n_draws:
        low = high = math.inf
    low = 0.0 if p > LEVEL else low
    return Amount(given, found.bits, found.raw_bits, low, high, p, "; ".join(found.notes))
