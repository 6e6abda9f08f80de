"""Information about a message, such as a stimulus, across trials at every step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations
from numbers import Integral

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..estimators.message.screening import Nodes
from ..queries import Options, Seed
from ..variables import Names, as_group, label, labels, require_disjoint, without
from .message_search import Cell, search
from .message_steps import Subject
from .message_summary import course, handover

# About an hour's work.
MAX_TESTS = 2_000_000
# By default, pairs of other signals are tried while the search stays within this many tests.
_QUICK_TESTS = 10_000


def message_information(
    series: object,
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
    n_resamples, rng, n_jobs
        The permutations of the trials (0 skips the tests), their seed, and the number of workers.

    Returns
    -------
    DataFrame
        Indexed by time, with `bits`, `raw_bits`, the 95% interval `low` to `high`, `p_value`,
        `significant` and `note`. The p-values bound the chance of a false positive at any step.
        `attrs["summary"]` describes the time course.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> data = pif.papers.simulate_schalkwijk_kailath(200, 3)
    >>> series = pif.TimeSeries(data, time="time", trial="trial")
    >>> pif.message_information(series, "theta", "alice")["significant"].tolist()[:2]
    [True, False]

    References
    ----------
    Venkatesh, Dutta and Grover (2020), Information flow in computational systems, IEEE Transactions
    on Information Theory 66. Westfall and Young (1993), Resampling-based multiple testing.
    """
    subject = Subject(series, message)
    nodes, known = subject.nodes(signal), subject.nodes(given)
    if not nodes:
        raise InfoFlowError("the signal must name at least one series")
    require_disjoint(signal=nodes, given=known)
    found, times = search(subject, {nodes: [known]}, Options(n_resamples, rng, n_jobs=n_jobs))
    cells, title = found[nodes], _title(subject, nodes, known)
    columns = _columns(cells, "bits", "raw_bits", "low", "high")
    table = pd.DataFrame(columns | _verdicts(cells), index=times)
    table.attrs.update(subject=title, summary=f"{title} {course(cells, times).text}.")
    return table


def message_flow(
    series: object,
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
    series, message, n_resamples, rng, n_jobs
        As in `message_information`.
    signals
        The series to look at. By default, all that change within a trial.
    max_given
        The most values of other signals, at that step or the one before, to give at once. By
        default 2, or 1 if that would take more than 10,000 tests.

    Returns
    -------
    DataFrame
        A row per `signal` and `time`. `bits`, `low` and `high` are for the signal alone.
        `best_bits` is for it given the subset `given`, which is empty unless one is significant and
        clearly better. `p_value` allows for every signal, step and subset. `attrs["summary"]` says
        where the message rises and falls, and `attrs["max_given"]` holds the cap.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> flow = pif.message_flow(pif.papers.schalkwijk_kailath(2), "theta", signals=["alice", "bob"])
    >>> flow.loc[1, ["signal", "given"]].tolist()
    ['alice', [('bob', -1)]]

    References
    ----------
    Venkatesh, Dutta and Grover (2020), Information flow in computational systems, IEEE Transactions
    on Information Theory 66: a signal carries the message if it does given some other signals.
    """
    subject = Subject(series, message)
    names = as_group(signals) or subject.signals()
    if not names:
        raise InfoFlowError("no series changes within a trial, so there are no signals")
    nodes = subject.nodes([(name, 0) for name in names])
    cap = _cap(max_given, len(names), subject.n_steps())
    conditions: dict[Nodes, list[Nodes]] = {}
    for node in nodes:
        others = [(name, lag) for name in without(names, node[:1]) for lag in (-1, 0)]
        conditions[node,] = [c for size in range(cap + 1) for c in combinations(others, size)]
    found, times = search(subject, conditions, Options(n_resamples, rng, n_jobs=n_jobs))
    cells = [cell for row in found.values() for cell in row]
    table = pd.DataFrame(
        {
            "signal": [name for name in names for _ in times],
            "time": times.take(np.tile(np.arange(len(times)), len(names))),
            **_columns(cells, "bits", "low", "high"),
            "best_bits": [cell.best.bits for cell in cells],
            "given": [list(cell.best.given) for cell in cells],
            **_verdicts(cells),
        }
    )
    courses = {label(node[0]): course(found[node,], times, searched=True) for node in nodes}
    sentences = [
        f"Information about {labels(subject.message)} in {name} {seen.text}."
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
    series: object, message: Names, source: Names, target: Names, options: Options
) -> pd.DataFrame:
    """The rows that `compare` adds: a direction each, averaged over the steps.

    A row is what its source carries about the message beyond its target's last value.
    """
    subject, ends = Subject(series, message), [(source, target), (target, source)]
    conditions = {
        subject.nodes(sender): [tuple((name, lag - 1) for name, lag in subject.nodes(receiver))]
        for sender, receiver in ends
    }
    found, times = search(subject, conditions, options)
    rows, sentences, courses = [], [], {}
    for pair, (nodes, cells) in zip(ends, found.items(), strict=True):
        seen = courses[labels(as_group(pair[0]))] = course(cells, times)
        sentences.append(f"{_title(subject, nodes, conditions[nodes][0])} {seen.text}.")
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


def _columns(cells: Sequence[Cell], *names: str) -> dict[str, object]:
    return {name: [getattr(cell.first, name) for cell in cells] for name in names}


def _verdicts(cells: Sequence[Cell]) -> dict[str, object]:
    return {
        "p_value": [cell.p_value for cell in cells],
        "significant": [cell.significant for cell in cells],
        "note": [cell.best.note or cell.first.note for cell in cells],
    }


def _title(subject: Subject, signal: Nodes, given: Nodes) -> str:
    names = labels(node if node[1] else node[0] for node in signal)
    known = f" given {labels(given)}" if given else ""
    return f"Information about {labels(subject.message)} in {names}{known}"
