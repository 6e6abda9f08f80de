"""What each estimator can take from rows that pass by once."""

from __future__ import annotations

from ..design.frame import Typing
from ..errors import InfoFlowError


def require_reducible(typing: Typing) -> Typing:
    if typing.estimator in ("copula", "nonlinear"):
        raise InfoFlowError(
            f"the {typing.estimator} estimator needs the rows in memory; a Dask DataFrame takes "
            "counting and estimator='gaussian'"
        )
    return typing


def is_linear(typing: Typing) -> bool:
    """Whether the rows are reduced to sums of products, and not to counts."""
    return typing.estimator == "gaussian"
