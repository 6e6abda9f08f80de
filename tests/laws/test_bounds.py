import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

from pgmpy_infoflow.laws import bounds
from pgmpy_infoflow.laws.table import TableLaw, channel_bits


def gappy_channel(rng):
    source = rng.dirichlet(np.ones(3))
    missing = rng.random(3) * (rng.random(3) < 0.7) * 0.4
    missing[0] = rng.choice([0.2, 1.0])
    return source, rng.dirichlet(np.ones(3) / 2, 3) * (1 - missing[:, None]), missing


@pytest.mark.filterwarnings("ignore:Values in x were outside bounds")  # From older SciPy.
def test_bounds_are_the_extremes_over_all_fills():
    for rng in np.random.default_rng(0).spawn(15):
        source, known, missing = gappy_channel(rng)

        def bits(fill, source=source, known=known, missing=missing):
            return channel_bits(source, known + missing[:, None] * fill)

        share, low, high = bounds.gap_bounds(
            TableLaw(np.ones(1), source[None], known[None]), known[None]
        )
        lowest = minimize(
            lambda fill: bits(fill.reshape(3, 3)),
            np.full(9, 1 / 3),
            method="SLSQP",
            bounds=[(1e-12, 1)] * 9,
            constraints={"type": "eq", "fun": lambda fill: fill.reshape(3, 3).sum(axis=1) - 1},
            tol=1e-12,
        )
        corners = np.eye(3)[list(itertools.product(range(3), repeat=3))]
        assert share == pytest.approx(missing[source > 0].max())
        assert low - 1e-9 <= lowest.fun <= low + 1e-5
        assert high == pytest.approx(bits(corners).max())


def test_the_outer_bound_for_large_tables_holds_the_maximum(monkeypatch):
    for rng in np.random.default_rng(1).spawn(30):
        source, known, _ = gappy_channel(rng)
        channels = TableLaw(np.ones(1), source[None], known[None])
        exact = bounds.gap_bounds(channels, known[None])[2]
        with monkeypatch.context() as patch:
            patch.setattr(bounds, "_MOST_CORNER_CELLS", 0)
            assert exact - 1e-12 <= bounds.gap_bounds(channels, known[None])[2] <= np.log2(3)
