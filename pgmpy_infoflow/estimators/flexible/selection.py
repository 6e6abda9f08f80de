"""Choosing the simplest mechanism that fits one variable."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...regression.candidates import TermSearch
from ...regression.continuous import fit_location, looks_normal
from ...regression.discrete import RIDGE, fit_levels
from ...regression.families import LocationScale, LogLinear
from ...regression.model import Model
from ...regression.terms import Input, Term, normal_scores, standardised, width_of
from .mechanisms import Continuous, Levels, Mechanism, cosine_family
from .noise import Noise

# Amounts with one value in more than this share of rows, such as counts or earnings with zeros,
# are ordered levels. The rest of their values are pooled into about this many.
_HEAVY_TIE, _POOLED_LEVELS = 0.12, 24
# This many cosines may tilt the noise, with this many cells each to normalise them. A tilt that
# gains more than `_STRONG_TILT` nats a row suggests that location and scale are the wrong model.
_MOST_WAVES, _CELLS_A_WAVE, _STRONG_TILT = 24, 3, 0.02
# With fewer rows than this the shape of the noise cannot be seen.
_FEWEST_FOR_SHAPE = 100
# More coefficients than this in the shape would take seconds to fit.
_MOST_SHAPE_COEFFICIENTS = 250


@dataclass(frozen=True)
class Selected:
    """A mechanism, the nats a row that its parents explain, and whether it is linear Gaussian.

    `column` is then the outcome on the scale where that holds.
    """

    mechanism: Mechanism
    explained: float
    column: np.ndarray | None = None


def is_discrete(outcome: Input, has_states: bool) -> bool:
    if outcome.is_categorical or has_states and len(outcome.levels) <= _POOLED_LEVELS:
        return True
    return np.unique(outcome.values, return_counts=True)[1].max() > max(
        _HEAVY_TIE * len(outcome.values), 3
    )


def select_levels(
    outcome: Input, is_label: bool, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Selected:
    edges = (outcome.levels[1:] + outcome.levels[:-1]) / 2
    if not is_label and len(edges) > _POOLED_LEVELS:
        cuts = np.quantile(outcome.values, np.arange(1, _POOLED_LEVELS) / _POOLED_LEVELS)
        sides = [np.searchsorted(edges, cuts) - 1, np.searchsorted(edges, cuts)]
        # A value that spans several quantiles is a level by itself.
        tied = np.flatnonzero(np.diff(cuts) == 0)
        edges = edges[np.unique(np.r_[sides[1], sides[0][tied]].clip(0, len(edges) - 1))]
    codes = np.searchsorted(edges, outcome.values)
    is_ordered = not is_label and len(edges) > 2
    model = fit_levels(codes, weights, terms, search, is_ordered)
    assert isinstance(model.family, LogLinear)
    shares = np.bincount(codes, weights) / weights.sum()
    explained = _gain(model) - shares @ np.log(np.maximum(shares, 1e-300))
    values = np.bincount(codes, outcome.values) / np.bincount(codes)
    return Selected(Levels(outcome.name, values, edges, model, model.family), explained)


def select_continuous(
    outcome: Input, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Selected:
    """Location, then scale, then the noise's density, then its shape, each only if needed."""
    values = _without_ties(outcome)
    order = np.argsort(values)
    fits = [(fit_location(t, weights, terms, search), t) for t in _transforms(outcome, values)]
    # The first transform is the usual one, so another has to beat the noise in the comparison.
    margins = np.r_[0, np.full(len(fits) - 1, 0.5 / math.sqrt(len(values)))]
    schwarz = math.log(len(values)) / 2
    gains = [_entropy(t) - _entropy(t - m.predictors[0]) - schwarz * _cost(m) for m, t in fits]
    model, transformed = fits[int(np.argmax(gains - margins))]
    model = model.grown(search, [0, 0.25])
    scale = values[order], transformed[order]
    selected = _with_noise(outcome, scale, model, search)
    found = selected.mechanism
    assert isinstance(found, Continuous)
    if found.noise.has_modes or (found.shape and _gain(found.shape, True) > _STRONG_TILT):
        # An outcome that wraps round or splits in two is better described by its ranks alone.
        scores = normal_scores(values)
        flat = Model(LocationScale(), scores, weights, [(), ()])
        rival = _with_noise(outcome, (values[order], scores[order]), flat, search)
        selected = max(selected, rival, key=lambda found: found.explained)
    return selected


def _with_noise(
    outcome: Input, scale: tuple[np.ndarray, np.ndarray], model: Model, search: TermSearch
) -> Selected:
    location, log_scale = model.predictors
    residuals, weights = (model.outcome - location) * np.exp(-log_scale), model.weights
    is_normal = model.family == LocationScale() and looks_normal(residuals)
    noise = Noise.normal() if is_normal else Noise.fitted(residuals, weights)
    explained = _entropy(model.outcome) - _entropy(residuals) - log_scale.mean() - _cost(model)
    shape = None
    if len(residuals) >= _FEWEST_FOR_SHAPE and log_scale.mean() > -10:
        shape = _shape(noise.cdf(residuals), weights, search)
        explained += 0.0 if shape is None else _gain(shape, True)
    is_linear = len(model.terms[1]) == 1 and all(
        len(term) == 1 and term[0][1] == "line" for term in model.terms[0][1:]
    )
    column = model.outcome if is_linear and noise.is_normal and shape is None else None
    return Selected(Continuous(outcome.name, scale, model, noise, shape), explained, column)


def _shape(quantiles: np.ndarray, weights: np.ndarray, search: TermSearch) -> Model | None:
    """The tilt of the noise's quantiles, if the parents move any of its waves."""
    # Few rows can show only slow waves.
    frequencies = np.arange(1, min(math.isqrt(len(quantiles)) // 2, _MOST_WAVES) + 1)
    # Slow waves are the likelier, so they get more of the search's level.
    shares = (0.25 / frequencies / (1 / frequencies).sum()).tolist()
    waves = np.cos(np.pi * frequencies[:, None] * quantiles)
    found = [
        search.new_terms(wave, [], share, 1) for wave, share in zip(waves, shares, strict=True)
    ]
    if not any(found):
        return None
    count = min(2 * max(n for n, terms in enumerate(found, 1) if terms), len(found))
    n_cells = _CELLS_A_WAVE * max(count, 8)
    cells = np.minimum(quantiles * n_cells, n_cells - 1).astype(np.intp)
    shape = Model(cosine_family(count, n_cells), cells, weights, found[:count], ridge=RIDGE)
    shape = shape.grown(search, shares[:count])
    # A term that moves some waves moves their neighbours a little, so it is tried on them all.
    every = [term for own in shape.terms for term in own]
    if count * sum(map(width_of, set(every))) > _MOST_SHAPE_COEFFICIENTS:
        return shape
    return max(shape, shape.with_terms([every] * count), key=_gain)


def _transforms(outcome: Input, values: np.ndarray) -> list[np.ndarray]:
    """The scales on which the noise may be additive, the likeliest first."""
    plain = standardised(values)[0]
    if looks_normal(values):
        return [plain]
    found = [plain, normal_scores(values)]
    if outcome.is_skewed and values.min() > 0:
        found.append(standardised(np.log(values))[0])
    return [found[1], found[0], *found[2:]] if outcome.has_outliers else found


def _without_ties(outcome: Input) -> np.ndarray:
    """Tied values spread over the gaps beside them, which keeps all their information."""
    levels, values = outcome.levels, outcome.values
    if len(levels) == len(values):
        return values
    codes, halves = np.searchsorted(levels, values), np.diff(levels) / 2
    reach = np.minimum(np.r_[halves, np.inf], np.r_[np.inf, halves]) * (np.bincount(codes) > 1)
    return values + reach[codes] * np.random.default_rng(0).uniform(-1, 1, len(values))


def _entropy(values: np.ndarray) -> float:
    """Vasicek's (1976) estimate in nats, less a constant that depends on the number of rows."""
    ranked, reach = np.sort(values), max(round(math.sqrt(len(values)) / 3), 1)
    padded = np.pad(ranked, reach, "edge")
    return float(np.log(np.maximum(padded[2 * reach :] - padded[: -2 * reach], 1e-300)).mean())


def _cost(model: Model) -> float:
    """Akaike's penalty, in nats a row."""
    return len(model.coefficients) / len(model.outcome)


def _gain(model: Model, over_base: bool = False) -> float:
    """The penalised log-likelihood a row; if `over_base`, beyond that of equal cells."""
    assert isinstance(model.family, LogLinear)
    base = math.log(len(model.family.base)) if over_base else 0.0
    return model.log_likelihood / model.weights.sum() + base - _cost(model)
