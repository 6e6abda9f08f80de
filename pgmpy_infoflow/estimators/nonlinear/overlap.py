"""Finding the draws of an intervention that have no rows near them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...distributions.mechanisms.families import Mixture
from ...distributions.mechanisms.levels import Levels
from ...distributions.mechanisms.mechanism import Mechanism
from ...distributions.mechanisms.selection import thinned
from ...variables import Name, without
from .simulation import Fitted, Fitter, Step, Values

# Distances are in standard deviations of normal scores.
_CLOSE, _NEAR, _FARTHEST = 0.25, 0.9, 2.0
_MANY_ROWS = 5000
_STATE_GAP = 1e3
_MOST_CHECKED = 2000
# A value is out of reach if the data would be expected to show fewer rows like it than this.
_FEWEST_EXPECTED = 0.2


@dataclass
class Survey:
    """For each of the `checked` draws, whether it falls in a gap, and whether it is in doubt.

    Interactions extrapolate badly, so a mechanism with any is in doubt wherever rows are thin.
    """

    checked: np.ndarray
    unsupported: np.ndarray
    doubtful: np.ndarray
    examples: list[dict[Name, int]]


def _near(n_rows: int) -> float:
    """How far a mechanism is trusted beyond its rows. Few rows give only a coarse one."""
    return min(_NEAR * max(_MANY_ROWS / n_rows, 1.0) ** 0.25, _FARTHEST)


def is_out_of_range(levels: Levels, code: int) -> bool:
    """Whether a value that a query fixes is far from every row."""
    if levels.shares[code] or levels.is_discrete:
        return not levels.shares[code]
    gap = np.abs(levels.plain[levels.shares > 0] - levels.plain[code]).min()
    return bool(gap > _NEAR)


def survey(fitter: Fitter, steps: Iterable[Step], draws: Values) -> Survey:
    """Compare what each mechanism is asked about with the rows that it was fitted to."""
    checked = thinned(np.arange(len(next(iter(draws.values())))), _MOST_CHECKED)
    found = Survey(checked, np.zeros(len(checked), bool), np.zeros(len(checked), bool), [])
    for step in steps:
        if isinstance(step, Fitted) and step.parents and step.rows is not None:
            asked = [draws[slot][checked] for slot in step.parents]
            codes = dict(zip(step.parent_names, asked, strict=True))
            distances, spacing = _distances(step.mechanism, asked)
            far = distances > np.hypot(_near(len(step.rows)), 1.2 * spacing)
            far |= _out_of_reach(fitter, step.rows, codes)
            interacts = any(
                len(step.mechanism.parents_in(t.product)) > 1 for t in step.mechanism.terms
            )
            found.unsupported |= far
            found.doubtful |= far | (interacts & (distances > max(_CLOSE, spacing)))
            found.examples += [{n: codes[n][at] for n in codes} for at in np.flatnonzero(far)[:4]]
    return found


def _distances(mechanism: Mechanism, asked: list[np.ndarray]) -> tuple[np.ndarray, float]:
    """Each draw's distance to the nearest row, and that within which 99% of rows have another."""
    from scipy.spatial import KDTree

    def points(columns: Iterable[np.ndarray]) -> np.ndarray:
        pairs = zip(mechanism.parents, columns, strict=True)
        return np.column_stack([c * _STATE_GAP if p.is_discrete else p.scores[c] for p, c in pairs])

    tree = KDTree(np.unique(points(mechanism.parent_codes), axis=0))
    spacing = tree.query(tree.data[thinned(np.arange(tree.n), _MOST_CHECKED)], 2)[0][:, 1]
    spacing = np.r_[0.0, spacing[spacing < _STATE_GAP / 2]]
    return tree.query(points(asked))[0], float(np.quantile(spacing, 0.99))


def _out_of_reach(fitter: Fitter, rows: np.ndarray, codes: dict[Name, np.ndarray]) -> np.ndarray:
    """A source that the other parents all but rule out; with many, distances do not show that."""
    sources = [name for name in fitter.plan.query.source if name in codes]
    others, near = without(codes, sources), _near(len(rows))
    far = np.zeros(len(next(iter(codes.values()))), dtype=bool)
    for at, name in enumerate(sources if others else ()):
        parents = fitter.ordered([*others, *sources[:at]])
        mechanism = fitter.mechanism(name, parents, rows)
        family, parameters = mechanism.family, mechanism.parameters([codes[p] for p in parents])
        if isinstance(family, Mixture):
            scores = fitter.levels[name].scores
            low, high = (np.searchsorted(scores, scores[codes[name]] + k) for k in (-near, near))
            chance = family.below(parameters, high) - family.below(parameters, low)
        else:
            chance = family.probability(parameters, codes[name])
        far |= chance * len(rows) < _FEWEST_EXPECTED
    return far
