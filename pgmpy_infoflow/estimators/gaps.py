"""Refusing answers that rest on configurations never seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..errors import PositivityError
from ..queries import Options
from ..variables import Name, describe_states, labels

_NAMED = 4
_NAMED_STATES = 12


def refuse_if_unsupported(
    query: object,
    unsupported: float,
    bounds: tuple[float, float] | None,
    missing: Sequence[Mapping[Name, object]],
    options: Options,
) -> None:
    """Raise `PositivityError` if the share of `query` that rests on `missing` is too large."""
    if unsupported <= options.max_unsupported:
        return
    message = (
        f"{unsupported:.1%} of {query} rests on configurations that the data never show "
        f"(the limit is {options.max_unsupported * 100:g}%)"
    )
    if missing and len(missing[0]) <= _NAMED_STATES:
        examples = missing[: min(_NAMED, _NAMED_STATES // max(len(missing[0]), 1))]
        message += ", such as " + "; ".join(map(describe_states, examples))
    if bounds is not None:
        message += ". The data only bound it between {:.4g} and {:.4g} bits".format(*bounds)
    involved = labels(dict.fromkeys(name for states in missing for name in states), 6)
    raise PositivityError(
        f"{message}. Measure those configurations, by experiment if they do not occur, or coarsen "
        f"{involved or 'the variables'} into fewer states.",
        unsupported=unsupported,
        bounds=bounds,
        missing=missing,
    )
