"""One Granger query: choosing the kind of fit, and gathering what it finds."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtrit

from ..errors import InfoFlowError
from ..estimators.granger.autoregression import Lagged, Term
from ..estimators.granger.checks import largest_root, variance_within_trials
from ..estimators.granger.pooled import pooled_test
from ..estimators.granger.recording import FTest, SeriesModel
from ..estimators.granger.trials import FEWEST_TRIALS, TrialModel
from ..queries import Options, Query
from ..systems.series import TimeSeries
from ..uncertainty.inference import LEVEL, p_value
from ..uncertainty.noncentral import log_ratio_interval
from ..uncertainty.resampling import USUAL_RESAMPLES
from ..variables import Group, label, labels, without
from .granger_result import BITS_PER_INFLUENCE, GrangerResult


def fit_granger(
    series: TimeSeries, query: Query, options: Options, pooled: bool, plain: bool
) -> GrangerResult:
    design = _Design.of(series, query)
    n_trials = len(series.timeline.trial_starts)
    if n_trials == 1:
        found = _one_recording(design, plain)
    elif pooled:
        found = _pooled(design, plain)
    elif n_trials < FEWEST_TRIALS:
        note = f"{n_trials} trials are too few to permute, so one model was fitted to them all"
        found = _pooled(design, plain)
        found["notes"] = (note, *found["notes"])
    else:
        found = _each_trial(design, options)
    found.setdefault("null_hypothesis", "the source's past does not improve the prediction")
    raw = found["influence"] * BITS_PER_INFLUENCE
    estimates = found.pop("estimates", None)
    bits, interval = raw, None
    if options.n_resamples != 0:
        bits, low, high = (float(np.squeeze(value)) * BITS_PER_INFLUENCE for value in estimates)
        interval = (low, high)
    return GrangerResult(
        measure="granger",
        source=query.source,
        target=query.target,
        condition=query.condition,
        bits=bits,
        raw_bits=raw,
        interval=interval,
        lags=design.order,
        n_dropped=design.n_dropped,
        estimand=f"{query} of a linear Gaussian model",
        **found,
    )


def require_series(series: Any, measure: str) -> TimeSeries:
    if not isinstance(series, TimeSeries):
        raise InfoFlowError(
            f"{measure} is fitted to recorded series, not to a {type(series).__name__}. "
            "Give TimeSeries(data, lags=...)."
        )
    return series


def lagged_series(series: TimeSeries, names: Group) -> Lagged:
    """The named series, ready for regression."""
    lagged = Lagged(np.stack([series.numbers(name) for name in names]), series.timeline, names)
    for name, values, missing in zip(names, lagged.values, lagged.missing, strict=True):
        if not values.any():
            state = "has no values" if missing.all() else "is constant"
            raise InfoFlowError(f"{label(name)} {state}, so it cannot be in a Granger model")
    return lagged


@dataclass(frozen=True)
class _Design:
    """A query as the columns of a regression."""

    series: Lagged
    others: list[Term]
    source: list[Term]
    targets: list[int]

    @classmethod
    def of(cls, series: TimeSeries, query: Query) -> _Design:
        nodes: Any = query.variables
        if query.fixed:
            raise InfoFlowError("Granger causality takes names in `given`, not states")
        if any(step > 0 for _, step in nodes) or any(
            node[1] for node in nodes[-len(query.target) :]
        ):
            raise InfoFlowError(
                f"Granger causality predicts the present, step 0, from steps up to it, not {query}"
            )
        names = without((name for name, _ in nodes), ())
        terms = {node: (names.index(node[0]), -node[1]) for node in nodes}
        return cls(
            lagged_series(series, names),
            [terms[node] for node in query.condition],
            [terms[node] for node in query.source],
            [terms[node][0] for node in query.target],
        )

    @property
    def order(self) -> int:
        return max(lag for _, lag in self.others + self.source)

    @property
    def n_dropped(self) -> int:
        timeline = self.series.timeline
        possible = np.arange(timeline.n_rows)[timeline.usable(self.order)]
        return len(possible) - len(self.series.rows_for(self.others + self.source))

    def interval(self, raw: Any, bias: Any, p: Any, dof: float | None = None) -> Any:
        raw, bias, p = np.atleast_1d(raw, bias, p)
        m = len(self.targets)
        return log_ratio_interval(raw, bias, p, dof / m if dof else len(self.source), m)

    def widened(self, high: Any) -> Any:
        """An upper limit that allows for slow changes of the source lost to the trials' means."""
        sources = sorted({number for number, _ in self.source})
        share = variance_within_trials(self.series, sources)
        return high + np.log1p(-np.expm1(-high) * (1 / share - 1))


def _plain_fields(test: FTest) -> dict[str, Any]:
    return {
        "influence": float(test.influence[0]),
        "f_statistic": float(test.statistic[0]),
        "df": test.df,
        "f_p_value": float(test.p_value[0]),
        "wald_statistic": float(test.wald[0]),
        "wald_p_value": float(chdtrc(test.df[0], test.wald[0])),
    }


def _one_recording(design: _Design, plain: bool) -> dict[str, Any]:
    predictors = design.others + design.source
    model = SeriesModel(design.series, predictors, design.targets, [design.source], plain)
    tests = model.tests(design.targets)
    root = largest_root(design.series, design.order)
    return _plain_fields(tests.plain) | {
        "estimates": design.interval(tests.plain.influence, tests.bias, tests.p_value),
        "p_value": float(tests.p_value[0]),
        "test": tests.name,
        "test_statistic": float(tests.decisive.statistic[0]),
        "test_df": tests.decisive.df,
        "largest_root": root,
        "stable": None if root is None else root < 1,
        "whiteness_p_value": tests.whiteness,
        "normality_p_value": tests.normality,
        "estimator": f"least squares of order {design.order}",
        "n_samples": len(model.base.fit.rows),
        "notes": tests.notes,
    }


def _pooled(design: _Design, plain: bool) -> dict[str, Any]:
    fit = pooled_test(design.series, design.others, design.source, design.targets)
    p = float(fit.plain.p_value[0]) if plain else fit.p_value
    _, low, high = design.interval(fit.influence, fit.bias, p, fit.dof)
    weak = (
        "the series change too slowly to be told from the trials' offsets, so the test has little "
        "power and the interval is wide"
    )
    return _plain_fields(fit.plain) | {
        "estimates": (
            fit.best,
            np.minimum(low, fit.best),
            design.widened(np.maximum(high, fit.best)),
        ),
        "notes": (weak,) if fit.is_weak else (),
        "p_value": p,
        "test": "F test" if plain else "instrumented Wald test, clustered by trial",
        "estimator": f"pooled least squares of order {design.order}, "
        "less the trials' offsets and shared time course",
        "n_samples": fit.n_rows,
    }


def _each_trial(design: _Design, options: Options) -> dict[str, Any]:
    model = TrialModel(design.series, design.others, design.source, design.targets)
    trials, n = design.series.timeline.trials, len(model.kept)
    influence = float(model.influences.mean())
    found: dict[str, Any] = {
        "influence": influence,
        "standard_error": float(model.influences.std(ddof=1) / math.sqrt(n)),
        "trials": tuple(trials[model.kept].tolist()),
        "trial_influences": model.influences,
        "test": "permutation of the trials",
        "null_hypothesis": "the source of any other trial predicts as well",
        "estimator": f"least squares of order {design.order} in each trial",
        "n_samples": int(model.n_rows.sum()),
    }
    if n < len(trials):
        found["notes"] = (
            f"{len(trials) - n} of {len(trials)} trials were left out as too short, constant or "
            f"perfectly fitted: {labels(trials.delete(model.kept), most=5)}",
        )
    if options.n_resamples == 0:
        return found
    null, excess = model.permute(options.n_resamples or USUAL_RESAMPLES, options.generator())
    p, best = p_value(influence, null), max(excess.mean(), 0.0)
    margin = stdtrit(len(excess) - 1, 1 - LEVEL / 2) * excess.std(ddof=1) / math.sqrt(len(excess))
    low = max(best - margin, 0.0) if p <= LEVEL else 0.0
    return found | {
        "null": null,
        "p_value": p,
        "estimates": (best, low, design.widened(best + margin)),
    }
