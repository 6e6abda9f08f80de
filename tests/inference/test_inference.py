import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from statsmodels.stats.multitest import multipletests

from pgmpy_infoflow.design.resampling import shuffled_tables
from pgmpy_infoflow.inference.information import SamplingError, infer
from pgmpy_infoflow.inference.multiple import q_values
from pgmpy_infoflow.inference.nulls import ScaledF
from pgmpy_infoflow.inference.nulls import permutation_p_value as p_value


@pytest.mark.parametrize("raw", [40.0, 400.0])
def test_the_interval_inverts_a_noncentral_chi_squared(raw):
    noise = ScaledF(*np.array([4, 4, 1e6]))
    found = infer(np.float64(raw), SamplingError(noise, *np.array([4, 1e6])), noise)
    assert found.p_value == pytest.approx(stats.chi2.sf(raw, 4), rel=0.05)
    ends = [brentq(lambda t, q=q: stats.ncx2.cdf(raw, 4, t) - q, 0.1, 999) for q in (0.975, 0.025)]
    assert [found.low, found.high] == pytest.approx(ends, rel=0.03)
    assert found.bits == pytest.approx(raw - 4, abs=0.1)


def test_a_p_value_is_never_zero_and_counts_ties():
    assert p_value(9.0, np.zeros(99)) == 0.01
    assert p_value(0.1 + 0.2, np.full(99, 0.3)) == 1


def test_q_values_match_statsmodels_and_skip_nan():
    p = np.random.default_rng(0).random(50) ** 4
    found = q_values(np.r_[np.nan, p])
    assert np.isnan(found[0])
    np.testing.assert_allclose(found[1:], multipletests(p, method="fdr_bh")[1])


def test_shuffled_tables_keep_their_margins_and_are_hypergeometric():
    tables = np.array([[[5, 0, 2], [1, 3, 4], [0, 0, 6]], [[0, 0, 0], [2, 2, 0], [9, 1, 0]]])
    drawn = shuffled_tables(np.random.default_rng(0), 20_000, tables)
    for axis in (-1, -2):
        assert (drawn.sum(axis=axis) == tables.sum(axis=axis)).all()
    cell = stats.hypergeom(21, 12, 8)
    assert drawn[:, 0, 1, 2].mean() == pytest.approx(cell.mean(), rel=0.01)
    assert drawn[:, 0, 1, 2].var() == pytest.approx(cell.var(), rel=0.04)
