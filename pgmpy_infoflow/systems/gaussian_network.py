"""Exact answers from a linear Gaussian network, in closed form."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from math import isfinite
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InfoFlowError
from ..laws.gaussian import GaussianLaw
from ..laws.loadings import bits_from_row, gaussian_bits, lengths, settled, signal_bits
from ..limits import require_memory
from ..queries import QUANTILES, Means, Options, Query
from ..tasks import progress
from ..variables import Group, Name, label, without
from .cpds import Cpd, gaussian_cpd
from .network import Network

if TYPE_CHECKING:
    from pgmpy.factors.continuous import LinearGaussianCPD

# About this many arrays as large as the loadings are alive at once.
_COPIES = 6


class Equation(NamedTuple):
    """The parts of a `LinearGaussianCPD` that a network reads. `beta` starts with the intercept."""

    evidence: Sequence[Name]
    beta: Sequence[float]
    std: float


class Expansion(NamedTuple):
    """Variables as `intercepts + slopes @ do + loadings @ unit noises`."""

    intercepts: np.ndarray
    slopes: np.ndarray
    loadings: np.ndarray


class GaussianNetwork(Network["LinearGaussianCPD"]):
    """A network whose CPDs are `LinearGaussianCPD` or `Equation` objects.

    In a linear model the states of a condition shift means only, so they never change the bits.
    """

    def __init__(
        self,
        parents: Mapping[Name, Collection[Name]],
        cpds: Mapping[Name, LinearGaussianCPD],
        latents: Collection[Name] = (),
    ) -> None:
        super().__init__(parents, cpds, latents)
        self._equations: dict[Name, Equation] = {}

    def effect(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> Cpd:
        self.check(outcomes + do)
        free = without(do, fixed)
        intercepts, slopes, loadings = self._expand(outcomes, (*free, *fixed))
        intercepts = intercepts + slopes[:, len(free) :] @ _numbers(fixed)
        return gaussian_cpd(outcomes, free, intercepts, slopes[:, : len(free)], loadings)

    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        self.check(query.variables)
        if state is not None:
            raise InfoFlowError(f"{label(query.target[0])} is continuous, so it has no states")
        usual = self._expand(query.source + query.averaged)
        spread = lengths(usual.loadings)[0]
        values = usual.intercepts[0] + spread * np.array([*map(NormalDist().inv_cdf, QUANTILES)])
        effect = self._expand(query.target, (*query.source, *query.averaged, *query.fixed))
        (slopes,), rest = effect.slopes, np.r_[usual.intercepts[1:], _numbers(query.fixed)]
        return Means(values.tolist(), effect.intercepts + slopes[0] * values + slopes[1:] @ rest)

    def causal_strength(self, source: Name, target: Name, options: Options) -> float:
        self._check_edge(source, target)
        parents, beta, std = self._equations[target]
        signal = abs(beta[1 + parents.index(source)]) * lengths(self._expand((source,)).loadings)
        return float(signal_bits(signal[0], np.asarray(std)))

    def is_causally_independent(self, query: Query) -> bool:
        self.check(query.variables)
        slopes = self._expand(query.target, query.source + query.condition).slopes
        return not slopes[:, : len(query.source)].any()

    def law(self, query: Query) -> GaussianLaw:
        """The law of equation 9, as a batch of one."""
        _numbers(query.fixed)
        source = self._expand(query.source, query.condition).loadings[None]
        _, slopes, noise = self._expand(query.target, query.source + query.condition)
        return GaussianLaw(
            source @ source.mT, slopes[None, :, : len(query.source)], (noise @ noise.T)[None]
        )

    def _bits(self, query: Query) -> float:
        n_given, n_sources = len(query.condition), len(query.source)
        if not query.causal:
            rows = self._expand(query.variables).loadings
            given, source, target = np.split(rows, [n_given, n_given + n_sources])
            return gaussian_bits(source, target, given)
        # Equation 9 draws the source in one copy of the network, and the target in another.
        source = self._expand(query.source, query.condition).loadings
        _, slopes, noise = self._expand(query.target, query.source + query.condition)
        slopes = slopes[:, :n_sources]
        signal = settled(slopes @ source, np.abs(slopes) @ np.abs(source))
        source = np.hstack([source, np.zeros((n_sources, noise.shape[1]))])
        return gaussian_bits(source, np.hstack([signal, noise]), source[:0])

    def _all_pairs(self, causal: bool) -> np.ndarray:
        names = self.variables
        paths = self._path_sums(names, list(reversed(self.ancestry(names))), names)
        loadings = paths * [self._equations[name].std for name in names]
        spreads = lengths(loadings)
        bits = np.zeros(paths.shape)
        for source in progress(range(len(names)), "pairs"):
            if not causal:
                bits[source] = bits_from_row(loadings[source], loadings)
                continue
            reached = np.flatnonzero(paths[:, source])
            slopes = paths[reached, source]
            signal = np.outer(slopes, loadings[source])
            noise = settled(loadings[reached] - signal, np.abs(signal))
            spread = lengths(noise)
            values = signal_bits(np.abs(slopes) * spreads[source], spread)
            # Where the subtraction has lost digits, a query of its own keeps them.
            is_sure = lengths(np.where(noise == 0, 0, signal)) <= 1e4 * spread
            bits[source, reached] = np.where(is_sure, values, np.nan)
        np.fill_diagonal(bits, 0)
        return bits

    def _expand(self, outcomes: Group, do: Group = ()) -> Expansion:
        nodes = self.ancestry(outcomes, do)[::-1]
        paths = self._path_sums(outcomes, nodes, (*do, *nodes))
        slopes, paths = paths[:, : len(do)], paths[:, len(do) :]
        equations = [self._equations[node] for node in nodes]
        intercepts = paths @ [equation.beta[0] for equation in equations]
        return Expansion(intercepts, slopes, paths * [equation.std for equation in equations])

    def _path_sums(self, outcomes: Group, nodes: list[Name], columns: Group) -> np.ndarray:
        """How far each outcome moves with each of `columns`, through `nodes` (effects first)."""
        n_numbers = _COPIES * len(outcomes) * len(columns)
        require_memory(n_numbers, "this Gaussian query", "Name fewer variables")
        totals: dict[Name, np.ndarray] = defaultdict(lambda: np.zeros(len(outcomes)))
        magnitudes: dict[Name, np.ndarray] = defaultdict(lambda: np.zeros(len(outcomes)))
        totals.update(zip(outcomes, np.eye(len(outcomes)), strict=True))
        with np.errstate(over="ignore", invalid="ignore"):
            for node in nodes:
                parents, beta, _ = self._equations[node]
                total = settled(totals[node], magnitudes[node])
                for parent, weight in zip(parents, beta[1:], strict=True):
                    totals[parent] += weight * total
                    magnitudes[parent] += np.abs(weight * total)
        magnitude = np.array([magnitudes[name] for name in columns]).T
        if not magnitude.max() < 1e200:
            raise InfoFlowError("the model's coefficients multiply to more than 1e200 along a path")
        return settled(np.array([totals[name] for name in columns]).T, magnitude)

    def _listed_parents(self, cpd: LinearGaussianCPD) -> Sequence[Name]:
        return cpd.evidence

    def _read(self, nodes: list[Name]) -> None:
        for node in nodes:
            cpd = self.cpds[node]
            try:
                *beta, std = map(float, [*np.ravel(cpd.beta), *np.ravel(cpd.std)])
            except (TypeError, ValueError):
                beta, std = [], np.nan
            if (
                len(beta) != 1 + len(cpd.evidence)
                or not all(map(isfinite, [*beta, std]))
                or std < 0
            ):
                raise InfoFlowError(
                    f"the CPD of {label(node)} needs a finite intercept, a finite coefficient for "
                    "each parent, and a finite standard deviation of 0 or more"
                )
            self._equations[node] = Equation(tuple(cpd.evidence), beta, std)

    def _check_states(self, query: Query) -> None:
        _numbers(query.fixed)


def _numbers(fixed: Mapping[Name, Hashable]) -> np.ndarray:
    for name, value in fixed.items():
        if not (isinstance(value, Real) and isfinite(value)):
            raise InfoFlowError(
                f"{label(name)} is continuous, and {value!r} is not a finite number"
            )
    return np.array(list(fixed.values()), dtype=float)
