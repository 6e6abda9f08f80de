"""Noticing that a source was assigned by group (Abadie, Athey, Imbens and Wooldridge 2023)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from ..errors import InfoFlowError
from ..regression.least_squares import independent, regress
from ..regression.terms import FEW_LEVELS
from ..variables import Group, Name, label, without
from .moments import Encoding
from .sample import Column, Dependence, Sample

# Fewer groups than this are other names for the source's values, and could not show a variance.
_FEWEST_CLUSTERS = 6
# A look at this many rows rules out most columns.
_GLANCE = 2_000
# A few rows may differ from their group, by mistake or by crossing over: this share of those that
# differ from the commonest value.
_MOST_EXCEPTIONS = 0.1
# Ignoring a real correlation inflates the test far more than clustering needlessly costs.
_CORRELATION_LEVEL = 0.25
# A column with a larger share of empty rows describes some rows, and does not group them all.
_MOST_LOST = 0.2
# The numbers of schools seldom show a trend in the target at this level.
_TREND_LEVEL = 0.01
# Steps within this share of the usual one count as even, as the lengths of months do.
_EVEN = 0.12
# With fewer clusters than this for each of a source's amounts, counts could not show their scatter.
_CLUSTERS_A_VALUE = 4


def has_few_clusters(sample: Sample, source: Group) -> bool:
    """Whether a source has so many amounts that its clusters can only show a line or a curve."""
    units = sample.dependence.units
    return units is not None and any(
        len(np.unique(units)) < _CLUSTERS_A_VALUE * len(sample.columns[name].states or ())
        for name in _amounts(sample, source)
    )


def require_replication(sample: Sample, source: Group) -> None:
    """Refuse a source with one cluster in each state, whose effect is that of the clusters."""
    for name in without(source, _amounts(sample, source)):
        column, units = sample.columns[name], sample.dependence.units
        if column.is_discrete and units is not None:
            pairs = np.unique(units * len(column.states or ()) + column.values)
            if 1 < len(pairs) == len(np.unique(column.values)):
                raise InfoFlowError(
                    f"each state of {label(name)} occurs in just one of the "
                    f"{sample.dependence.name}, so its effect cannot be told from theirs"
                )


def _amounts(sample: Sample, names: Group) -> Group:
    """The discrete columns that a regression takes as numbers."""
    columns = sample.columns
    return tuple(
        n for n in names if columns[n].is_numeric and len(columns[n].states or ()) > FEW_LEVELS
    )


def assignment_groups(data: pd.DataFrame, source: Group, unused: Group) -> dict[Name, np.ndarray]:
    """The unused columns that repeat, and within whose groups the source hardly varies."""
    found = {}
    for name in unused:
        for rows in (data.iloc[:_GLANCE], data):
            try:
                groups, levels = pd.factorize(rows[name], sort=True)
            except TypeError:
                break
            # A row whose group was not recorded is a group by itself.
            lost = groups < 0
            groups[lost] = len(levels) + np.arange(lost.sum())
            values = [pd.factorize(rows[column])[0] for column in source]
            if lost.mean() > _MOST_LOST or not all(_is_constant_within(v, groups) for v in values):
                break
        else:
            varies = any(own.max() > 0 for own in values)
            if varies and _FEWEST_CLUSTERS <= len(levels) <= len(data) / 1.5:
                settings = data[source[0]][~lost].groupby(groups[~lost]).first()
                if not _is_recoded(settings, levels):
                    found[name] = groups
    return found


def _is_recoded(settings: pd.Series, levels: pd.Index) -> bool:
    """Whether a column's sorted `levels` only restate the source's `settings` in them.

    A square or a logarithm follows the source in uneven steps, where years would take even ones;
    and labels stand for consecutive codes.
    """
    if not settings.is_unique or settings.dtype.kind not in "iuf":
        return False
    if not settings.is_monotonic_increasing and not settings.is_monotonic_decreasing:
        return bool(settings.max() - settings.min() == len(settings) - 1)
    if levels.dtype.kind not in "iufM":
        return False
    steps = np.diff(np.asarray(levels.values).astype(float))
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < _EVEN) <= 0.5)


def _is_constant_within(values: np.ndarray, groups: np.ndarray) -> bool:
    seen, some = values >= 0, np.zeros(groups.max() + 1, values.dtype)
    some[groups[seen]] = values[seen]
    differing = np.count_nonzero((some[groups] != values)[seen])
    return bool(
        differing <= _MOST_EXCEPTIONS * (seen.sum() - np.bincount(values[seen], None, 1).max())
    )


def clustered(
    sample: Sample, source: Group, target: Group, candidates: dict[Name, np.ndarray]
) -> Sample | None:
    """The sample clustered by the candidate within which the target is most correlated, if any."""
    # Indicators for a source's many amounts could take up all that differs between the groups.
    amounts = {name: Column(sample.columns[name].numbers) for name in _amounts(sample, source)}
    encoding = Encoding.of(linear := sample.with_columns(amounts))
    matrix = encoding.matrix(linear)
    gram = matrix @ matrix.T
    outcomes = [position for name in target for position in encoding.positions[name]]
    predictors = independent(gram, [p for p in range(len(gram)) if p not in outcomes])
    residuals = matrix[outcomes] - regress(gram, predictors, outcomes)[0].T @ matrix[predictors]
    n_source = sum(len(encoding.positions[name]) for name in source)
    best, most = None, 0.0
    for name, numbers in candidates.items():
        groups = np.unique(numbers, return_inverse=True)[1]
        sizes = np.bincount(groups)
        between = sum(np.square(np.bincount(groups, row)) @ (1 / sizes) for row in residuals)
        dof = len(sizes) - 1 - n_source, sample.n_rows - len(sizes)
        if min(dof) < 2 or _is_derived(sample.columns[source[0]].numbers, groups, residuals[0]):
            continue
        ratio = between / dof[0] / max((np.square(residuals).sum() - between) / dof[1], 1e-300)
        if fdtrc(*dof, ratio) < _CORRELATION_LEVEL and ratio > most:
            words = f"{len(sizes):,} clusters of {label(name)}"
            best, most = Dependence(words, groups, sample.dependence.strata), float(ratio)
    return None if best is None else replace(sample, dependence=best)


def _is_derived(source: np.ndarray, groups: np.ndarray, residuals: np.ndarray) -> bool:
    """Whether the groups are values of a measurement that the source was computed from.

    A degree follows the years of schooling in order, and so does the wage within each degree.
    """
    sizes = np.bincount(groups)
    settings, means = (np.bincount(groups, own) / sizes for own in (source, residuals))
    steps = np.diff(settings).round(9)
    if steps.min() < 0 < steps.max() or steps.all():
        return False
    matrix = np.array([np.ones(len(sizes)), settings, np.arange(len(sizes)), means])
    gram = matrix * sizes @ matrix.T
    flat, sloped = (regress(gram, independent(gram, range(n)), [3])[1].item() for n in (2, 3))
    dof = len(sizes) - 3
    return bool(fdtrc(1, dof, (flat - sloped) / max(sloped, 1e-300) * dof) < _TREND_LEVEL)
