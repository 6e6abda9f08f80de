"""Where the information about a message rises and falls, in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..variables import labels
from .message_search import Cell

# Steps are averaged in about this many windows, so that one noisy step makes no trend.
_WINDOWS = 10


@dataclass(frozen=True)
class Course:
    """`text` completes "The information in the signal ..."."""

    text: str
    rises: bool = False
    falls: bool = False


def course(cells: Sequence[Cell], times: pd.Index, searched: bool = False) -> Course:
    """A rise or fall is claimed only where the intervals of two windows do not overlap."""
    table = np.array([(cell.best.bits, cell.best.low, cell.best.high) for cell in cells])
    answered = ~np.isnan(table[:, 0])
    found = [step for step, cell in enumerate(cells) if cell.significant]
    if not answered.any():
        return Course(f"cannot be measured at any step: {cells[-1].first.note}")
    if not found:
        is_tested = any(cell.p_value <= 1 for cell in cells)
        if is_tested:
            return Course("is not significant at any step")
        return Course(
            "was not tested" if np.nanmax(table[:, 0]) > 1e-9 else "is zero at every step"
        )
    text = f"is found at {len(found)} of {answered.sum()} steps, first at {_time(times, found[0])}"
    helped = [cells[step].best.given for step in found if cells[step].best.given]
    if searched and helped:
        usual = max(dict.fromkeys(helped), key=helped.count)
        text += f"; at {len(helped)} it is larger given other signals, most often {labels(usual)}"
    finite = np.flatnonzero(np.isfinite(table[:, 0]))
    if len(finite) < 2:
        return Course(text)
    table = np.where(np.isnan(table), table[:, :1], table)[finite]
    width = max(len(table) // _WINDOWS, 1)
    bits, low, high = np.lib.stride_tricks.sliding_window_view(table, width, axis=0).mean(-1).T
    peak = int(bits.argmax())
    rises, falls = (bool(low[peak] > high[end] + 1e-9) for end in (0, -1))

    def level(start: int) -> str:
        first, last = (_time(times, step) for step in finite[start:][:width][[0, -1]])
        return f"{bits[start]:.2g} bits at {first}" + (f" to {last}" if width > 1 else "")

    if rises:
        text += f"; it rises from {level(0)}, to {level(peak)}"
    if falls:
        text += ", then falls" if rises else f"; it falls from {level(peak)},"
        text += f" to {level(len(bits) - 1)}"
    return Course(
        text + ("" if rises or falls else "; it shows no clear rise or fall"), rises, falls
    )


def handover(courses: dict[str, Course]) -> list[str]:
    """A sentence on the signals in which the message only falls, and only rises, if both exist."""
    falling = [name for name, found in courses.items() if found.falls and not found.rises]
    rising = [name for name, found in courses.items() if found.rises and not found.falls]
    if not falling or not rising:
        return []
    return [
        f"It falls in {labels(falling)} and rises in {labels(rising)}, as it would if passed from "
        "one to the other; these time courses alone do not prove that path."
    ]


def _time(times: pd.Index, step: int) -> str:
    time = times[step]
    return f"{time:.6g}" if isinstance(time, float) else str(time)
