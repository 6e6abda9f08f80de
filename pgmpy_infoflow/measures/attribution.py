"""Shapley's shares of the flow from several sources."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..errors import InfoFlowError
from ..estimators import choice
from ..estimators.fit import Fit, Replicates
from ..estimators.parts import part_of
from ..inference.information import SamplingError, infer
from ..laws.law import Law
from ..laws.mixture import MixedLaw
from ..laws.sample import SampleLaw
from ..laws.table import TableLaw
from ..queries import LEVEL, MAX_UNSUPPORTED, Options, Seed
from ..systems.base import System, TimedSystem
from ..systems.conversion import SystemLike, as_system
from ..systems.fitted import Fitted, acting_groups, independent_law, source_groups
from ..tasks import progress
from ..variables import Group, Names, as_group, labels, without
from .shares import shares_table

# All orders of n sources take n 2^(n - 1) laws. Each limit is a few seconds' work, and allows all
# orders of ten sources without resampling, six with it, and four if the laws are simulated.
_MOST_LAWS, _MOST_RESAMPLED_LAWS, _MOST_SIMULATED_LAWS = 5_120, 192, 32
# Large tables get fewer laws, so that all together hold about this many numbers.
_MOST_NUMBERS = 50_000_000
# Fewer pairs of orders could not show the error of sampling them.
_FEWEST_PAIRS = 4

Hidden = frozenset[int]


def attribute(
    system: SystemLike,
    target: Names,
    sources: Names = None,
    *,
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
) -> pd.DataFrame:
    """Which cause matters most: each source's share of the joint flow into `target`, in bits.

    The sources are set independently, each by its own distribution, so a mere correlate gets
    nothing. A share is what a source adds to those before it, averaged over their orders.

    Parameters
    ----------
    sources
        By default the target's parents, or for series all the others.
    system, target, n_resamples, rng, max_unsupported
        As in `information_flow`.

    Returns
    -------
    DataFrame
        A row per `source`, whose `bits` sum to the joint flow, `attrs["total"]`. The interval `low`
        to `high` allows for the rows, and for the orders if they are too many to try all. From
        data there are also `p_value` and `raw_bits`.

    References
    ----------
    Shapley (1953), A value for n-person games.
    Mitchell, Cooper, Frank and Holmes (2022), Sampling permutations for Shapley value estimation.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.attribute(pif.papers.example_3(), "Z")[["source", "bits"]]
      source  bits
    0      X   0.5
    1      Y   0.5
    """
    system, options = as_system(system), Options(n_resamples, rng, max_unsupported)
    names = _parents(system, target) if sources is None else as_group(system.listed(sources))
    query, groups = source_groups(system, names, target, ())
    fitted = independent_law(system, query, groups, options, choice.fit)
    figures, notes = np.zeros((len(names), 5)) + [0, 0, 0, 1, 0], []
    if fitted is not None:
        groups = acting_groups(fitted.query, groups)
        sizes = [fitted.size(group) for group in groups if group]
        n_pairs = _n_pairs(fitted, len(sizes), options)
        generator = options.generator()
        orders = [generator.permutation(len(sizes)).tolist() for _ in range(n_pairs)]
        shares = [
            _share(fitted, sizes, own, orders, options)
            for own in progress(range(len(sizes)), "sources")
        ]
        figures[[*map(bool, groups)]] = shares
        notes = [f"The shares average {2 * n_pairs} random orders of the sources."] * bool(n_pairs)
    table = shares_table("source", names, query, figures[:, 4], figures[:, :4], fitted, notes)
    is_tested = fitted.is_tested(options) if fitted else n_resamples != 0
    return table if is_tested else table.drop(columns=["p_value", "raw_bits"])


def _parents(system: System, target: Names) -> Group:
    targets = as_group(system.listed(target))
    if isinstance(system, TimedSystem):
        if not set(targets) <= set(system.variables):
            raise InfoFlowError("name the sources, since the target is at a single step")
        parents = without(system.variables, targets)
    else:
        system.require_variables(targets)
        system.graph.require_directed("finding the target's parents")
        graph = system.measured_graph
        parents = without((parent for name in targets for parent in graph.parents[name]), targets)
    if not parents:
        raise InfoFlowError(f"{labels(targets)} has no causes in the graph to attribute it to")
    return parents


def _n_pairs(fitted: Fitted, count: int, options: Options) -> int:
    """How many random orders to take, each with its reverse; 0 to take them all."""
    law, is_tested = fitted.fit.law, fitted.is_tested(options)
    most = _MOST_RESAMPLED_LAWS if is_tested else _MOST_LAWS
    if isinstance(law, SampleLaw):
        most = _MOST_SIMULATED_LAWS
    elif isinstance(law, TableLaw):
        batches = [laws for laws, _ in fitted.fit.replicates().batches] if is_tested else [law]
        most = min(most, _MOST_NUMBERS // sum(len(own.bits()) * law.target.size for own in batches))
    pairs = max(most // (2 * count), _FEWEST_PAIRS)
    return 0 if 2 ** (count - 1) <= 2 * pairs else pairs


def _share(
    fitted: Fitted, sizes: Sequence[int], own: int, orders: list[list[int]], options: Options
) -> list[float]:
    """Bits, low, high, p-value and raw bits, of the law in which the order is drawn too."""
    others = [number for number in range(len(sizes)) if number != own]
    later: list[Hidden] = [
        frozenset(order[order.index(own) + 1 :]) for one in orders for order in (one, one[::-1])
    ]
    weights = np.full(len(later), 1 / max(len(later), 1))
    if not orders:
        later = [frozenset(some) for n in range(len(sizes)) for some in combinations(others, n)]
        weights = 1 / np.array([len(sizes) * math.comb(len(others), len(some)) for some in later])
    is_tested = fitted.is_tested(options)
    fits = [part_of(fitted.fit, sizes, own, hidden, is_tested) for hidden in later]
    values = np.array([fit.law.bits()[0] for fit in fits])
    raw, variance = weights @ values, 0.0
    if orders and np.isfinite(raw):
        variance = values.reshape(-1, 2).mean(axis=1).var(ddof=1) / len(orders)
    margin = stdtrit(len(orders) - 1, 1 - LEVEL / 2) * math.sqrt(variance) if variance else 0.0
    if not is_tested or np.isinf(raw):
        return [raw, max(raw - margin, 0.0), raw + margin, np.nan, raw]
    error = SamplingError.of(_mixed(fits, weights))
    # The error of sampling the orders grows with the bits, as the linear term's does.
    error = replace(error, slope=error.slope + (margin / 2) ** 2 / max(raw, error.noise.mean))
    is_open = isinstance(fitted.fit.law, SampleLaw) and any(fit.open_range for fit in fits)
    found = infer(raw, error, error.noise, fitted.search_weight, (raw, np.inf) if is_open else None)
    return [*map(float, vars(found).values()), raw]


def _mixed(fits: Sequence[Fit], weights: np.ndarray) -> Replicates[Law]:
    parts = [fit.replicates() for fit in fits]
    batches = [
        (MixedLaw([laws for laws, _ in batch], weights), batch[0][1])
        for batch in zip(*(part.batches for part in parts), strict=True)
    ]
    return Replicates(MixedLaw([part.centre for part in parts], weights), batches)
