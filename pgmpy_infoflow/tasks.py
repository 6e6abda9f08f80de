"""Long work: spreading it over workers and showing its progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_QUIET_SECONDS = 1.0


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate with a bar that appears once the work proves slow, and obeys pgmpy's setting."""
    from tqdm.auto import tqdm

    return tqdm(items, total=total, **bar_options(description))


def bar_options(description: str) -> dict[str, Any]:
    # The setting can differ from its default only after pgmpy has been imported.
    pgmpy = sys.modules.get("pgmpy")
    wanted = pgmpy is None or pgmpy.config.SHOW_PROGRESS
    options = {"desc": description, "delay": _QUIET_SECONDS, "leave": False}
    return options if wanted else {"disable": True}


def run_all(
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    description: str,
    n_jobs: int | None = None,
) -> list[Outcome]:
    """Apply `work` to each item, in order.

    Random work must carry its own seed in the item, so that the number of workers cannot change
    the outcome.
    """
    outcomes: Iterable[Outcome] = map(work, items)
    if len(items) <= 1:
        return list(outcomes)
    if n_jobs not in (None, 1):
        from joblib import Parallel, delayed

        outcomes = Parallel(n_jobs, return_as="generator")(delayed(work)(item) for item in items)
    return list(progress(outcomes, description, len(items)))
