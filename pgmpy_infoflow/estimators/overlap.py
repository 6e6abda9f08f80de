"""Finding the draws of an intervention that have no rows near them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..distributions.families import Mixture
from ..distributions.levels import Levels
from ..variables import Name, without
from .simulation import Fitted, Fitter, Step, Values

# In standard deviations of normal scores.
_NEAR = 0.5
_STATE_GAP = 1e3
_MOST_CHECKED = 2000
# A value is out of reach if the data would be expected to show fewer rows like it than this.
_FEWEST_EXPECTED = 0.2


def is_out_of_range(levels: Levels, code: int) -> bool:
    """Whether a value that a query fixes is far from every row."""
    if levels.shares[code] or levels.is_discrete:
        return not levels.shares[code]
    seen = np.flatnonzero(levels.shares)
    gaps = np.abs(levels.plain[seen] - levels.plain[code])
    return bool(gaps.min() > _NEAR * max(1.0, abs(levels.plain[seen[gaps.argmin()]]) / 3))


def unsupported_draws(
    fitter: Fitter, steps: Iterable[Step], draws: Values
) -> tuple[np.ndarray, np.ndarray, list[dict[Name, int]]]:
    """Which draws were checked, which of those ask a mechanism about a gap, and examples."""
    n_draws = len(next(iter(draws.values())))
    checked = np.linspace(0, n_draws - 1, min(n_draws, _MOST_CHECKED)).astype(int)
    lacking, examples = np.zeros(len(checked), dtype=bool), []
    for step in steps:
        if isinstance(step, Fitted) and step.parents and step.rows is not None:
            codes = {
                name: draws[slot][checked]
                for name, slot in zip(step.parent_names, step.parents, strict=True)
            }
            far = _far_from_rows(step, list(codes.values())) | _out_of_reach(fitter, step, codes)
            lacking |= far
            examples += [
                {name: codes[name][at] for name in codes} for at in np.flatnonzero(far)[:4]
            ]
    return checked, lacking, examples


def _far_from_rows(step: Fitted, codes: list[np.ndarray]) -> np.ndarray:
    """Farther from every row than the rows are from each other."""
    from scipy.spatial import KDTree

    def points(columns: Iterable[np.ndarray]) -> np.ndarray:
        pairs = zip(step.mechanism.parents, columns, strict=True)
        return np.column_stack([c * _STATE_GAP if p.is_discrete else p.scores[c] for p, c in pairs])

    rows = points(step.mechanism.parent_codes)
    tree = KDTree(np.unique(rows, axis=0))
    spacing = tree.query(tree.data[:: -(-tree.n // _MOST_CHECKED)], 2)[0][:, 1]
    spacing = np.r_[0.0, spacing[spacing < _STATE_GAP / 2]]
    radius = max(_NEAR, 1.2 * float(np.quantile(spacing, 0.99)))
    return tree.query(points(codes), distance_upper_bound=2 * radius)[0] > radius


def _out_of_reach(fitter: Fitter, step: Fitted, codes: dict[Name, np.ndarray]) -> np.ndarray:
    """A source that the other parents all but rule out; with many, distances do not show that."""
    assert step.rows is not None
    sources = [name for name in fitter.plan.query.source if name in codes]
    others = without(codes, sources)
    far = np.zeros(len(codes[step.parent_names[0]]), dtype=bool)
    for at, name in enumerate(sources if others else ()):
        parents = fitter.ordered([*others, *sources[:at]])
        mechanism = fitter.mechanism(name, parents, step.rows)
        family, parameters = mechanism.family, mechanism.parameters([codes[p] for p in parents])
        if isinstance(family, Mixture):
            scores = fitter.levels[name].scores
            low, high = (np.searchsorted(scores, scores[codes[name]] + k) for k in (-_NEAR, _NEAR))
            chance = family.below(parameters, high) - family.below(parameters, low)
        else:
            chance = family.probability(parameters, codes[name])
        far |= chance * len(step.rows) < _FEWEST_EXPECTED
    return far
