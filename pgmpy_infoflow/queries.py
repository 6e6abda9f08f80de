"""What a system is asked, and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from .errors import InfoFlowError
from .variables import Group, Name, describe_states, label, labels, require_disjoint, without

if TYPE_CHECKING:
    import pandas as pd

Seed: TypeAlias = "int | np.random.Generator | np.random.SeedSequence | None"
Among: TypeAlias = str | Mapping[Name, Hashable] | None

# Tests are at the 5% level, and confidence intervals at 95%.
LEVEL = 0.05
# More draws would take minutes, to refine a p-value far below any that is printed.
MAX_RESAMPLES = 1_000_000
# An answer may rest on unseen configurations as far as a test may err.
MAX_UNSUPPORTED = 0.05
# With the observed value these make 1,000, so that the level is met exactly.
USUAL_RESAMPLES = 999
# A continuous source is set to these quantiles of its own.
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
# Draws that each take more numbers than this are made a fifth as often by default.
_CHEAP_DRAW = 5_000


@dataclass(frozen=True)
class Query:
    """I(source : target | condition), under equation 9 if `causal` and as observed otherwise.

    `fixed` holds the members of `condition` that are at one state; the rest are averaged over.
    `among` names the part of the population that is asked about.
    """

    source: Group
    target: Group
    condition: Group = ()
    causal: bool = True
    fixed: Mapping[Name, Hashable] = field(default_factory=dict)
    among: Among = None

    def __post_init__(self) -> None:
        if not self.source or not self.target:
            raise InfoFlowError("the source and the target must each name at least one variable")
        role = "do" if self.causal else "given"
        require_disjoint(source=self.source, target=self.target, **{role: self.condition})

    @property
    def variables(self) -> Group:
        return self.condition + self.source + self.target

    @property
    def averaged(self) -> Group:
        """The members of `condition` that are not fixed."""
        return without(self.condition, self.fixed)

    def __str__(self) -> str:
        condition = ", ".join(
            describe_states({name: self.fixed[name]}) if name in self.fixed else label(name)
            for name in self.condition
        )
        if condition:
            condition = f" | do({condition})" if self.causal else f" | {condition}"
        link = "->" if self.causal else ":"
        return f"I({labels(self.source)} {link} {labels(self.target)}{condition})"


@dataclass
class Sequel:
    """Where a system leaves answers that can reuse a flow's design and fit, if there are any."""

    means: Callable[[], Means] | None = None
    strength: Callable[[], float] | None = None


@dataclass(frozen=True)
class Options:
    """How to estimate from data. Exact systems ignore these."""

    n_resamples: int | None = None
    rng: Seed = 0
    max_unsupported: float = MAX_UNSUPPORTED
    n_jobs: int | None = None
    theiler: int = 0
    # The share of the level that this test has, as one of several (a Bonferroni correction).
    share: float = 1.0
    sequel: Sequel | None = None

    def __post_init__(self) -> None:
        count = self.n_resamples
        if count is not None and not (
            isinstance(count, Integral) and (count == 0 or 19 <= count <= MAX_RESAMPLES)
        ):
            raise InfoFlowError(
                f"n_resamples must be 0, or a whole number from 19 (the fewest that can reach "
                f"p = 0.05) to {MAX_RESAMPLES:,}, not {count!r}"
            )
        if not 0 <= self.max_unsupported <= 1:
            raise InfoFlowError(
                f"max_unsupported must be a share from 0 to 1, not {self.max_unsupported!r}"
            )
        if self.n_jobs == 0:
            raise InfoFlowError("n_jobs must be a number of workers, or -1 for all cores, not 0")

    def n_draws(self, numbers_per_draw: float = 0) -> int:
        if self.n_resamples is not None:
            return int(self.n_resamples)
        return USUAL_RESAMPLES if numbers_per_draw <= _CHEAP_DRAW else USUAL_RESAMPLES // 5

    def generator(self) -> np.random.Generator:
        try:
            return np.random.default_rng(self.rng)
        except (TypeError, ValueError):
            raise InfoFlowError(
                f"rng must be a non-negative whole number or a NumPy Generator, not {self.rng!r}"
            ) from None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A system's answer to a query. `Result` documents the fields."""

    bits: float
    raw_bits: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    null_hypothesis: str | None = None
    n_samples: float | None = None
    n_dropped: float = 0
    estimator: str = "exact"
    estimand: str = ""
    unsupported: float = 0.0
    bounds: tuple[float, float] | None = None
    columns: Mapping[Name, str] = field(default_factory=dict)
    adjusted_for: tuple[str, ...] = ()
    share: float | None = None
    signed_bits: float | None = None
    subjects: tuple[Mapping[str, object], ...] = ()
    notes: tuple[str, ...] = ()
    null: np.ndarray | None = field(default=None, repr=False, compare=False)
    # Breakdowns cost time and memory, so they are computed when asked for.
    state_table: Callable[[], pd.DataFrame] | None = field(default=None, repr=False, compare=False)
    effect_line: Callable[[], str] | None = field(default=None, repr=False, compare=False)
    local_values: Callable[[], pd.Series] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Means:
    """The target's mean under each of the source's `values`.

    `intervals` holds the low and the high ends for each mean, then for its difference from the
    first. `state` is the target's state whose risk the means are, or None for amounts.
    """

    values: Sequence[Hashable]
    means: np.ndarray
    intervals: np.ndarray | None = None
    state: Hashable = None
    notes: tuple[str, ...] = ()
