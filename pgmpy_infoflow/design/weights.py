"""Reading a column of weights, which may count observations or describe a survey."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..variables import Group, Name, label, labels
from .columns import FEW_VALUES, is_numeric
from .regimes import hashable_regimes
from .sample import are_probabilities

WEIGHT_TYPES = ("frequency", "survey")
# Nobody analyses a survey of so few people, and small tables of counts are often sparse.
_TOO_FEW_PEOPLE = 30


def checked_weights(name: Name, values: pd.Series) -> np.ndarray:
    if not is_numeric(name, values):
        raise InfoFlowError(f"the weights in column {label(name)} must be numbers")
    weights = values.to_numpy(float, na_value=np.nan)
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        raise InfoFlowError(
            f"the weights in column {label(name)} must be finite and not negative, but row "
            f"{values.index[bad.argmax()]} has {weights[bad.argmax()]}"
        )
    return weights


def is_survey(
    data: pd.DataFrame, weights: Name | None, weight_type: str | None, nodes: Group
) -> bool:
    """Whether the weights are sampling weights. Without `weight_type` they must be plain counts."""
    if weight_type is not None and weight_type not in WEIGHT_TYPES:
        raise InfoFlowError(f"weight_type must be {labels(WEIGHT_TYPES)}, not {weight_type!r}")
    if weights is None:
        if weight_type is not None:
            raise InfoFlowError("weight_type describes the weights, so name their column too")
        return False
    if weight_type is None and not _is_table_of_counts(data, weights, nodes):
        raise InfoFlowError(
            f"the rows look like individuals, so the weights in {label(weights)} are ambiguous. "
            'Give weight_type="survey" (--weight-type survey) if they are sampling weights, '
            'or "frequency" if each row was observed that many times.'
        )
    return weight_type == "survey"


def _is_table_of_counts(data: pd.DataFrame, weights: Name, nodes: Group) -> bool:
    """Whether each row is a cell: individuals would repeat configurations, and unevenly."""
    counts = checked_weights(weights, data[weights])
    if len(data) <= _TOO_FEW_PEOPLE or are_probabilities(counts.sum()):
        return True
    others = data.drop(columns=[weights]).apply(hashable_regimes)
    sizes = others.nunique(dropna=False)
    repeats_values = sizes <= max(FEW_VALUES, len(data) / 2)
    if not repeats_values[list(nodes)].all():
        return False
    repeats = others.loc[:, repeats_values].value_counts(dropna=False, sort=False)
    repeats = repeats[repeats > 0]
    if repeats.min() != repeats.max():
        return False
    # In a vast table individuals would not repeat either, but their weights would not start at 1.
    would_repeat = math.prod(sizes[repeats_values].tolist()) <= len(data) ** 2 / 10
    return would_repeat or bool(counts.min() <= 1 and not (counts % 1).any())
