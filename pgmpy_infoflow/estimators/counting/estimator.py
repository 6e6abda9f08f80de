"""The estimator for discrete columns: relative frequencies, with resampled counts."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...laws.bounds import gap_bounds
from ...design.counts import Cells, cells_of_rows
from ...design.sample import Sample
from ...queries import Estimate, Options
from ..gaps import refuse_if_unsupported
from ...design.plan import Plan
from .models import CountModel, FullTables, count_model, total_bits
from .uncertainty import with_uncertainty

if TYPE_CHECKING:
    import pandas as pd


def estimate(plan: Plan, sample: Sample, options: Options) -> Estimate:
    resampled = options.n_resamples != 0 and not sample.is_distribution
    cells = Cells.of(sample, by_block=resampled)
    model = count_model(plan, cells)
    raw = max(float(total_bits(*model.pointwise(cells.counts[None]))[0]), 0.0)
    unsupported, low, high = 0.0, raw, raw
    if isinstance(model, FullTables) and model.has_gaps():
        known = model.known()
        unsupported, *bounds = gap_bounds(known, known.target)
        if unsupported:
            unsupported, *bounds = gap_bounds(known, model.certain_target())
        if unsupported:
            low, high = min(bounds[0], raw), max(bounds[1], raw)
        if unsupported > options.max_unsupported:
            gaps = model.weighty_gaps()
            refuse_if_unsupported(plan.query, unsupported, (low, high), gaps, options)
    found = Estimate(
        bits=raw,
        raw_bits=raw,
        estimator="counting",
        unsupported=unsupported,
        bounds=(low, high),
        state_table=model.state_table,
        local_values=partial(_local_values, model, sample),
    )
    return with_uncertainty(found, model, sample, options) if resampled else found


def _local_values(model: CountModel, sample: Sample) -> pd.Series:
    import pandas as pd

    return pd.Series(model.cell_bits()[cells_of_rows(sample)], name="bits")
