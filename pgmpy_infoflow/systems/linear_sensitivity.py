"""Sensitivity of a linear fit to a hidden confounder, after Cinelli and Hazlett (2020).

The strength is the share of what is left of both the source and the target that the confounder
explains, its partial R squared.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import chdtri, stdtrit

from ..design.design import Design
from ..design.plan import Plan
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..estimators.fit import Fit
from ..estimators.linear.kernels import Kernels, LinearModel
from ..inference.profile import profile_interval, ratio_bits
from ..laws.gaussian import Kernel
from ..queries import LEVEL
from ..regression.least_squares import NEGLIGIBLE, regress
from ..variables import Group, labels

# Trial slopes, as shares of the most bias, and of the margin of error beyond it.
_WITHIN, _BEYOND = np.linspace(-1, 1, 201), np.linspace(0, 1 - 1e-9, 200)


class LinearSensitivity:
    """`later` names the imposed variables that the source affects."""

    scale, limits = "partial R squared", (0.0, 1.0)

    def __init__(self, fit: Fit, plan: Plan, design: Design, later: Group) -> None:
        model, term, data = fit.model, plan.tested, design.data
        assert isinstance(model, LinearModel)
        assert term is not None
        self._model, self._plan, self._term, self._ceiling = model, plan, term, fit.ceiling
        self._source, self._target = map(model.positions, (plan.query.source, plan.query.target))
        if len(self._source + self._target) > 2:
            raise InfoFlowError(
                'a partial R squared needs numbers, or two labels. Use estimator="auto".'
            )
        kernel, (self._gram,) = model.kernels[term], model.grams[term]
        self._others = [p for p in kernel.given if p not in self._source]
        self._earlier = [p for p in self._others if p not in model.positions(later)]
        left = self._left(self._source, self._others)
        if min(left / self._gram[0, 0], kernel.covariance.item()) < NEGLIGIBLE:
            raise InfoFlowError(
                f"{labels(plan.query.variables)} leave no noise for a confounder to explain"
            )
        # A confounder of strength r moves the slope by up to this times r / sqrt(1 - r).
        self._unit = math.sqrt(self._left(self._target, kernel.given) / left)
        self._centre, self._margin = self._figures(model.kernels), 0.0
        self._slope = self._centre[0].item()
        if data.is_distribution:
            return

        self._replicated = self._figures(model.replicated())
        replication = model.moments.replication
        errors = replication.errors(self._replicated[0] - self._slope)
        grams = model.replicated_grams()[term]
        own, other = (
            regress(grams, given, outcome)[1][:, 0]
            for given, outcome in ((kernel.given, self._target), (self._others, self._source))
        )
        self._unit_errors = replication.errors(np.sqrt(own / other) / self._unit - 1)
        error, self._dof = float(np.linalg.norm(errors)), replication.dof
        # The published values use the classical error, which stands unless the rows reject it.
        dof = self._gram[0, 0] - len(kernel.given) - 1
        chance = math.sqrt(chdtri(min(self._dof, dof), LEVEL) / min(self._dof, dof))
        classical = self._unit / math.sqrt(dof)
        if isinstance(data, Sample) and data.is_simple_random and error < classical * chance:
            errors, error, self._dof = errors * classical / error, classical, dof
        self._quantile = float(stdtrit(self._dof, 1 - LEVEL * fit.search_weight / 2))
        self._errors, self._margin = errors, self._quantile * error

    def robustness(self) -> float:
        return _strength(abs(self._slope) / self._unit)

    def robustness_significant(self, robustness: float) -> float:
        return _strength(max(abs(self._slope) - self._margin, 0.0) / self._unit)

    def range_at(self, strength: float) -> tuple[float, float, float, float]:
        bias = self._unit * strength / math.sqrt(1 - strength)
        # The most bias is itself estimated, which adds to the slope's error at either end.
        extra = self._quantile * bias * np.linalg.norm(self._unit_errors) if self._margin else 0.0
        beyond = bias + (self._margin + extra) * _BEYOND
        slopes = np.r_[0, self._slope + np.r_[bias * _WITHIN, beyond, -beyond]]
        excess = self._slope - slopes - np.clip(self._slope - slopes, -bias, bias)
        (ratios,) = _ratios(self._centre, slopes)
        allowed = ratio_bits(ratios[np.abs(excess) <= NEGLIGIBLE])
        low, high = least, most = allowed.min(), allowed.max()
        if self._margin:
            changes = _ratios(self._replicated, slopes) - ratios
            slope_errors = (self._errors - self._unit_errors * (self._slope - slopes - excess))[
                ..., None
            ]
            errors = self._model.moments.replication.errors(changes)
            low, high = profile_interval(
                ratios, errors, excess[:, None], slope_errors, self._quantile**2
            )
        return tuple(np.minimum([low, high, least, most], self._ceiling).tolist())

    def benchmark(self, names: Group) -> float:
        """The strength with the bias of a confounder as strong as these (their section 4.4)."""
        rest = [p for p in self._others if p not in self._model.positions(names)]
        on_source, on_target = (
            self._left(own, rest + extra) / self._left(own, self._others + extra) - 1
            for own, extra in ((self._source, []), (self._target, self._source))
        )
        if on_source >= 1:
            raise InfoFlowError(
                f"{labels(names)} explains over half of the source, so nothing else is as strong"
            )
        on_target = min(max(on_target, 0.0) * (1 + on_source) / (1 - on_source), 1.0)
        return _strength(math.sqrt(on_target * max(on_source, 0.0) / (1 - on_source)))

    def _left(self, outcome: list[int], given: list[int]) -> float:
        return regress(self._gram, given, outcome)[1].item()

    def _figures(self, kernels: Kernels) -> np.ndarray:
        """The slope, the source's variance, and the target's noise if the bias is -1, 0 or 1.

        What a bias takes from the source's slope stays in the target, as the source's own causes.
        """
        model, plan, fitted = self._model, self._plan, kernels[self._term]
        grams = model.grams if kernels is model.kernels else model.replicated_grams()
        slopes, left = regress(grams[self._term], self._earlier, self._source)
        causes = Kernel(self._source, self._earlier, slopes.mT, left / grams[self._term][:, :1, :1])
        noises = []
        for bias in (-1, 0, 1):
            biased = replace(
                fitted,
                slopes=fitted.slopes + bias * causes.slopes_on(fitted.given),
                covariance=fitted.covariance + bias**2 * causes.covariance,
            )
            target = model.evaluate(plan.target, kernels | {self._term: biased}, plan.query.target)
            noises.append(target.covariance)
        spread = model.evaluate(plan.source, kernels, plan.query.source).covariance
        return np.array([fitted.slopes_on(self._source), spread, *noises])[..., 0]


def _ratios(figures: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Signal over noise if each of `slopes` is true. The noise is quadratic in the bias."""
    fitted, spread, below, middle, above = figures
    bias = fitted - slopes
    noise = middle + bias * (above - below) / 2 + bias**2 * ((above + below) / 2 - middle)
    return np.abs(slopes) * np.sqrt(spread / noise)


def _strength(bias: float) -> float:
    """The r at which r / sqrt(1 - r) is the bias: the robustness value."""
    return (math.sqrt(bias**4 + 4 * bias**2) - bias**2) / 2
