"""The fit at one step."""

from __future__ import annotations

from dataclasses import replace

from ...design.design import Design
from ...design.plan import Plan
from ...design.sample import Sample
from ...queries import Options
from ...regression.continuous import looks_normal
from .. import choice
from ..fit import Fit
from ..linear import estimator as linear

# With fewer trials and bits than these, a line is within a standard error of the mixture that
# the message makes of normal signals: at most 1% above it for two even classes.
_FEW_TRIALS, _FEW_BITS = 200, 0.3


def fit(estimator: str, plan: Plan, design: Design, options: Options, is_line: bool) -> Fit:
    """`is_line` says that the step's test saw nothing beyond a line.

    Few trials come with many steps, and there a search for a model would be most of the work.
    """
    sample, query = design.data, plan.query
    assert isinstance(sample, Sample)
    if estimator == "auto" and is_line and sample.n_rows < _FEW_TRIALS and not query.condition:
        signals = (sample.columns[name] for name in query.target)
        if all(not own.is_discrete and looks_normal(own.values) for own in signals):
            found = linear.fit(plan, design, True)
            if found.law.bits()[0] < _FEW_BITS:
                return replace(found, notes=())
    return choice.fit(estimator, plan, design, options)
