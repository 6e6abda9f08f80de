"""The answer to a question about Granger causality."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ..errors import InfoFlowError
from ..variables import Group, labels, without
from .result import Result

BITS_PER_INFLUENCE = 1 / (2 * math.log(2))


@dataclass(frozen=True, kw_only=True, repr=False)
class GrangerResult(Result):
    """A `Result` with the figures that are usual for Granger causality.

    Attributes
    ----------
    influence
        ln(restricted / full residual variance), which is `raw_bits` times 2 ln 2. With a fit to
        each trial it is their mean, and `standard_error` is that mean's.
    null
        The mean influence under each permutation of the trials; `null_bits` is the same in bits.
    f_statistic, df, f_p_value
        The plain single-equation F test. None with a fit to each trial.
    wald_statistic, wald_p_value
        Its chi-squared form, with `df[0]` degrees of freedom.
    test, test_statistic, test_df
        The test that was used. Where the plain F test would not hold its level, this one has to
        confirm it, and `p_value` is the larger of their p-values.
    largest_root, stable
        The largest modulus among the roots of the autoregression, and whether it is below 1.
    whiteness_p_value, normality_p_value
        Tests that more of the target's past would add nothing, and that the errors are Gaussian.
    """

    influence: float
    lags: int
    test: str
    standard_error: float | None = None
    f_statistic: float | None = None
    df: tuple[int, float] | None = None
    f_p_value: float | None = None
    wald_statistic: float | None = None
    wald_p_value: float | None = None
    test_statistic: float | None = None
    test_df: tuple[int, float] | None = None
    largest_root: float | None = None
    stable: bool | None = None
    whiteness_p_value: float | None = None
    normality_p_value: float | None = None
    trials: tuple[Hashable, ...] = field(default=(), compare=False)
    trial_influences: Any = field(default=None, compare=False)

    @property
    def title(self) -> str:
        source, target = _series(self.source), _series(self.target)
        given = without(_series(self.condition), source + target)
        return f"Granger causality {labels(source)} -> {labels(target)}" + (
            f" given {labels(given)}" if given else ""
        )

    @property
    def null_bits(self) -> Any:
        return None if self.null is None else self.null * BITS_PER_INFLUENCE

    def by_trial(self) -> pd.Series:
        """The influence in each trial that was fitted."""
        if self.trial_influences is None:
            raise InfoFlowError("this result comes from one fit, not from a fit to each trial")
        index = pd.Index(self.trials, name="trial", tupleize_cols=False)
        return pd.Series(self.trial_influences, index=index, name="influence")

    def details(self) -> list[tuple[str, str]]:
        influence = f"{self.influence:.6g}"
        if self.standard_error is not None:
            influence += f" (mean of {len(self.trials):,} trials"
            influence += f", standard error {self.standard_error:.2g}"
            influence += ")" if self.null is None else f"; {self.null.mean():.4g} if permuted)"
        lines = [("influence", influence)]
        if self.df is not None:
            plain = f"{_f(self.f_statistic, self.df)}, p = {self.f_p_value:.3g}"
            wald = f"chi2({self.df[0]}) = {self.wald_statistic:.4g}, p = {self.wald_p_value:.3g}"
            lines += [("plain F test", plain), ("plain Wald", wald)]
        if self.p_value is not None:
            differs = self.test_df is not None and self.test_df != self.df
            statistic = f": {_f(self.test_statistic, self.test_df)}" if differs else ""
            lines.append(("test used", self.test + statistic))
        if self.largest_root is not None:
            verdict = "stable" if self.stable else "not stable"
            lines.append(("stability", f"largest root {self.largest_root:.3g} ({verdict})"))
        checks = {"white": self.whiteness_p_value, "Gaussian": self.normality_p_value}
        if made := [
            f"{name}: p = {max(p, 1e-300):.2g}" for name, p in checks.items() if p is not None
        ]:
            lines.append(("residuals", "; ".join(made)))
        shared = super().details()
        head = sum(name in ("95% interval", "p-value", "uncorrected") for name, _ in shared)
        return shared[:head] + lines + shared[head:]


def _series(nodes: Any) -> Group:
    return without((name for name, _ in nodes), ())


def _f(statistic: Any, df: Any) -> str:
    return f"F({df[0]}, {df[1]:.10g}) = {statistic:.4g}"
