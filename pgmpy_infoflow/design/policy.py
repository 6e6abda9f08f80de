"""A distribution for the source that the user chooses."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..errors import InfoFlowError
from ..queries import Query
from ..variables import Group, Name, labels, require_state

if TYPE_CHECKING:
    import pandas as pd
    from scipy.stats.distributions import rv_frozen

States: TypeAlias = Mapping[Name, Sequence[Hashable]]
SourceDistribution: TypeAlias = "str | Mapping[Hashable, object] | pd.Series | rv_frozen"

# Thirds written to three places miss one by this much.
_ROUNDING = 0.0011


@dataclass(frozen=True)
class Policy:
    """`chosen` is what the user gave for the source and the averaged condition of `query`."""

    query: Query
    chosen: SourceDistribution

    @property
    def variance(self) -> float | None:
        """That of a normal policy; None for a table."""
        family = getattr(self.chosen, "dist", None)
        if family is None:
            return None
        variance = float(self.chosen.var())  # type: ignore[union-attr]
        if family.name != "norm" or len(self.query.source) > 1 or not 0 < variance < math.inf:
            raise InfoFlowError("a continuous policy must be scipy.stats.norm, for one source")
        return variance

    @property
    def shown(self) -> str | dict[Hashable, object]:
        """The policy in plain values, for a result."""
        if self.variance is not None:
            return f"normal, with a standard deviation of {math.sqrt(self.variance):.4g}"
        return self.chosen if isinstance(self.chosen, str) else _entries(self.chosen)

    def table(self, query: Query, states: States) -> np.ndarray:
        """p(a | s) of shape (S, A), for a query that may have lost sources or gained a context."""
        own = self.query
        if self.variance is not None:
            raise InfoFlowError(f"{labels(own.source)} is discrete, so its policy is a dict")
        if isinstance(self.chosen, str) and self.chosen == "uniform":
            shape = [math.prod(len(states[n]) for n in g) for g in (query.averaged, query.source)]
            return np.full(shape, 1 / shape[1])
        if own.source != query.source:
            raise InfoFlowError(f"give the policy for the sources that act: {labels(query.source)}")
        entries = _entries(self.chosen)
        given = own.averaged if any(hasattr(v, "items") for v in entries.values()) else ()
        table = np.zeros([len(states[name]) for name in given + own.source])
        for condition, row in entries.items() if given else [((), entries)]:
            for state, probability in _entries(row).items():
                if not isinstance(probability, Real) or not probability >= 0:  # type: ignore[operator]
                    raise InfoFlowError(f"{probability!r} in the policy is not a probability")
                place = _codes(given, condition, states) + _codes(own.source, state, states)
                table[place] = probability
        table = table.reshape(*table.shape[: len(given)], -1)
        totals = table.sum(axis=-1, keepdims=True)
        if not (np.abs(totals - 1) <= _ROUNDING).all():
            worst = totals.flat[np.abs(totals - 1).argmax()]
            where = f" at a state of {labels(given)}" if given else ""
            raise InfoFlowError(f"the policy sums to {worst:.6g}{where}, not to 1")
        sizes = [len(states[name]) for name in query.averaged]
        rows = (table / totals).reshape(math.prod(sizes[: len(given)]), -1)
        return np.repeat(rows, math.prod(sizes[len(given) :]), axis=0)


def _entries(chosen: object) -> dict[Hashable, object]:
    if not hasattr(chosen, "items"):
        raise InfoFlowError(
            'source_distribution must be "uniform", a dict from states to probabilities or '
            f"scipy.stats.norm(...), not {chosen!r}"
        )
    return dict(chosen.items())


def _codes(names: Group, key: Hashable, states: States) -> tuple[int, ...]:
    values = (key,) if len(names) == 1 else key
    if not isinstance(values, tuple) or len(values) != len(names):
        raise InfoFlowError(f"{key!r} in the policy must be a tuple of states of {labels(names)}")
    return tuple(require_state(n, v, states[n]) for n, v in zip(names, values, strict=True))
