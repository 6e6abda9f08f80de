"""The direction and size of an effect, in the target's own units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..queries import MAX_UNSUPPORTED, Among, Means, Options, Query
from ..rounding import figure, span
from ..systems.base import System
from ..systems.conversion import SystemLike, as_system
from ..variables import Name, Names, label, labels

# Exact means that agree to this share of their size differ by rounding alone.
_SAME_MEAN = 1e-12


def average_effect(
    system: SystemLike,
    source: Name,
    target: Name | Mapping[Name, Hashable],
    *,
    do: Names = (),
    among: Among = None,
    max_unsupported: float = MAX_UNSUPPORTED,
) -> pd.DataFrame:
    """The target's mean, or its risk, when the source is set to each of its values.

    Parameters
    ----------
    source
        One variable. A continuous one is set to five of its quantiles, from 10% to 90%.
    target
        One variable. With two labels the mean is the risk of the second, and `{name: state}` gives
        the risk of any state.
    system, do, among, max_unsupported
        As in `information_flow`.

    Returns
    -------
    DataFrame
        A row per `value` of the source, lowest first: the `mean` with its 95% confidence interval
        `low` to `high`, and its `difference` from the first row's, from `difference_low` to
        `difference_high`. `attrs["summary"]` says it in a sentence.

    References
    ----------
    Robins, Sued, Lei-Gomez and Rotnitzky (2007), on doubly robust weighted regression.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    >>> trial = pif.Observations(counts, [("x", "y")], weights="n")
    >>> pif.average_effect(trial, "x", "y")[["value", "mean", "difference"]]
       value  mean  difference
    0      0   0.2         0.0
    1      1   0.5         0.3
    """
    system, state = as_system(system), None
    if isinstance(target, Mapping) and len(target) == 1:
        ((target, state),) = target.items()
    query = system.causal_query(source, target, do, among)
    if len(query.source) > 1 or len(query.target) > 1:
        raise InfoFlowError(
            f"an average effect is of one variable on one other, not of {labels(query.source)} on "
            f"{labels(query.target)}"
        )
    found = system.means(query, state, Options(max_unsupported=max_unsupported))
    table = pd.DataFrame({"value": found.values})
    for prefix, centre, ends in zip(
        ("", "difference_"), (found.means, found.means - found.means[0]), _ends(found), strict=True
    ):
        table[prefix.rstrip("_") or "mean"] = centre
        table[f"{prefix}low"], table[f"{prefix}high"] = ends
    sentence = _sentence(query, found)
    table.attrs["summary"] = " ".join([f"{sentence[0].upper()}{sentence[1:]}.", *found.notes])
    return table


def effect_in_words(system: System, query: Query, options: Options) -> str:
    """One line on the effect's direction and size; empty where no single mean describes it."""
    if len(query.source) > 1 or len(query.target) > 1:
        return ""
    try:
        found = system.means(query, None, options)
    except InfoFlowError:
        return ""
    return _sentence(query, found) if len(found.values) > 1 else ""


def _ends(found: Means) -> np.ndarray:
    return np.full((2, 2, len(found.means)), np.nan) if found.intervals is None else found.intervals


def _sentence(query: Query, found: Means) -> str:
    """The largest difference from the source's first value."""
    differences, name = found.means - found.means[0], label(query.target[0])
    at = len(differences) - 1 - int(np.abs(differences[::-1]).argmax())
    first, other = (
        figure(v) if isinstance(v, float) else v for v in (found.values[0], found.values[at])
    )
    what = f"the mean of {name}" if found.state is None else f"the risk of {name}={found.state}"
    verb = "raises" if differences[at] >= 0 else "lowers"
    size = abs(differences[at])
    low, high = np.sort(_ends(found)[1, :, at] * (1 if differences[at] >= 0 else -1)).tolist()
    ends, margin = (low, high), high - low
    change = f"{verb} {what} by {figure(size, ends)}"
    if np.allclose(found.means, found.means[0], rtol=_SAME_MEAN, atol=0) and not margin > 0:
        change = f"does not change {what}"
    interval = f" (95% interval {span(ends)})" if np.isfinite(margin) else ""
    return f"setting {label(query.source[0])} to {other} instead of {first} {change}{interval}"
