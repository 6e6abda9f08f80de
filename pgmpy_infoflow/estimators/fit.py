"""What every estimator returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar

import numpy as np

from ..design.resampling import Replication
from ..laws.law import Law
from ..queries import Options
from ..variables import Name

if TYPE_CHECKING:
    import pandas as pd

    from .flexible.fitted import FittedPlan
    from .linear.kernels import LinearModel

Value = TypeVar("Value")
Mapped = TypeVar("Mapped")


@dataclass(frozen=True)
class Replicates(Generic[Value]):
    """A fit on the jackknife's weights: batches of departures from `centre`, a batch of one."""

    centre: Value
    batches: Sequence[tuple[Value, Replication]]

    def map(self, statistic: Callable[[Value], Mapped]) -> Replicates[Mapped]:
        batches = [(statistic(batch), replication) for batch, replication in self.batches]
        return Replicates(statistic(self.centre), batches)


@dataclass(frozen=True)
class Gaps:
    """Where positivity fails.

    `unsupported` is the largest share, over the source's values, of an effect that no rows show.
    `bounds` holds every flow that the data then allow, and `missing` names examples.
    """

    unsupported: float = 0.0
    bounds: tuple[float, float] | None = None
    missing: Sequence[Mapping[Name, object]] = ()


@dataclass(frozen=True)
class Fit:
    """A fitted law, with what inference and a reader need to know about it.

    Attributes
    ----------
    null
        Draws the estimate under the null hypothesis that `test` names. If None, the replicates
        give a Wald test.
    search_weight, search_p_value
        The share of the test's level that the source's selected terms were allotted, and their own
        p-value after the search.
    open_range
        Gives the lowest and highest estimate, if the fit may not settle it.
    ceiling
        The most bits that the columns can share.
    entropy
        The bits left in a discrete target given the condition.
    states, local_bits
        The labels of the law's discrete states, and the pointwise value of each row.
    textbook_bits
        A model-free estimate for comparison with other packages, if the law's own is not one.
    flexible
        The flexible estimator's regressions of the plan as it was asked, for further questions.
    model
        The regressions behind the law, for questions that change them or draw from them again.
    """

    estimator: str
    law: Law
    replicates: Callable[[], Replicates[Law]]
    null: Callable[[Options], np.ndarray] | None = None
    test: str = "a Wald test"
    search_weight: float = 1.0
    search_p_value: float = 1.0
    gaps: Gaps = Gaps()
    open_range: Callable[[], tuple[float, float]] | None = None
    ceiling: float = inf
    entropy: float | None = None
    states: Callable[[], pd.Index] | None = None
    local_bits: Callable[[], np.ndarray] | None = None
    textbook_bits: float | None = None
    notes: tuple[str, ...] = ()
    flexible: FittedPlan | None = None
    model: LinearModel | FittedPlan | None = None


@dataclass(frozen=True)
class MeanFit:
    """The target's mean under each of some values of the source, and its replicates.

    `spread` is the target's standard deviation under them, if the means are linear in the source.
    """

    means: np.ndarray
    replicates: Callable[[], Replicates[np.ndarray]]
    gaps: Gaps = Gaps()
    spread: float | None = None


# A row of values for the source's columns: numbers, or the codes of labels.
Settings: TypeAlias = np.ndarray
