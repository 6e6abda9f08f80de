"""Long work: spreading it over workers and showing its progress."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_QUIET_SECONDS = 1.0  # A bar for shorter work would only flicker.


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Iterate with a bar that appears once the work proves slow, if anyone is there to see it."""
    if not _is_watched():
        return items
    # The text bar works in notebooks too, where the widget would need ipywidgets.
    from tqdm import tqdm

    return tqdm(items, total=total, **bar_options(description))


def bar_options(description: str) -> dict[str, object]:
    options = {"desc": description, "delay": _QUIET_SECONDS, "leave": False}
    return options if _is_watched() else {"disable": True}


def _is_watched() -> bool:
    """Whether errors go to a terminal or a notebook, and pgmpy's setting allows bars."""
    # The setting can differ from its default only after pgmpy has been imported.
    pgmpy = sys.modules.get("pgmpy")
    if sys.stderr is None or not (pgmpy is None or pgmpy.config.SHOW_PROGRESS):
        return False
    return type(sys.stderr).__module__.startswith("ipykernel") or sys.stderr.isatty()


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

        with _ctrl_c_postponed():
            outcomes = Parallel(n_jobs, return_as="generator")(map(delayed(work), items))
    return list(progress(outcomes, description, len(items)))


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Workers that start in here never get Ctrl-C, so they print no traceback.

    Their parent gets it once they have all started, and ends them.
    """
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as lokys_tracker

    presses: list[object] = []
    handler = signal.signal(signal.SIGINT, lambda *press: presses.append(press))
    try:
        # Starting either of these would undo the block that the workers inherit.
        resource_tracker.ensure_running()
        lokys_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, handler)
        if presses:
            signal.raise_signal(signal.SIGINT)
