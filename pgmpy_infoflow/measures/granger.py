"""Granger causality, for one pair of series or for all."""

from __future__ import annotations

from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..estimators.granger.recording import SeriesModel
from ..queries import Options, Seed
from ..systems.series import TimeSeries
from ..tasks import run_all
from ..uncertainty.noncentral import log_ratio_interval
from ..variables import Group, Name, Names, without
from .granger_fits import fit_granger, lagged_series, require_series
from .granger_result import BITS_PER_INFLUENCE, GrangerResult

# Three or four figures for a pair, and its note.
Answer = tuple[tuple[float, ...], str]


def granger(
    series: TimeSeries,
    source: Names,
    target: Names,
    *,
    given: Names = (),
    pooled: bool = False,
    plain: bool = False,
    n_resamples: int | None = None,
    rng: Seed = 0,
) -> GrangerResult:
    """How much the source's past improves a linear prediction of the target, in bits.

    Parameters
    ----------
    series
        A `TimeSeries`, whose `lags` is the order of the model.
    source, target, given
        A series or a list of them. The pasts of `target` and `given` are in both predictions.
    pooled
        With trials: fit one model to them all, and not one to each. For many short trials.
    plain
        Take the p-value from the textbook F test even where it does not hold its level: for
        series that wander, too few lags, errors far from Gaussian, or short pooled trials.
    n_resamples, rng
        The permutations of the trials, and their seed. 0 skips the bias correction, the interval
        and the permutations.
    """
    options = Options(n_resamples, rng)
    query = require_series(series, "Granger causality").transfer_query(source, target, given)
    return fit_granger(series, query, options, pooled, plain)


def granger_pairs(series: TimeSeries, conditional: bool, options: Options) -> pd.DataFrame:
    """A row for each ordered pair, as `granger` gives it, given all the rest if `conditional`."""
    names = require_series(series, "Granger causality").variables
    pairs = list(permutations(names, 2))
    if len(series.timeline.trial_starts) > 1:
        seed = options.rng if isinstance(options.rng, int) else options.generator().integers(2**63)
        work = partial(_over_trials, series, conditional, options.n_resamples, seed)
        answers = run_all(work, pairs, "Granger causality", options.n_jobs)
        bits, low, high, p_value = np.reshape([figures for figures, _ in answers], (-1, 4)).T
    else:
        groups = [names] if conditional else list(combinations(names, 2))
        fits = run_all(partial(_one_fit, series), groups, "Granger causality", options.n_jobs)
        by_pair = {pair: answer for fit in fits for pair, answer in fit.items()}
        answers = [by_pair[pair] for pair in pairs]
        raw, bias, p_value = np.reshape([figures for figures, _ in answers], (-1, 3)).T
        estimates = (raw, raw * np.nan, raw * np.nan)
        if options.n_resamples != 0:
            estimates = log_ratio_interval(raw, bias, p_value, series.lags)
        bits, low, high = np.array(estimates) * BITS_PER_INFLUENCE
    return pd.DataFrame(
        {
            "source": [source for source, _ in pairs],
            "target": [target for _, target in pairs],
            "bits": bits,
            "low": low,
            "high": high,
            "p_value": p_value,
            "note": [note for _, note in answers],
        }
    )


def _one_fit(series: TimeSeries, names: Group) -> dict[Any, Answer]:
    """The influence, its bias and its p-value for each pair in one autoregression."""
    numbers = list(range(len(names)))
    pasts = [[(number, lag) for lag in range(1, series.lags + 1)] for number in numbers]
    try:
        model = SeriesModel(lagged_series(series, names), sum(pasts, []), numbers, pasts)
    except InfoFlowError as error:
        return dict.fromkeys(permutations(names, 2), ((np.nan,) * 3, str(error)))
    answers: dict[Any, Answer] = {}
    for number, target in enumerate(names):
        try:
            tests = model.tests([number])
            figures = np.transpose([tests.plain.influence, tests.bias, tests.p_value]).tolist()
            note = "; ".join(tests.notes)
        except InfoFlowError as error:
            figures, note = [(np.nan,) * 3] * len(names), str(error)
        answers |= {(name, target): (row, note) for name, row in zip(names, figures, strict=True)}
    return answers


def _over_trials(
    series: TimeSeries,
    conditional: bool,
    n_resamples: int | None,
    seed: Any,
    pair: tuple[Name, Name],
) -> Answer:
    given = list(without(series.variables, pair)) if conditional else []
    try:
        result = granger(series, *pair, given=given, n_resamples=n_resamples, rng=seed)
    except InfoFlowError as error:
        return (np.nan,) * 4, str(error)
    p_value = np.nan if result.p_value is None else result.p_value
    return (result.bits, *(result.interval or (np.nan,) * 2), p_value), "; ".join(result.notes)
