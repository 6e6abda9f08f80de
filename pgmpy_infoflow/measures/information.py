"""Conditional mutual information."""

from __future__ import annotations

from ..queries import Options, Seed
from ..systems.conversion import SystemLike, as_system
from ..variables import Names
from .result import Result


def mutual_information(
    system: SystemLike,
    a: Names,
    b: Names,
    *,
    given: Names = (),
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> Result:
    """How much seeing `a` tells about `b` once `given` is known, in bits.

    Parameters
    ----------
    a, b
        A name, or a list of names. On a series, a bare `a` is its past and a bare `b` its present.
    given
        Names, whose states are averaged over, or a mapping from names to states.
    system, n_resamples, rng, n_jobs
        As in `information_flow`.

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, chapter 2.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.mutual_information(pif.papers.example_3(), "X", "Y", given="W").bits
    0.0
    """
    system = as_system(system)
    query = system.query(a, b, given, causal=False)
    options = Options(n_resamples, rng, n_jobs=n_jobs)
    return Result.of("mutual_information", query, system.information(query, options))
