"""A test of conditional independence from the residuals of two mechanisms.

The source and the target are each explained by the strata alone. Under the null hypothesis every
function of one's residual is uncorrelated with every function of the other's, and it stays so if
either mechanism is wrong, which is what lets the test survive strong confounding (the generalised
covariance measure of Shah and Peters 2020, with several functions at once).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..distributions.mechanisms.families import Mixture
from ..distributions.mechanisms.mechanism import Mechanism
from .inference import extended_p_value, p_value

_MOST_FEATURES = 64
_FEWEST_GROUPS, _MOST_GROUPS = 20, 512
_GROUP_LIFETIMES = 3
_SIGNS_AT_ONCE = 2048
# A tier's features join those before it; the statistic is the best of every pair of tiers.
_SOURCE_TIERS = (1, 2, 5, 12)
_TARGET_TIERS = (1, 2, 6)
_HANDICAP = 0.15


def residual_p_value(
    sources: Sequence[Mechanism],
    targets: Sequence[Mechanism],
    blocks: np.ndarray | None,
    n_resamples: int,
    rng: np.random.Generator,
) -> float:
    """The p-value of "the sources' and targets' outcomes are independent given the strata".

    The strata are the parents of the first mechanism on each side. The null flips the signs of
    rows, or of `blocks`; in a series the residuals also have to beat their own circular shifts.
    """
    first, n_rows = sources[0], len(sources[0].codes)
    strata = [
        parent.shapes[k][codes]
        for parent, codes in zip(first.parents, first.parent_codes, strict=True)
        for k in range(parent.n_linear)
    ]
    basis = _basis([first, targets[0]])
    left, left_ends = _features(sources, _SOURCE_TIERS, strata, basis, rng)
    right, right_ends = _features(targets, _TARGET_TIERS, [], basis, rng)
    if not len(left) or not len(right) or basis.shape[1] >= n_rows:
        return 1.0
    spread = np.sqrt(left**2 @ right.T**2) + 1e-9
    observed = left @ right.T / spread

    starts = np.arange(n_rows) if blocks is None else blocks
    # A group has to outlast the dependence that too few lags leave in the target's errors.
    length = _GROUP_LIFETIMES * max(mechanism.redundancy - 1 for mechanism in targets)
    n_groups = min(max(n_rows / max(length, 1), _FEWEST_GROUPS), _MOST_GROUPS)
    starts = starts[:: math.ceil(len(starts) / n_groups)]
    pairs = zip(np.split(left, starts[1:], 1), np.split(right, starts[1:], 1), strict=True)
    parts = np.array([(f @ g.T / spread).ravel() for f, g in pairs])
    # Residuals are smaller than the errors they stand for.
    parts *= np.sqrt(n_rows / (n_rows - basis.shape[1]))
    flipped = []
    for done in range(0, n_resamples, _SIGNS_AT_ONCE):
        signs = rng.choice([-1.0, 1.0], (min(_SIGNS_AT_ONCE, n_resamples - done), len(parts)))
        flipped.append(_sums((signs @ parts).reshape(-1, *spread.shape), left_ends, right_ends))
    nulls = [np.vstack(flipped)]
    if blocks is not None:
        shifts = 1 + rng.permutation(n_rows - 1)[:n_resamples]
        nulls.append(_sums(_shifted(left, right, shifts), left_ends, right_ends))
    sums = _sums(observed[None], left_ends, right_ends)
    tiers = np.add.outer(np.arange(len(left_ends)), np.arange(len(right_ends))).ravel()
    return max(_best_of_tiers(sums, null, tiers, n_resamples) for null in nulls)


def _basis(mechanisms: Sequence[Mechanism]) -> np.ndarray:
    """Orthonormal functions of the strata, as columns: the mechanisms' terms, and finer curves.

    Curves too faint for either mechanism to keep would otherwise pass for dependence if shared.
    """
    n_rows = len(mechanisms[0].codes)
    bent: dict[int, np.ndarray] = {}
    for mechanism in mechanisms:
        codes = mechanism.input_codes(mechanism.parent_codes)
        for at in (at for term in mechanism.terms if term.price for at, _ in term.product):
            if not (levels := mechanism.inputs[at]).is_discrete:
                bent[id(levels)] = levels.scores[codes[at]]
    n_knots = min(int(2 * n_rows ** (1 / 3)), min(n_rows // 6, 200) // max(len(bent), 1))
    knots = np.linspace(-2.5, 2.5, n_knots)[:, None]
    curves = [np.maximum(scores - knots, 0) for scores in bent.values()]
    functions = np.vstack([np.ones(n_rows), *(each.design for each in mechanisms), *curves])
    sizes, directions = np.linalg.eigh(functions @ functions.T)
    kept = sizes > 1e-11 * sizes[-1]
    return functions.T @ (directions[:, kept] / np.sqrt(sizes[kept]))


def _features(
    mechanisms: Sequence[Mechanism],
    sizes: Sequence[int],
    modifiers: Sequence[np.ndarray],
    basis: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Functions of the residuals, freed of `basis`, and the last feature of each tier."""
    tiers: list[list[np.ndarray]] = [[] for _ in range(len(sizes) + 1)]
    for mechanism in mechanisms:
        if isinstance(mechanism.family, Mixture):
            waves = _waves(mechanism, sizes[-1], rng)
            for tier, part in zip(tiers, np.split(waves, sizes), strict=True):
                tier.extend(part)
        else:
            tiers[0].extend(mechanism.slopes)
    leading = tiers[0][:_MOST_FEATURES]
    tiers[-1] += [f * modifier for f in leading for modifier in modifiers]
    tiers[-1] += [f * g for f, g in combinations(leading, 2)]
    further = [f * modifier for f in tiers[1] for modifier in modifiers]
    further += [f * v * w for f in leading[:4] for v, w in combinations(modifiers[:8], 2)]
    further += [f * modifier**2 for f in leading for modifier in modifiers]
    tiers = [tier[:_MOST_FEATURES] for tier in [*tiers, further] if tier]
    features = np.array([feature for tier in tiers for feature in tier]).reshape(-1, len(basis))
    return features - features @ basis @ basis.T, np.cumsum([len(tier) for tier in tiers]) - 1


def _waves(mechanism: Mechanism, count: int, rng: np.random.Generator) -> np.ndarray:
    """Functions of each row's quantile in its predicted distribution: shift, spread and shape."""
    from scipy.special import ndtri

    assert isinstance(mechanism.family, Mixture)
    parameters = mechanism.parameters(mechanism.parent_codes)
    low, high = (mechanism.family.below(parameters, mechanism.codes + k) for k in (0, 1))
    quantiles = low + (high - low) * rng.random(len(low))
    normal = ndtri(np.clip(quantiles, 5e-4, 1 - 5e-4))
    waves = np.cos(np.pi * np.arange(3, count + 1)[:, None] * quantiles)
    return np.vstack([normal, np.minimum(normal**2, 6.0) - 0.97, waves])


def _shifted(left: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The standardised products of the features at each circular shift."""
    from scipy.fft import irfft, rfft

    n_rows = left.shape[1]

    def products(f: np.ndarray, g: np.ndarray) -> np.ndarray:
        spectra = rfft(g).conj()
        return np.array([irfft(row * spectra, n_rows)[:, shifts] for row in rfft(f)])

    spread = np.sqrt(np.abs(products(left**2, right**2))) + 1e-9
    return np.moveaxis(products(left, right) / spread, 2, 0)


def _sums(scores: np.ndarray, left_ends: np.ndarray, right_ends: np.ndarray) -> np.ndarray:
    """For each draw, the sum of squared scores within each pair of tiers."""
    sums = (scores**2).cumsum(axis=1)[:, left_ends].cumsum(axis=2)[:, :, right_ends]
    return sums.reshape(len(scores), -1)


def _best_of_tiers(observed: np.ndarray, null: np.ndarray, tiers: np.ndarray, wanted: int) -> float:
    # The cube root of a chi-squared variable is nearly normal, which makes the tiers comparable.
    roots = np.cbrt(np.vstack([observed, null]))
    best = ((roots - roots.mean(axis=0)) / (roots.std(axis=0) + 1e-12) - _HANDICAP * tiers).max(1)
    return (extended_p_value if len(null) < wanted else p_value)(best[0], best[1:])
