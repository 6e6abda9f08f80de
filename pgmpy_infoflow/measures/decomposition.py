"""The flow from two sources, split into unique, redundant and synergistic parts."""

from __future__ import annotations

from typing import cast

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..estimators import choice
from ..estimators.fit import Replicates
from ..inference.bootstrap import drawn_laws, infer_symmetric
from ..laws.decomposition import gaussian_parts, table_parts
from ..laws.gaussian import GaussianLaw
from ..laws.law import Law
from ..laws.table import TableLaw
from ..limits import require_memory
from ..queries import MAX_UNSUPPORTED, Options, Seed
from ..systems.conversion import SystemLike, as_system
from ..systems.fitted import Fitted, acting_groups, independent_law, source_groups
from ..variables import Names, as_group, labels
from .shares import shares_table

REDUNDANCIES = ("broja", "min")
# BROJA's search solves equations in this many unknowns at most, which takes a few seconds.
_MOST_PAIRS = 1_024
# Each of its steps holds about this many arrays of its size.
_COPIES = 5


def decompose(
    system: SystemLike,
    sources: Names,
    target: Names,
    *,
    do: Names = (),
    redundancy: str = "broja",
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
) -> pd.DataFrame:
    """Whether two causes act alone, stand in for each other, or act only together.

    The sources are set independently, each by its own distribution.

    Parameters
    ----------
    sources
        Two variables, both discrete or in a Gaussian law.
    redundancy
        "broja" for the measure of Bertschinger and colleagues, or "min" for Williams and Beer's.
    system, target, do, n_resamples, rng, max_unsupported
        As in `information_flow`.

    Returns
    -------
    DataFrame
        A row per `part`: each source's name for what is unique to it, "redundant" and
        "synergistic". Their `bits` sum to the joint flow, `attrs["total"]`. From data there are
        also `low`, `high`, `p_value` and `raw_bits`.

    References
    ----------
    Williams and Beer (2010), Nonnegative decomposition of multivariate information.
    Bertschinger, Rauh, Olbrich, Jost and Ay (2014), Quantifying unique information.

    Examples
    --------
    In the diamond, Z is the exclusive or of X and Y, so neither tells anything alone.

    >>> import pgmpy_infoflow as pif
    >>> pif.decompose(pif.papers.example_3(), ["X", "Y"], "Z")
              part  bits
    0            X   0.0
    1            Y   0.0
    2    redundant   0.0
    3  synergistic   1.0
    """
    system, options = as_system(system), Options(n_resamples, rng, max_unsupported)
    names = as_group(system.listed(sources))
    if len(names) != 2:
        raise InfoFlowError(f"decompose takes two sources, not {len(names)}; attribute takes more")
    if redundancy not in REDUNDANCIES:
        raise InfoFlowError(f'redundancy must be "broja" or "min", not {redundancy!r}')
    query, groups = source_groups(system, names, target, do)
    fitted = independent_law(system, query, groups, options, choice.fit_table_or_gaussian)
    rows = [*names, "redundant", "synergistic"]
    if fitted is None:
        zeros = np.zeros((4, 4)) + [0, 0, 0, 1]
        return shares_table("part", rows, query, np.zeros(4), None if n_resamples == 0 else zeros)
    first, second = map(fitted.size, acting_groups(fitted.query, groups))
    count = _n_draws(fitted, first, second, redundancy, options)

    def parts(law: Law) -> np.ndarray:
        if isinstance(law, TableLaw):
            return table_parts(law, (first, second), redundancy)
        assert isinstance(law, GaussianLaw)
        return gaussian_parts(law, (first, second))

    (raw,), figures = parts(fitted.fit.law), None
    if count:
        replicates = cast(Replicates[TableLaw], fitted.fit.replicates())
        errors = parts(drawn_laws(replicates, options.generator(), count)) - parts(
            replicates.centre
        )
        figures = np.transpose([*vars(infer_symmetric(raw, errors)).values()])
    return shares_table("part", rows, query, raw, figures, fitted)


def _n_draws(fitted: Fitted, first: int, second: int, redundancy: str, options: Options) -> int:
    """The number of bootstrap draws, once the law is known to be one that can be decomposed."""
    law, query, size = fitted.fit.law, fitted.query, 0
    if isinstance(law, GaussianLaw):
        if law.noise.shape[-1] > 1:
            raise InfoFlowError(
                f"a Gaussian decomposition has one target, not {labels(query.target)}"
            )
        if np.isinf(law.bits()).any():
            raise InfoFlowError(
                f"the sources decide {labels(query.target)}, so the flow is infinite"
            )
    elif isinstance(law, TableLaw) and redundancy == "broja":
        if first * second > _MOST_PAIRS:
            raise TooLargeError(
                f"the sources have {first * second:,} pairs of states, and BROJA takes up to "
                f'{_MOST_PAIRS:,}. Use fewer states, or redundancy="min".'
            )
        size = law.target.size * (first + second) + law.source.size * first * second
    # A search costs tens of times what the information of its table does.
    count = options.n_draws(30 * size) * fitted.is_tested(options)
    require_memory(_COPIES * size * max(count, 1), "this decomposition", "Use fewer states")
    return count
