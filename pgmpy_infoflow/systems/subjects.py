"""From each subject's answer to that of the population."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ..design.series_plan import SeriesQuery
from ..errors import InfoFlowError
from ..inference.between import population_mean
from ..queries import LEVEL, Estimate, Options, Query
from ..tasks import run_all
from ..variables import labels, without
from .base import System

# Two subjects have a spread, but with one degree of freedom no test on it has any power.
FEWEST_SUBJECTS = 3
# A subject picks a given false lag less than once in a hundred, so this share is not chance.
_AGREEING = 0.1


def with_subjects_lags(pooled: SeriesQuery, own: Iterable[Query]) -> SeriesQuery:
    """Add the source's lags that several subjects choose, as opposite signs cancel in a pool."""
    sources = [query.source for query in own]
    votes = Counter(node for source in sources for node in source)
    agreed = [node for node, count in votes.items() if count >= max(_AGREEING * len(sources), 2)]
    source = without([*pooled.source, *agreed], pooled.condition)
    return replace(pooled, source=source, adjusted=without(pooled.adjusted, source))


def over_subjects(subjects: Mapping[Hashable, System], query: Query, options: Options) -> Estimate:
    """The mean of the subjects' bits, with an interval and a test from their spread."""
    single = replace(options, n_jobs=None, share=1.0)
    work = partial(_answer, query, single)
    answers = run_all(work, list(subjects.values()), "subjects", options.n_jobs)
    found = {name: a for name, a in zip(subjects, answers, strict=True) if isinstance(a, Estimate)}
    reason = next((answer for answer in answers if isinstance(answer, str)), "")
    if len(found) < FEWEST_SUBJECTS:
        raise InfoFlowError(
            f"only {len(found)} of {len(subjects)} subjects have an answer: {reason}. "
            "Short recordings can be pooled by naming them as trials."
        )
    each = list(found.values())
    left_out = f"Left out subjects {labels(without(subjects, found), most=5)}: {reason}"
    notes = (left_out,) if reason else ()
    mean = Estimate(
        bits=float(np.mean([one.bits for one in each])),
        raw_bits=float(np.mean([one.raw_bits for one in each])),
        n_samples=sum(one.n_samples or 0 for one in each),
        n_dropped=sum(one.n_dropped for one in each),
        estimator=f"{labels(without((one.estimator for one in each), ()))}, fitted to each subject",
        estimand=f"the mean over {len(each)} subjects of {each[0].estimand}",
        unsupported=max(one.unsupported for one in each),
        columns=each[0].columns,
        adjusted_for=_shared(one.adjusted_for for one in each),
        notes=notes + _shared(one.notes for one in each),
        subjects=tuple(_figures(name, one) for name, one in found.items()),
    )
    if options.n_resamples == 0:
        return mean
    # Bits that stop at zero would have a positive mean with no link in any subject.
    value, low, high, p_value = population_mean(np.array([one.signed_bits or 0 for one in each]))
    p_value = min(p_value / options.share, 1.0) if value > 0 else 1.0
    return replace(
        mean,
        bits=max(value, 0.0),
        signed_bits=value,
        # A mean below zero counts as zero, so no interval shrinks to nothing.
        interval=(max(low, 0.0) if p_value < LEVEL else 0.0, high - min(value, 0.0)),
        p_value=p_value,
        null_hypothesis=f"{query} = 0 in the population, by a t test over {len(each)} subjects",
    )


def _answer(query: Query, options: Options, subject: System) -> Estimate | str:
    """A subject's estimate, without the breakdowns that a worker cannot send back; or why not."""
    try:
        found = subject.information(query, options)
    except InfoFlowError as error:
        return str(error).rstrip(".")
    if not math.isfinite(found.bits):
        return "the target is an exact function of the other columns"
    return replace(found, state_table=None, local_values=None)


def _shared(groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """The commonest words, saying so where only some subjects have them."""
    every = list(groups)
    counts = Counter(words for group in every for words in group).most_common(8)
    return tuple(
        w if n == len(every) else f"{w.rstrip('.')} ({n} of {len(every)})" for w, n in counts
    )


def _figures(name: Hashable, found: Estimate) -> dict[str, object]:
    low, high = found.interval or (math.nan, math.nan)
    return {
        "subject": name,
        "bits": found.bits,
        "low": low,
        "high": high,
        "p_value": math.nan if found.p_value is None else found.p_value,
        "signed_bits": found.bits if found.signed_bits is None else found.signed_bits,
        "n_samples": found.n_samples,
    }
