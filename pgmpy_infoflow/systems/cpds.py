"""Causal effects as pgmpy's CPDs."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..laws.loadings import lengths, residual_lengths
from ..variables import Group, Name

if TYPE_CHECKING:
    from pgmpy.factors.continuous import LinearGaussianCPD
    from pgmpy.factors.discrete import TabularCPD

Cpd: TypeAlias = "TabularCPD | LinearGaussianCPD | list[LinearGaussianCPD]"


def tabular_cpd(
    outcomes: Group, do: Group, values: np.ndarray, states: Mapping[Name, Sequence[Hashable]]
) -> Cpd:
    """A `TabularCPD` from `values`, which has the axes of `do` and then those of `outcomes`.

    Several outcomes become one variable, named by their tuple, whose states are tuples.
    """
    from pgmpy.factors.discrete import TabularCPD

    variable: Name = outcomes[0]
    own = list(states[variable])
    if len(outcomes) > 1:
        variable, own = outcomes, list(product(*(states[name] for name in outcomes)))
    return TabularCPD(
        variable,
        len(own),
        values.reshape(-1, len(own)).T,
        evidence=list(do) or None,
        evidence_card=[len(states[name]) for name in do] or None,
        state_names={variable: own} | {name: list(states[name]) for name in do},
    )


def gaussian_cpd(
    outcomes: Group, do: Group, intercepts: np.ndarray, slopes: np.ndarray, loadings: np.ndarray
) -> Cpd:
    """A `LinearGaussianCPD` for `outcomes = intercepts + slopes @ do + loadings @ unit noises`.

    Any square root of the noise's covariance serves as `loadings`. Several outcomes give a list of
    CPDs, each conditional on the outcomes before it.
    """
    from pgmpy.factors.continuous import LinearGaussianCPD

    means = np.column_stack([intercepts, slopes])
    spreads = residual_lengths(loadings)
    scales = np.where(spreads > 0, lengths(loadings), np.inf)
    cpds = []
    for number, name in enumerate(outcomes):
        earlier = loadings[:number] / scales[:number, None]
        weights = np.linalg.pinv(earlier.T) @ loadings[number] / scales[:number]
        beta = [*(means[number] - weights @ means[:number]), *weights]
        cpds.append(
            LinearGaussianCPD(name, beta, float(spreads[number]), [*do, *outcomes[:number]])
        )
    return cpds if len(cpds) > 1 else cpds[0]
