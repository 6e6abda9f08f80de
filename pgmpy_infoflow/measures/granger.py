"""Granger causality: the linear fit of the design of a transfer entropy."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from ..design.conditions import is_per_trial
from ..design.design import Design
from ..design.evoked import has_response
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..estimators.linear import estimator as linear
from ..graphs.lagged import as_nodes, series_in
from ..inference.estimate import estimate
from ..inference.granger.textbook import BITS_PER_INFLUENCE, Autoregression
from ..inference.granger.trials import FEWEST_TRIALS, TrialFits
from ..inference.information import SamplingError, infer
from ..inference.nulls import Drawn, ScaledF
from ..laws.law import share_of
from ..queries import Estimate, Options, Query, Seed
from ..systems.data import described
from ..systems.series import TimeSeries
from ..variables import Names, as_group, label, labels
from .granger_result import GrangerResult
from .granger_textbook import Textbook


def granger(
    series: TimeSeries,
    source: Names,
    target: Names,
    *,
    given: Names = (),
    pooled: bool | None = None,
    plain: bool = False,
    n_resamples: int | None = None,
    rng: Seed = 0,
) -> GrangerResult:
    """How much the source's past improves a linear prediction of the target, in bits.

    The bits, interval and p-value are those of `transfer_entropy` with `estimator="gaussian"`,
    unless the test is `plain` or each trial has a fit of its own.

    Parameters
    ----------
    series
        A `TimeSeries`, which decides the lags and the time effects.
    source, target, given
        A series or a list of them. The pasts of `target` and `given` are in both predictions.
    pooled
        Whether to fit one model to all trials, or one to each with a permutation test. By default
        each gets its own if there are at least five and the series has a fixed number of lags.
    plain
        Answer with the textbook regression and its F test, as statsmodels does. It has no time
        effects, and assumes enough lags and errors of constant variance.
    n_resamples, rng
        The permutations of the trials, and their seed. 0 skips the bias correction, the interval
        and any test but the F test.

    Returns
    -------
    GrangerResult
        A `Result` that also has the `influence`, the F and Wald tests, and checks of the model.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> series = pif.TimeSeries(pd.DataFrame({"x": x, "y": np.roll(x, 1) + noise}), lags=2)
    >>> result = pif.granger(series, "x", "y")
    >>> round(result.bits, 1), result.p_value < 0.001, result.df
    (0.5, True, (2, 993))

    References
    ----------
    Granger (1969), Investigating causal relations by econometric models and cross-spectral
    methods, Econometrica 37. Geweke (1982), Measurement of linear dependence and feedback between
    multiple time series, JASA 77. Barnett, Barrett and Seth (2009), Granger causality and transfer
    entropy are equivalent for Gaussian variables, Physical Review Letters 103.
    """
    options, series = Options(n_resamples, rng), as_linear(series)
    if pooled is not False and not plain and (held := series.holding(given))[1] is not given:
        (series, given), pooled = held, pooled or series.subject is None
    if series.subject is not None:
        if plain or pooled:
            raise InfoFlowError("plain and pooled fit one model to all, so they take no subject")
        return one_fit(series, granger_query(series, source, target, given), options)
    if fits_each_trial(series, pooled):
        return each_trial(series, source, target, given, options)
    query = granger_query(_untimed(series) if plain else series, source, target, given)
    textbook = Textbook(series, query, source, target, given)
    result = _plain(textbook, options) if plain else one_fit(series, query, options)
    # Lags that were chosen one by one may reach further back than a full model can.
    with suppress(InfoFlowError):
        result = textbook.added_to(result)
    return result


def recorded(series: object, measure: str) -> TimeSeries:
    if not isinstance(series, TimeSeries):
        raise InfoFlowError(
            f"{measure} is fitted to recorded series, not to a {type(series).__name__}. "
            "Give TimeSeries(data)."
        )
    return series


def as_linear(series: object) -> TimeSeries:
    """The same series under the linear estimator."""
    series = recorded(series, "Granger causality")
    return series.retyped(replace(series.typing, estimator="gaussian", bins=None))


def granger_query(series: TimeSeries, source: Names, target: Names, given: Names) -> Query:
    if "auto" in series.time_effects and isinstance(series.data, pd.DataFrame):
        # The search for time effects would come to the same, but only after most of the work.
        for name in as_group(series.listed(source)) + as_group(series.listed(target)):
            if is_per_trial(series.lagged_rows, name):
                raise InfoFlowError(
                    f"{label(name)} is constant in each trial, so it has no past to test. Use it "
                    "in `given`, or as a message"
                )
    query = series.transfer_query(source, target, given)
    if query.fixed:
        raise InfoFlowError("Granger causality takes names in `given`, not states")
    if any(step for _, step in as_nodes(query.target)):
        raise InfoFlowError(
            f"Granger causality predicts the present, step 0, from steps up to it, not {query}"
        )
    return query


def fits_each_trial(series: TimeSeries, pooled: bool | None = None) -> bool:
    if series.subject is not None:
        return False
    if pooled or series.trial is None or (pooled is None and series.chooses_lags):
        return False
    return len(series.timeline.trial_starts) >= FEWEST_TRIALS


def one_fit(series: TimeSeries, query: Query, options: Options) -> GrangerResult:
    """The transfer entropy of linear series, unless its source or target is degenerate."""
    if series.subject is not None:
        return GrangerResult.of_test(query, series.information(query, options), "t test")
    plan, design = next(series.analyses(query))
    Autoregression(design).require_regular(plan.query)
    fit = linear.fit(plan, design, options.n_resamples != 0)
    fit = replace(fit, replicates=cache(fit.replicates))
    found = described(estimate(fit, plan, design, options), design, fit.local_bits)
    data = design.data
    units = data.dependence.name if isinstance(data, Sample) else "blocks"
    result = GrangerResult.of_test(query, found, f"Wald test, by a jackknife over {units}")
    if found.p_value is None:
        return result
    noise = SamplingError.of(fit.replicates()).noise
    df = (float(noise.dof), float(noise.variance_dof))
    return replace(result, test_statistic=float(found.raw_bits / noise.mean), test_df=df)


def each_trial(
    series: TimeSeries, source: Names, target: Names, given: Names, options: Options
) -> GrangerResult:
    """The mean over a fit to each trial, on the series less the time effects that they share."""
    untimed = _untimed(series)
    query = granger_query(untimed, source, target, given)
    design, trials = _trial_design(series, untimed, query), series.timeline.trials
    fits = TrialFits(query, design, series.timeline)
    n, influences = len(fits.kept), fits.influences
    sampling = None if options.n_resamples == 0 else fits.permuted(options)
    claim = "the source of any other trial predicts as well"
    found = _inferred(
        query, design, influences.mean() * BITS_PER_INFLUENCE, sampling, claim, options
    )
    left_out = (
        f"{len(trials) - n} of {len(trials)} trials were left out as too short, constant or "
        f"perfectly fitted: {labels(trials.delete(fits.kept), most=5)}"
    )
    return replace(
        GrangerResult.of_test(query, found, "permutation of the trials"),
        estimator="gaussian, fitted to each trial",
        n_samples=int(fits.n_rows.sum()),
        notes=found.notes + (left_out,) * (n < len(trials)),
        standard_error=float(influences.std(ddof=1) / np.sqrt(n)),
        trials=tuple(trials[fits.kept].tolist()),
        trial_influences=influences,
    )


def _trial_design(series: TimeSeries, untimed: TimeSeries, query: Query) -> Design:
    """A course fitted to each trial would take out the slow dynamics that its own fit is about."""
    if "auto" not in series.time_effects:
        words = tuple(f"the time effect {item!r}" for item in series.time_effects)
        return replace(series.select(query.variables), adjusted_for=words)
    values = np.array([series.column(name).numbers for name in series_in(query.variables)])
    if not has_response(values, series.timeline, is_linear=False):
        return untimed.select(query.variables)
    evoked = series.rebuilt(time_effects=["levels", "response"], lags=series.lags)
    words = ("a response that the trials share, and any drift in it",)
    return replace(evoked.select(query.variables), adjusted_for=words)


def _untimed(series: TimeSeries) -> TimeSeries:
    """The series without a search for time effects, unless the choice of lags needs it."""
    if series.chooses_lags or not series.time_effects:
        return series
    return series.rebuilt(time_effects=None)


def _plain(textbook: Textbook, options: Options) -> GrangerResult:
    test, claim = textbook.test, "the source's past does not improve the prediction"
    sampling = None if options.n_resamples == 0 else (test.error, test.null)
    found = _inferred(textbook.query, textbook.design, test.bits, sampling, claim, options)
    found = replace(found, p_value=test.p_value, null_hypothesis=claim)
    result = GrangerResult.of_test(textbook.query, found, "F test")
    return replace(result, test_statistic=test.statistic, test_df=test.df)


def _inferred(
    query: Query,
    design: Design,
    raw: np.ndarray,
    sampling: tuple[SamplingError, ScaledF | Drawn] | None,
    claim: str,
    options: Options,
) -> Estimate:
    """An estimate whose sampling error and null do not come from the jackknife."""
    estimand = f"{query} of a linear Gaussian model"
    found = Estimate(bits=float(raw), raw_bits=float(raw), estimator="gaussian", estimand=estimand)
    if sampling is not None:
        inferred = infer(np.asarray(raw), *sampling)
        found = replace(
            found,
            bits=float(inferred.bits),
            interval=(float(inferred.low), float(inferred.high)),
            p_value=float(inferred.p_value),
            null=sampling[1].draws(options.generator(), options.n_draws()),
            null_hypothesis=claim,
        )
    return described(replace(found, share=share_of(found.bits, None)), design, None)
