"""The sampling error of a statistic with corners, such as a maximum, which a jackknife misses.

The multiplier bootstrap adds the jackknife's small changes with normal weights, which makes laws
that differ from the fit as much as the fit differs from the truth.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import TypeVar

import numpy as np

from ..estimators.fit import Replicates
from ..laws.gaussian import GaussianLaw
from ..laws.table import TableLaw, normalised
from ..queries import LEVEL
from .information import Inference
from .nulls import Drawn

Drawable = TypeVar("Drawable", TableLaw, GaussianLaw)


def drawn_laws(replicates: Replicates[Drawable], rng: np.random.Generator, count: int) -> Drawable:
    """Laws around the centre. Probabilities move as roots, whose variance is steady."""
    centre = replicates.centre
    scale: Callable[[np.ndarray], np.ndarray] = (
        np.sqrt if isinstance(centre, TableLaw) else np.asarray
    )
    drawn = {item.name: scale(getattr(centre, item.name)) for item in fields(centre)}
    for laws, replication in replicates.batches:
        weights, n_replicates = None, max(len(getattr(laws, name)) for name in drawn)
        for name in drawn:
            own: np.ndarray = scale(getattr(centre, name))
            changes = np.broadcast_to(
                scale(getattr(laws, name)) - own, (n_replicates, *own.shape[1:])
            )
            errors, dof = replication.slow_errors(changes.reshape(len(changes), -1))
            if weights is None:
                weights = rng.standard_normal((count, len(errors)))
                if math.isfinite(dof):
                    weights /= np.sqrt(rng.chisquare(max(dof, 2), (count, 1)) / max(dof, 2))
            drawn[name] = drawn[name] + (weights @ errors).reshape(count, *changes.shape[1:])
    if isinstance(centre, TableLaw):
        return TableLaw(*(normalised(roots**2, -1) for roots in drawn.values()))
    positive = partial(_through_root, drawn, centre)
    return GaussianLaw(positive("source"), drawn["slopes"], positive("noise"))


def _through_root(drawn: dict[str, np.ndarray], centre: GaussianLaw, name: str) -> np.ndarray:
    """A drawn covariance whose change is made to its root, so that it stays positive."""
    own = getattr(centre, name)
    factor = np.eye(own.shape[-1]) + (drawn[name] - own) @ np.linalg.pinv(own, hermitian=True) / 2
    return factor @ own @ factor.mT


def infer_symmetric(raw: np.ndarray, errors: np.ndarray) -> Inference:
    """For amounts of information with errors of shape (draws, amounts): Hall's (1988) interval.

    Unlike percentiles, it can reach a true zero, and it does so when its test does not reject.
    """
    nulls = [Drawn(np.abs(own)) for own in errors.T]
    margins = np.array([null.critical_value(LEVEL) for null in nulls])
    p_values = np.array([null.p_value(bits) for null, bits in zip(nulls, raw, strict=True)])
    bias = np.clip(errors.mean(axis=0), -margins, margins)
    return Inference(
        np.maximum(raw - bias, 0), np.maximum(raw - margins, 0), raw + margins, p_values
    )
