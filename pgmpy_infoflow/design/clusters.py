"""Noticing that a source was assigned by group (Abadie, Athey, Imbens and Wooldridge 2023)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..regression.least_squares import independent, regress
from ..variables import Group, Name, label
from .moments import Encoding
from .plan import Plan
from .sample import Dependence, Sample

# Fewer groups than this are other names for the source's values, and could not show a variance.
_FEWEST_CLUSTERS = 6
# A look at this many rows rules out most columns.
_GLANCE = 2_000
# A few rows may differ from their group, by mistake or by crossing over: this share of those that
# differ from the commonest value.
_MOST_EXCEPTIONS = 0.1
# Ignoring a real correlation inflates the test far more than clustering needlessly costs.
_CORRELATION_LEVEL = 0.25


def assignment_groups(data: pd.DataFrame, source: Group, unused: Group) -> Iterator[Name]:
    """The unused columns that repeat, and within whose groups the source hardly varies."""
    glance = data.iloc[:_GLANCE]
    for name in unused:
        for rows in (glance, data):
            try:
                groups, levels = pd.factorize(rows[name])
            except TypeError:
                break
            values = [pd.factorize(rows[column])[0] for column in source]
            if (groups < 0).any() or not all(_is_constant_within(v, groups) for v in values):
                break
        else:
            varies = any(own.max() > 0 for own in values)
            if varies and _FEWEST_CLUSTERS <= len(levels) <= len(data) / 1.5:
                yield name


def _is_constant_within(values: np.ndarray, groups: np.ndarray) -> bool:
    seen, some = values >= 0, np.zeros(groups.max() + 1, values.dtype)
    some[groups[seen]] = values[seen]
    differing = np.count_nonzero((some[groups] != values)[seen])
    return bool(
        differing <= _MOST_EXCEPTIONS * (seen.sum() - np.bincount(values[seen], None, 1).max())
    )


def clustered(sample: Sample, plan: Plan, candidates: dict[Name, np.ndarray]) -> Sample | None:
    """The sample clustered by the candidate within which the target is most correlated, if any."""
    encoding = Encoding.of(sample)
    matrix = encoding.matrix(sample)
    gram = matrix @ matrix.T
    outcomes = [position for name in plan.query.target for position in encoding.positions[name]]
    predictors = independent(gram, [p for p in range(len(gram)) if p not in outcomes])
    residuals = matrix[outcomes] - regress(gram, predictors, outcomes)[0].T @ matrix[predictors]
    n_source = sum(len(encoding.positions[name]) for name in plan.query.source)
    best, most = None, 0.0
    for name, groups in candidates.items():
        sizes = np.bincount(groups)
        between = sum(np.square(np.bincount(groups, row)) @ (1 / sizes) for row in residuals)
        dof = len(sizes) - 1 - n_source, sample.n_rows - len(sizes)
        if min(dof) < 1:
            continue
        ratio = between / dof[0] / max((np.square(residuals).sum() - between) / dof[1], 1e-300)
        if fdtrc(*dof, ratio) < _CORRELATION_LEVEL and ratio > most:
            words = f"{len(sizes):,} clusters of {label(name)}"
            best, most = Dependence(words, groups, sample.dependence.strata), float(ratio)
    return None if best is None else replace(sample, dependence=best)
