"""Information about a message, such as a stimulus, across trials at every step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..queries import Options, Seed
from ..variables import Group, Names, as_group, label, labels, require_disjoint, without
from .message_search import Cell, search
from .message_steps import Steps, nodes_of, steps_of
from .message_summary import course, handover

MAX_TESTS = 2_000_000
# By default, pairs of other signals are tried while the search stays within this many tests.
_QUICK_TESTS = 10_000


def message_information(
    series: Any,
    message: Names,
    signal: Names,
    *,
    given: Names = (),
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """I(message : signal at t | given) in bits, across trials, for every step t.

    Parameters
    ----------
    series
        A `TimeSeries` with trials, or a pgmpy network whose signals are nodes `(name, step)`.
    message
        One or more columns that keep one value throughout a trial.
    signal, given
        Names, which stand for the value at t, or lagged names such as `("bob", -1)`.

    The other arguments are those of `information_flow`.

    Returns
    -------
    A table indexed by time, with `bits`, `raw_bits`, the 95% interval `low` to `high`, `p_value`,
    `significant` and `note`. The p-values bound the chance of a false positive at any step.
    `attrs["summary"]` describes the time course.
    """
    steps = steps_of(series, message, Options(n_resamples, rng, n_jobs=n_jobs))
    nodes, known = nodes_of(steps, signal), nodes_of(steps, given)
    if not nodes:
        raise InfoFlowError("the signal must name at least one series")
    require_disjoint(signal=nodes, given=known)
    cells = search(steps, {nodes: [known]}, n_jobs)[nodes]
    columns = _columns(cells, "bits", "raw_bits", "low", "high")
    table = pd.DataFrame(columns | _verdicts(cells), index=steps.times)
    subject = _subject(steps, nodes, known)
    table.attrs.update(subject=subject, summary=f"{subject} {course(cells, steps.times).text}.")
    return table


def message_flow(
    series: Any,
    message: Names,
    *,
    signals: Names = None,
    max_given: int | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """What each signal carries about the message at each step, alone or with other signals known.

    Parameters
    ----------
    signals
        The series to look at. By default, all that change within a trial.
    max_given
        The most values of other signals, at that step or the one before, to give at once. By
        default 2, or 1 if that would take more than 10,000 tests.

    The other arguments are those of `message_information`.

    Returns
    -------
    A row per `signal` and `time`. `bits`, `low` and `high` are for the signal alone. `best_bits`
    is for it given the subset `given`, which is empty unless one is significant and clearly
    better. `p_value` allows for every signal, step and subset. `attrs["summary"]` says where the
    message rises and falls, and `attrs["max_given"]` holds the cap.
    """
    steps = steps_of(series, message, Options(n_resamples, rng, n_jobs=n_jobs))
    names = as_group(signals) or tuple(filter(steps.varies, without(steps.names, steps.message)))
    if not names:
        raise InfoFlowError("no series changes within a trial, so there are no signals")
    nodes: Any = nodes_of(steps, [(name, 0) for name in names])
    cap = _cap(max_given, len(names), len(steps.times))
    conditions: dict[Group, list[Group]] = {}
    for node in nodes:
        others = [(name, lag) for name in without(names, node[:1]) for lag in (-1, 0)]
        conditions[node,] = [c for size in range(cap + 1) for c in combinations(others, size)]
    found = search(steps, conditions, n_jobs)
    cells = [cell for row in found.values() for cell in row]
    table = pd.DataFrame(
        {
            "signal": [name for name in names for _ in steps.times],
            "time": steps.times.take(np.tile(np.arange(len(steps.times)), len(names))),
            **_columns(cells, "bits", "low", "high"),
            "best_bits": [cell.best.bits for cell in cells],
            "given": [list(cell.best.given) for cell in cells],
            **_verdicts(cells),
        }
    )
    courses = {label(node[0]): course(found[node,], steps.times, searched=True) for node in nodes}
    sentences = [
        f"Information about {labels(steps.message)} in {name} {seen.text}."
        for name, seen in courses.items()
    ]
    sentences += handover(courses)
    sentences.append(
        f"Each signal was tried alone and given up to {cap} value{'s' * (cap != 1)} of other "
        "signals, at that step or the one before."
        if cap
        else "Each signal was tried only alone."
    )
    table.attrs.update(summary="\n".join(sentences), max_given=cap)
    return table


def message_rows(
    series: Any, message: Names, source: Names, target: Names, options: Options
) -> pd.DataFrame:
    """The rows that `compare` adds: a direction each, averaged over the steps.

    A row is what its source carries about the message beyond its target's last value.
    """
    steps = steps_of(series, message, options)
    ends: Any = [(source, target), (target, source)]
    conditions = {}
    for sender, receiver in ends:
        last: Any = nodes_of(steps, receiver)
        conditions[nodes_of(steps, sender)] = [tuple((name, lag - 1) for name, lag in last)]
    rows, sentences, courses = [], [], {}
    for pair, (nodes, cells) in zip(
        ends, search(steps, conditions, options.n_jobs).items(), strict=True
    ):
        seen = courses[labels(as_group(pair[0]))] = course(cells, steps.times)
        sentences.append(f"{_subject(steps, nodes, conditions[nodes][0])} {seen.text}.")
        amounts = pd.DataFrame(_columns(cells, "bits", "low", "high", "p_value"))
        means = amounts.mean()
        rows.append(
            {"measure": "message_information", "source": pair[0], "target": pair[1]}
            | dict(means[["bits", "low", "high"]])
            | {"p_value": amounts["p_value"].min(), "note": f"mean over steps; it {seen.text}"}
        )
    table = pd.DataFrame(rows)
    table.attrs["summary"] = " ".join(sentences + handover(courses))
    return table


def _cap(max_given: int | None, n_signals: int, n_steps: int) -> int:
    n_others = 2 * (n_signals - 1)

    def n_tests(cap: int) -> int:
        return n_signals * n_steps * sum(math.comb(n_others, size) for size in range(cap + 1))

    if max_given is None:
        max_given = 2 if n_tests(2) <= _QUICK_TESTS else 1
    if not isinstance(max_given, Integral) or max_given < 0:
        raise InfoFlowError(f"max_given must be a whole number from 0, not {max_given!r}")
    cap = min(int(max_given), n_others)
    if n_tests(cap) > MAX_TESTS:
        raise TooLargeError(
            f"{n_signals} signals and {n_steps:,} steps with max_given={cap} need more than "
            f"{MAX_TESTS:,} tests, the limit. Lower max_given, or name fewer signals."
        )
    return cap


def _columns(cells: Sequence[Cell], *names: str) -> dict[str, Any]:
    return {name: [getattr(cell.first, name) for cell in cells] for name in names}


def _verdicts(cells: Sequence[Cell]) -> dict[str, Any]:
    return {
        "p_value": [cell.p_value for cell in cells],
        "significant": [cell.significant for cell in cells],
        "note": [cell.best.note or cell.first.note for cell in cells],
    }


def _subject(steps: Steps, signal: Any, given: Group) -> str:
    names = labels(node if node[1] else node[0] for node in signal)
    known = f" given {labels(given)}" if given else ""
    return f"Information about {labels(steps.message)} in {names}{known}"
