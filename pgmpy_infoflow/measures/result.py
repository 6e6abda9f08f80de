"""The answer to one question."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, fields
from functools import partial
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InfoFlowError
from ..queries import Among, Estimate, Query
from ..rounding import figure, p_figure, percent, span
from ..variables import Group, Name, label, labels
from .wording import capitalised, finding, ordinary_name

if TYPE_CHECKING:
    import pandas as pd

_BREAKDOWNS = ("state_table", "local_values", "effect_line")
# A smaller share that rests on gaps is not worth a line.
_NOTABLE_SHARE = 0.001


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Estimate):
    """An amount of information, and how far it can be trusted.

    It prints as a sentence and then its figures, to the digits that the interval supports. The
    attributes keep full precision.

    Attributes
    ----------
    summary
        What the answer shows, in one sentence.
    bits
        The best estimate: exact for a model, corrected for bias from data.
    raw_bits
        The estimate before the correction.
    interval
        The 95% confidence interval. None for a model, or with `n_resamples=0`.
    share
        `bits` from 0 to 1: over the entropy left in a discrete target, or 1 - 2**(-2 bits) for a
        continuous one, which for a linear link is the share of its variance.
    p_value, null_hypothesis, null
        The test of "no information", what it assumes, and its draws in the units of `raw_bits`.
    n_samples, n_dropped
        The observations used, and those left out for a missing value.
    estimator, estimand, columns
        The method, the formula, and how each column was treated.
    adjusted_for
        The lags, time effects, weights and clusters that were used, in words.
    unsupported, bounds
        The largest share, over the source's values, of its effect that rests on configurations
        never seen; and the range of the flow over every way of filling them in.
    among, routes, source_distribution
        The part of the population, the routes in words, and the source's policy, if any were given.
    signed_bits
        `bits` before it is cut off at zero, which can be averaged without bias.
    subjects
        With `subject=`, each one's figures; see `by_subject`.
    notes
        What else a reader of the number should know.

    References
    ----------
    Linfoot (1957), An informational measure of correlation, for `share`.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> result = pif.information_flow(pif.papers.example_3(), "W", "Z", do="Y")
    >>> result.bits, result.share, result.interval
    (1.0, 1.0, None)
    >>> result.summary
    'In this model, W drives Z with Y held fixed, accounting for 100% of the remaining uncertainty.'
    """

    measure: str
    source: Group
    target: Group
    condition: Group = ()
    fixed: Mapping[Name, Hashable] = field(default_factory=dict)
    among: Among = None
    routes: str = ""
    source_distribution: Mapping[Hashable, object] | str | None = None

    @classmethod
    def of(cls, measure: str, query: Query, estimate: Estimate) -> Result:
        """An `estimate` with the `measure` and the `query` that it answers."""
        return cls(
            measure=measure,
            source=query.source,
            target=query.target,
            condition=query.condition,
            fixed=query.fixed,
            among=query.among,
            **vars(estimate),
        )

    @property
    def _query(self) -> Query:
        causal = self.measure in ("information_flow", "causal_capacity")
        return Query(self.source, self.target, self.condition, causal, self.fixed, self.among)

    @property
    def summary(self) -> str:
        """What the answer shows, in one sentence."""
        has_policy = self.source_distribution is not None
        setting = self.routes or "under this policy" * has_policy
        return finding(self.measure, self._query, self, setting)

    @property
    def title(self) -> str:
        """The measure and the question."""
        return f"{capitalised(ordinary_name(self.measure))} {self._query} {self.routes}".rstrip()

    @property
    def headline(self) -> str:
        """The title with its figure."""
        if math.isnan(self.bits) and self.bounds is not None:
            return f"{self.title} is between {span(self.bounds).replace('to', 'and')} bits"
        return f"{self.title} = {figure(self.bits, self.interval)} bits"

    def by_state(self) -> pd.DataFrame:
        """A row per state of the imposed or given variables: its `probability` and its `bits`.

        From data the bits are corrected, and come with `low`, `high`, `p_value` and `raw_bits`.

        Examples
        --------
        >>> import pgmpy_infoflow as pif
        >>> flow = pif.information_flow(pif.papers.example_3(), "W", "Z", do="Y")
        >>> flow.by_state()["bits"].tolist()
        [1.0, 1.0]
        """
        if self.state_table is None:
            raise InfoFlowError(f"this {self.estimator} result has no breakdown by discrete state")
        return self.state_table()

    def by_subject(self) -> pd.DataFrame:
        """A row per subject: `bits`, `low`, `high`, `p_value`, `signed_bits` and `n_samples`."""
        if not self.subjects:
            raise InfoFlowError("this result has no subjects; name their column with subject=")
        import pandas as pd

        return pd.DataFrame(self.subjects).set_index("subject")

    def local(self) -> pd.Series:
        """Pointwise values in bits: one per row of data, or per configuration of a model.

        Examples
        --------
        >>> import pgmpy_infoflow as pif
        >>> pif.information_flow(pif.papers.example_3(), "W", "X").local().tolist()
        [1.0, 1.0]
        """
        if self.local_values is None:
            raise InfoFlowError(f"this {self.estimator} result has no pointwise values")
        return self.local_values()

    def to_dict(self) -> dict[str, object]:
        """The fields as values that `json.dumps` takes.

        Examples
        --------
        >>> import pgmpy_infoflow as pif
        >>> pif.information_flow(pif.papers.example_3(), "W", "X").to_dict()["source"]
        ['W']
        """
        names = [item.name for item in fields(self) if item.name not in _BREAKDOWNS]
        return {name: jsonable(getattr(self, name)) for name in names}

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the table by state, but not the rows that `local` would need."""
        table = None
        with suppress(InfoFlowError):
            table = partial(copy, self.by_state())
        line = self.effect_line and partial(str, self.effect_line())
        return vars(self) | {"state_table": table, "local_values": None, "effect_line": line}

    def __float__(self) -> float:
        return self.bits

    def details(self) -> list[tuple[str, str]]:
        """The labelled lines that are printed under the headline."""
        lines = []
        if self.interval is not None:
            lines.append(("95% interval", span(self.interval)))
        if self.p_value is not None:
            lines.append(("p-value", f"{p_figure(self.p_value)} (null: {self.null_hypothesis})"))
        if self.subjects:
            spread = self.by_subject()["bits"].agg(["min", "median", "max"])
            shown = (figure(bits, self.interval) for bits in spread)
            lines.append(("subjects", "from {} through {} to {} bits".format(*shown)))
        if self.effect_line is not None and (effect := self.effect_line()):
            lines.append(("effect", effect))
        if self.source_distribution is not None:
            lines.append(("policy", _policy_in_words(self.source_distribution)))
        if self.share is not None and not math.isnan(self.bits):
            lines.append(("share", f"{percent(self.share)} of the target's uncertainty"))
        if self.raw_bits != self.bits and not math.isnan(self.bits):
            lines.append(("uncorrected", figure(self.raw_bits, self.interval, extra=1)))
        if self.bounds is not None and self.unsupported >= _NOTABLE_SHARE:
            lines += [("bounds", span(self.bounds))] * (self.bounds != (0, math.inf))
            lines.append(
                ("unsupported", f"{percent(self.unsupported)} rests on unseen configurations")
            )
        method = self.estimator
        if self.n_samples is not None:
            method += f", {self.n_samples:,.12g} observation{'s' * (self.n_samples != 1)}"
        if self.n_dropped:
            method += f" ({self.n_dropped:,.12g} dropped for missing values)"
        lines.append(("method", method))
        lines += [("formula", line) for line in self.estimand.splitlines()]
        if self.adjusted_for:
            lines.append(("adjusted for", "; ".join(self.adjusted_for)))
        if self.columns:
            treated = (f"{label(name)}: {how}" for name, how in self.columns.items())
            lines.append(("columns", "; ".join(treated)))
        return lines + [("note", sentence(note)) for note in self.notes]

    def __repr__(self) -> str:
        lines = [f"  {name:<13} {text}" for name, text in self.details()]
        return "\n".join([self.summary, "", self.headline, *lines])

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'


def _policy_in_words(policy: object) -> str:
    if not isinstance(policy, Mapping):
        return f"{policy:.3g}" if isinstance(policy, float) else str(policy)
    used = (f"{state}: {_policy_in_words(p)}" for state, p in policy.items() if p)
    return "{" + labels(used, 8) + "}"


def sentence(note: str) -> str:
    """A note with a full stop, so that several can stand in a row."""
    note = capitalised(note) if note.startswith(("the ", "a ")) else note
    return note if not note or note.endswith((".", "?")) else f"{note}."


def jsonable(value: object) -> object:
    """A value in strict JSON's types. NaN becomes None, and infinity the text "Infinity"."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {label(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value).replace("inf", "Infinity")
    return value if value is None or isinstance(value, (str, int, float)) else str(value)
