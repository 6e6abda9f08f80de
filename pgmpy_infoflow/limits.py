"""The limit on the memory that one query may use."""

from __future__ import annotations

import os

from .errors import InfoFlowError, TooLargeError

MEMORY_VARIABLE = "INFOFLOW_MEMORY_GB"
_DEFAULT_GB = 2.0


def memory_limit() -> float:
    """The most bytes that the tables of one query may take."""
    setting = os.environ.get(MEMORY_VARIABLE, _DEFAULT_GB)
    try:
        return float(setting) * 1e9
    except ValueError:
        raise InfoFlowError(f"{MEMORY_VARIABLE} must be a number, not {setting!r}") from None


def require_memory(n_numbers: float, what: str, advice: str) -> None:
    """Refuse work that would hold `n_numbers` floats at once, before it allocates them."""
    n_bytes = 8 * min(n_numbers, 1e300)
    if n_bytes > memory_limit():
        raise TooLargeError(
            f"{what} needs {n_bytes / 1e9:.3g} GB and the limit is {memory_limit() / 1e9:.3g} GB. "
            f"{advice}, or raise {MEMORY_VARIABLE}."
        )
