"""Granger causality in one recording: every test that shares a regression, at once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from ...errors import InfoFlowError
from ...queries import LEVEL
from ...uncertainty.noncentral import null_mean
from ...variables import label, labels
from .autoregression import DEGENERATE, Fit, Lagged, Term
from .checks import Checks, check, normality

# Residuals whose normality has a p-value below this get a test that does not assume it.
IRREGULAR = 0.001
# A source with memory m adds about the share influence * m / (1 - m) to the influence's variance.
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class FTest:
    """The F test of each source. With several targets it is Rao's, of Wilks' lambda."""

    influence: Any
    statistic: Any
    df: tuple[int, float]
    p_value: Any
    wald: Any

    @classmethod
    def of(cls, gains: np.ndarray, df: int) -> FTest:
        """`gains` (sources, tested, targets) is what a source explains, in residual units."""
        q, m = gains.shape[-2:]
        roots = (gains**2).sum(axis=-2) if m == 1 else np.linalg.svdvals(gains) ** 2
        influence = np.log1p(roots).sum(axis=-1)
        power = np.sqrt((q * q * m * m - 4) / (q * q + m * m - 5)) if min(q, m) > 1 else 1
        left = float(power * (df + (q - m - 1) / 2) - q * m / 2 + 1)
        statistic = np.expm1(influence / power) * left / (q * m)
        degrees = (q * m, int(left) if left.is_integer() else left)
        return cls(influence, statistic, degrees, fdtrc(*degrees, statistic), df * roots.sum(-1))


@dataclass(frozen=True)
class Tests:
    """What one group of targets says about each source. `decisive` must confirm `plain`."""

    plain: FTest
    decisive: FTest
    p_value: np.ndarray
    bias: np.ndarray
    name: str
    notes: tuple[str, ...]
    normality: float
    whiteness: float | None


class Regression:
    """One fit, and what each group of its predictors adds to it."""

    def __init__(
        self, series: Lagged, predictors: list[Term], targets: list[int], sources: list[list[Term]]
    ) -> None:
        outcomes = [(target, 0) for target in targets]
        rows = series.rows_for(predictors)
        if len(rows) < len(predictors) + 3:
            raise InfoFlowError(
                f"{labels(series.names)}: too short for the model, which needs "
                f"{len(predictors) + 3} complete rows and has {len(rows)}. Use fewer lags."
            )
        self.series, self.targets = series, targets
        self.fit: Fit = series.regress(predictors, outcomes, rows)
        self.directions = self.fit.directions(sources)
        self.explained = self.directions.mT @ self.fit.projected

    @cached_property
    def _design(self) -> np.ndarray:
        return self.series.centred(self.fit.predictors, self.fit.rows)

    @cached_property
    def residuals(self) -> np.ndarray:
        outcomes = self.series.centred(self.fit.outcomes, self.fit.rows)
        return outcomes - self.fit.coefficients.T @ self._design

    @cached_property
    def _added(self) -> np.ndarray:
        """Of shape (sources, tested, rows): each source with the other predictors taken out."""
        weights = (self.fit.inverse @ self.directions).mT
        return (np.vstack(weights) @ self._design).reshape(*weights.shape[:2], -1)

    def positions(self, targets: list[int]) -> list[int]:
        return [self.targets.index(target) for target in targets]

    def f_test(self, targets: list[int]) -> FTest:
        at, n = self.positions(targets), len(self.fit.rows)
        residual = self.fit.residual[np.ix_(at, at)]
        if np.linalg.eigvalsh(residual)[0] < 10 * DEGENERATE * n:
            self.series.refuse_dependent(
                self.fit.predictors + [(target, 0) for target in targets], self.fit.rows
            )
        return FTest.of(self.explained[..., at] @ _whitener(residual).T, self.fit.df)

    def _restricted(self, source: int, at: list[int]) -> np.ndarray:
        """The residuals without the source."""
        return self.residuals[at] + self.explained[source][:, at].T @ self._added[source]

    def score_p_value(self, source: int, targets: list[int]) -> float:
        """The score test with White's variance, which allows each row its own error variance."""
        residuals = self._restricted(source, self.positions(targets))
        scores = (residuals[:, None] * self._added[source]).reshape(-1, residuals.shape[-1])
        total = scores.sum(axis=1)
        return chdtrc(len(total), total @ np.linalg.lstsq(scores @ scores.T, total)[0])

    def inflation(self, source: int, targets: list[int]) -> float:
        """The variance of the influence over what independent Gaussian rows would give."""
        at = self.positions(targets)
        residual, explained = self.fit.residual[np.ix_(at, at)], self.explained[source][:, at]
        narrow, wide = _whitener(residual), _whitener(residual + explained.T @ explained)
        terms = (np.dot(wide, self._restricted(source, at)) ** 2).sum(axis=0)
        terms -= (np.dot(narrow, self.residuals[at]) ** 2).sum(axis=0)
        # Sums over overlapping stretches take in the terms' autocorrelation.
        n, totals = len(terms), np.cumsum(terms)
        width = max(round(n**0.5 / 2), 1)
        stretches = totals[width:] - totals[:-width]
        variance = np.mean(stretches**2) * n * n / (width * (n - width))
        expected = 4 * ((explained @ wide.T) ** 2).sum() / n
        return max(variance / max(expected, 1e-20), 1.0)


def _whitener(cross_products: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(cross_products))


class SeriesModel:
    """Tests of each of `sources` on any group of `targets`, with all `predictors` in the model.

    The plain F test is wrong for series that wander, for too few lags and for errors that are far
    from Gaussian. Unless `plain`, each of these is looked for and allowed for.
    """

    def __init__(
        self,
        series: Lagged,
        predictors: list[Term],
        targets: list[int],
        sources: list[list[Term]],
        plain: bool = False,
    ) -> None:
        self.series, self.predictors, self.sources, self.plain = series, predictors, sources, plain
        self.base = Regression(series, predictors, targets, sources)
        self.normality = normality(self.base.residuals)
        self._shared: dict[bool, Regression] = {False: self.base}

    @cached_property
    def checks(self) -> Checks:
        return check(self.series, self.predictors, self.base.targets)

    def tests(self, targets: list[int]) -> Tests:
        plain = self.base.f_test(targets)
        whiteness = [self.checks.whiteness[t] for t in targets if t in self.checks.whiteness]
        tests = Tests(
            plain,
            plain,
            plain.p_value,
            np.full(
                len(self.sources), null_mean(len(self.sources[0]), len(targets), self.base.fit.df)
            ),
            "F test",
            (),
            _bonferroni(self.normality[self.base.positions(targets)].tolist()),
            _bonferroni(whiteness) if whiteness else None,
        )
        return tests if self.plain else self._guarded(tests, targets)

    def _guarded(self, tests: Tests, targets: list[int]) -> Tests:
        names, name, notes = self.series.names, tests.name, []
        wandering = [names[number] for number in np.flatnonzero(self.checks.unit_roots)]
        if wandering:
            name = "Toda-Yamamoto test"
            notes.append(
                f"{labels(wandering)} may wander (unit root), so the Toda-Yamamoto test is used, "
                "with untested extra lags and a trend"
            )
        extra = {t: self.checks.extra_lags[t] for t in targets if self.checks.extra_lags[t]}
        for target, count in extra.items():
            notes.append(
                f"the lags may leave memory in the residuals of {label(names[target])}, so the "
                f"test allows for {count} more of its own"
            )
        if extra:
            name += " with a longer target history"
        regression = self._regression(targets, extra)
        decisive = regression.f_test(targets)
        others = [s for s, terms in enumerate(self.sources) if terms[0][0] not in targets]
        others = others or [0]
        # The model was chosen on these data, so its test may only confirm the plain one.
        p_value, bias = np.maximum(decisive.p_value, tests.p_value), tests.bias.copy()
        irregular = tests.normality < IRREGULAR
        if irregular:
            notes.append(
                "the residuals are not Gaussian, so a score test that allows for unequal variances "
                "must also reject"
            )
            for source in others:
                p_value[source] = max(p_value[source], regression.score_p_value(source, targets))
        memory = self.checks.memory.max()
        serial = tests.plain.influence * memory > _NEGLIGIBLE * (1 - memory)
        for source in others:
            if notes or (serial[source] and p_value[source] <= LEVEL):
                bias[source] *= self.base.inflation(source, targets)
        return replace(
            tests, decisive=decisive, p_value=p_value, bias=bias, name=name, notes=tuple(notes)
        )

    def _regression(self, targets: list[int], extra: dict[int, int]) -> Regression:
        """The model with the untested terms that make the F test valid."""
        surplus = int(self.checks.unit_roots.max())
        if not extra and bool(surplus) in self._shared:
            return self._shared[bool(surplus)]
        predictors = list(self.predictors)
        for number in range(len(self.series)):
            lags = {lag for series, lag in self.predictors if series == number}
            first = 1 if number in targets and extra else max(lags, default=0) + 1
            unused = [lag for lag in range(first, first + len(lags) + 20) if lag not in lags]
            predictors += [(number, lag) for lag in unused[: surplus + extra.get(number, 0)]]
        predictors += [(len(self.series), 0)] * bool(surplus)
        outcomes = targets if extra else self.base.targets
        regression = Regression(self.series, predictors, outcomes, self.sources)
        if not extra:
            self._shared[True] = regression
        return regression


def _bonferroni(p_values: list[float]) -> float:
    return min(min(p_values) * len(p_values), 1.0)
