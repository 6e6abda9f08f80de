"""Timing one piece of work for us and for a peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Race:
    """`ours` and `theirs` return the same numbers. Without a peer, `goal` is a time in seconds."""

    work: str
    ours: Callable
    goal: float
    peer: str | None = None
    theirs: Callable | None = None
    tolerance: float = 1e-8


def best_time(work, budget=1.5):
    """The value and the shortest time of as many runs as fit in `budget` seconds."""
    times = []
    while len(times) < 200 and (sum(times) < budget or (len(times) == 1 and times[0] < 5)):
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
    return value, min(times)


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def run(race):
    """A Markdown table row for the race, and whether it met its goal."""
    ours, our_time = best_time(race.ours)
    if race.theirs is None:
        cells, met = ["", "", "", f"under {duration(race.goal)}"], our_time < race.goal
    else:
        theirs, their_time = best_time(race.theirs)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=race.tolerance, err_msg=race.work)
        ratio = their_time / our_time
        cells = [race.peer, duration(their_time), f"{ratio:.1f}x", f"{race.goal:g}x"]
        met = ratio >= race.goal
    cells = [race.work, duration(our_time), *cells, "yes" if met else "**no**"]
    return "| " + " | ".join(cells) + " |", met
