"""The bias, confidence interval and test of a capacity.

The best policy favours the source values whose errors happen to look informative, so the plain
estimate is too high by more than the noise of any fixed policy.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..estimators.fit import Replicates
from ..laws.capacity import best_source, divergences
from ..laws.table import TableLaw, normalised
from .bootstrap import drawn_laws
from .information import Inference, SamplingError, infer
from .nulls import Drawn

# A value counts as tied with the best if it is within this many standard errors of them. Two
# would miss many ties, since the best of several is itself about one too high.
_TIED = 3.0
# The mean of this many draws is within a tenth of a standard error.
_BIAS_DRAWS = 100


def infer_capacity(
    raw: np.ndarray,
    replicates: Replicates[TableLaw],
    search_weight: float,
    rng: np.random.Generator,
    count: int,
    open_range: tuple[float, float] | None,
) -> tuple[Inference, Drawn]:
    """The figures, and the capacities that the same errors give a channel that carries nothing."""
    centre, drawn = replicates.centre, drawn_laws(replicates, rng, count)
    best = best_source(centre.target)
    error = SamplingError.of(replicates.map(lambda law: replace(law, source=best)))

    def capacities(channels: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
        source = best_source(channels, bonus)
        gains = divergences(source, channels) + bonus
        return (centre.condition * (source * gains).sum(axis=-1)).sum(axis=-1)

    roots, pooled = np.sqrt(centre.target), centre.source[..., None, :] @ centre.target
    null = Drawn(capacities(normalised((np.sqrt(pooled) + np.sqrt(drawn.target) - roots) ** 2, -1)))

    # The bias is largest when values are tied for best, and a bootstrap cannot see a tie. So the
    # lower end takes near ties as exact (Chernozhukov, Lee and Rosen 2013), and the upper does not.
    shortfalls, varied = (
        gains.max(axis=-1, keepdims=True) - gains
        for gains in (divergences(best, centre.target), divergences(best, drawn.target))
    )
    bonus = shortfalls * (shortfalls < _TIED * np.sqrt(np.square(varied - shortfalls).mean(axis=0)))
    at_best = replace(drawn, condition=centre.condition, source=best).bits()
    tied, apart = (
        (capacities(drawn.target[:_BIAS_DRAWS], own) - at_best[:_BIAS_DRAWS]).mean()
        for own in (bonus, 0.0)
    )
    # That bias grows with the root of the bits, as the margin of two standard errors does.
    spread = np.sqrt(error.slope) + max(tied, 0.0) / (2 * np.sqrt(raw + error.noise.mean))
    selected = replace(error.noise, mean=error.noise.mean + max(apart, 0.0))
    lower = infer(
        raw, replace(error, noise=selected, slope=spread**2), null, search_weight, open_range
    )
    return replace(lower, high=infer(raw, error, null, search_weight, open_range).high), null
