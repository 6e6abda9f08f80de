"""A tilt of the noise's quantiles by waves, which lets the parents move or wrap its modes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...regression.candidates import TermSearch
from ...regression.families import LogLinear
from ...regression.model import Model, curves_first
from ...regression.terms import Term, width_of

# This many waves may tilt the noise, with this many cells each to normalise them.
_MOST_WAVES, _CELLS_A_WAVE = 24, 3
# A tilt that gains this many nats a row matters even if the source has no part in it.
STRONG_TILT = 0.02
# A light penalty on the tilt's squared slope (Silverman 1982) keeps it finite where a group of rows
# leaves some quantiles empty.
_ROUGHNESS = 3e-4
# More coefficients than this would take seconds to fit.
_MOST_COEFFICIENTS = 250
# The search misses most of the waves that matter below the first, and few above the second.
_FEW_ROWS, _MANY_ROWS = 5_000, 30_000
# The least curve that a wave gets in a source that moves any, and its number of columns.
_FINER, _FINER_WIDTH = ("line", "square", 3), 5


@dataclass(frozen=True)
class Waves(LogLinear):
    """Densities from 0 to 1 whose logarithm is a sum of cos(frequency * quantile - phase)."""

    frequencies: np.ndarray
    phases: np.ndarray

    @classmethod
    def of(cls, count: int, n_cells: int, is_periodic: bool) -> Waves:
        """Periodic waves join the two ends, and the first pair is von Mises' distribution."""
        numbers = np.arange(count)
        halves = numbers // 2 * 2 + 2 if is_periodic else numbers + 1
        frequencies, phases = np.pi * halves, np.pi / 2 * (numbers % 2) * is_periodic
        angles = np.outer(frequencies, np.arange(n_cells) + 0.5) / n_cells - phases[:, None]
        return cls(np.cos(angles), np.full(n_cells, -np.log(n_cells)), frequencies, phases)

    def cells(self, quantiles: np.ndarray) -> np.ndarray:
        return np.minimum(quantiles * len(self.base), len(self.base) - 1).astype(np.intp)


def tilt_gain(shape: Model | None) -> float:
    """The penalised log-likelihood a row, beyond that of no tilt."""
    if shape is None:
        return 0.0
    assert isinstance(shape.family, Waves)
    return shape.gain + math.log(len(shape.family.base))


def fit_shape(
    quantiles: np.ndarray, weights: np.ndarray, search: TermSearch, is_periodic: bool
) -> Model | None:
    """The tilt, if the parents move any of its waves."""
    # Few rows can show only slow waves.
    most = min(math.isqrt(len(quantiles)) // 4 * 2, _MOST_WAVES)
    family = Waves.of(most, _CELLS_A_WAVE * _MOST_WAVES, is_periodic)
    # Slow waves are the likelier, so they get more of the search's level.
    shares = (0.25 / family.frequencies / (1 / family.frequencies).sum()).tolist()
    waves = np.cos(np.outer(family.frequencies, quantiles) - family.phases[:, None])
    found = search.first_terms(waves, shares)
    if not any(found):
        return None
    # Faster waves than the search can see still matter, unless it has very many rows to see by.
    seen = max(n for n, terms in enumerate(found, 1) if terms)
    width = sum(map(width_of, {term for terms in found for term in terms})) + _FINER_WIDTH
    is_narrow = not is_periodic and min(4 * seen, most) * width <= _MOST_COEFFICIENTS
    times = 4 if is_narrow and len(weights) <= _FEW_ROWS else 2
    count = min(seen + seen % 2 if len(weights) > _MANY_ROWS else times * seen, most)
    sizes = np.cumsum([sum(map(width_of, terms)) for terms in found])
    if not is_periodic:
        count = min(count, max(int(np.sum(sizes <= _MOST_COEFFICIENTS)), 2))
    # A few periodic waves can make a narrow peak, which needs finer cells and large coefficients.
    n_cells = _CELLS_A_WAVE * (2 * _MOST_WAVES if is_periodic else max(count, 8))
    family = Waves.of(count, n_cells, is_periodic)
    found, shares = found[:count], shares[:count]
    if is_periodic:
        # One peak moves every wave's mean, though its logarithm needs only the first pair.
        found = [found[0] + found[1]] * 2 + [[]] * (count - 2)
    else:
        found = [*map(curves_first, found)]
    ridges = _ROUGHNESS * family.frequencies**2 / (10 if is_periodic else 1)
    shape = Model(family, family.cells(quantiles), weights, found, ridge=ridges)
    if tilt_gain(shape) < STRONG_TILT and not any(map(search.is_tested, found)):
        return None
    if is_periodic:
        shape = shape.grown(search, [0.25] * 2 + [0] * (count - 2), _MOST_COEFFICIENTS)
    shape = shape.grown(search, shares, _MOST_COEFFICIENTS)
    return shape if is_periodic else _filled(shape, search)


def _filled(shape: Model, search: TermSearch) -> Model:
    """A term that moves some waves moves the others a little, and leaving that out would lower the
    flow. So the source's own curves go on every wave, and other terms do if they pay."""
    every: list[Term] = list(dict.fromkeys(term for own in shape.terms for term in own))
    curves = [term for term in every if len(term) == 1 and search.is_tested([term])]
    # One more octave than the search saw moves the bias that is left into the variance.
    smooth = dict.fromkeys(v for ((v, _),) in curves if not v.is_categorical)
    finer: list[Term] = [((v, octave),) for v in smooth for octave in _FINER]
    rivals = dict.fromkeys(tuple(dict.fromkeys([(), *own, *finer])) for own in (curves, every))
    small = [
        own for own in rivals if len(shape.terms) * sum(map(width_of, own)) <= _MOST_COEFFICIENTS
    ]
    # Very many rows pay for the larger one.
    tried = small[-1:] if len(shape.outcome) > _MANY_ROWS else small
    fuller = (shape.with_terms([[*own, *added] for own in shape.terms]) for added in tried)
    return max(fuller, key=tilt_gain, default=shape)
