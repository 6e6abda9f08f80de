"""Conditional mutual information."""

from __future__ import annotations

from typing import Any

from ..queries import Options, Seed
from ..systems.conversion import as_system
from ..variables import Names
from .result import Result


def mutual_information(
    system: Any,
    a: Names,
    b: Names,
    *,
    given: Names = (),
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Result:
    """How much seeing `a` tells about `b` once `given` is known, in bits.

    On a series, a bare `a` is its past and a bare `b` its present. The other arguments are those
    of `information_flow`.
    """
    system = as_system(system)
    query = system.query(a, b, given, causal=False)
    options = Options(n_resamples, rng, n_jobs=n_jobs)
    return Result.of("mutual_information", query, system.information(query, options))
