import json
import math

import numpy as np
import pandas as pd
import pytest
from statsmodels.api import OLS, add_constant
from statsmodels.multivariate.multivariate_ols import _MultivariateOLS
from statsmodels.stats.stattools import jarque_bera
from statsmodels.tsa.api import VAR
from statsmodels.tsa.stattools import grangercausalitytests

import pgmpy_infoflow as pif
from pgmpy_infoflow.measures.granger import granger_pairs
from pgmpy_infoflow.queries import Options
from tests.calibration import cases_granger
from tests.calibration.cases_granger import STRONG, autoregressive, coupled, series_of, walks
from tests.calibration.study import study


def random_var(rng, k, n):
    matrix = rng.normal(size=(k, k))
    return coupled(0.6 * matrix / np.abs(np.linalg.eigvals(matrix)).max(), rng, (n,))


def past(values, lags):
    return np.column_stack([np.roll(values, lag, axis=0) for lag in lags])[max(lags) :]


@pytest.fixture
def frame():
    return pd.DataFrame(coupled(STRONG, np.random.default_rng(0), (300,)), columns=["x", "y"])


def test_two_series_agree_with_statsmodels():
    same_test = 0
    for rng in np.random.default_rng(0).spawn(30):
        values, lags = random_var(rng, 2, 400), int(rng.integers(1, 5))
        tests, (restricted, full, _) = grangercausalitytests(values[:, ::-1], [lags])[lags]
        f, p, df2, df1 = tests["ssr_ftest"]
        result = pif.granger(series_of(values, lags), "x", "y")
        assert (result.f_statistic, result.f_p_value) == pytest.approx((f, p))
        assert result.df == (df1, df2)
        assert result.influence == pytest.approx(math.log(restricted.ssr / full.ssr))
        assert result.raw_bits == pytest.approx(result.influence / (2 * math.log(2)))
        assert result.normality_p_value == pytest.approx(jarque_bera(full.resid)[1])
        same_test += result.p_value == result.f_p_value
    assert same_test >= 28


def test_groups_and_conditions_agree_with_statsmodels():
    values = random_var(np.random.default_rng(1), 5, 300)
    fit = VAR(values).fit(2)
    wald = fit.test_causality([2, 3], [0, 1], kind="wald")
    result = pif.granger(series_of(values, 2), ["x", "y"], ["z", "u"], given="v")
    assert result.wald_statistic == pytest.approx(wald.test_statistic)
    assert result.wald_p_value == pytest.approx(wald.pvalue)
    assert result.largest_root == pytest.approx(1 / np.abs(fit.roots).min())
    assert result.stable
    model = _MultivariateOLS(values[2:, 2:4], add_constant(past(values, [1, 2])))
    table = model.fit().mv_test([("source", np.eye(11)[[1, 2, 6, 7]])]).results["source"]["stat"]
    _, df1, df2, f, p = table.loc["Wilks' lambda"]
    assert (*result.df, result.f_statistic, result.f_p_value) == pytest.approx((df1, df2, f, p))


def test_chick_egg_matches_lmtest(reference_data):
    series = pif.TimeSeries(pd.read_csv(reference_data / "ChickEgg.csv"), lags=3, time="year")
    egg = pif.granger(series, "egg", "chicken", plain=True)
    chicken = pif.granger(series, "chicken", "egg", plain=True)
    assert (egg.f_statistic, egg.p_value) == pytest.approx((5.405, 0.002966), rel=2e-4)
    assert (chicken.f_statistic, chicken.p_value) == pytest.approx((0.5916, 0.6238), rel=2e-4)
    assert "F(3, 44) = 5.405" in repr(egg)
    assert "Toda-Yamamoto" in pif.granger(series, "egg", "chicken").notes[0]


def test_wandering_series_get_the_toda_yamamoto_test():
    values = walks(np.random.default_rng(0), (500,))
    result = pif.granger(series_of(values, 2), "x", "y")
    design = np.column_stack([past(values, [1, 2, 3]), np.arange(497), np.ones(497)])
    expected = OLS(values[3:, 1], design).fit().f_test(np.eye(8)[[0, 2]])
    assert result.test == "Toda-Yamamoto test"
    assert result.test_statistic == pytest.approx(expected.fvalue)
    assert result.p_value == pytest.approx(max(expected.pvalue, result.f_p_value))


def test_twice_integrated_series_get_two_extra_lags():
    values = np.cumsum(walks(np.random.default_rng(0), (500,)), axis=0)
    assert pif.granger(series_of(values, 2), "x", "y").test_df == (2, 496 - 8 - 2)


def test_coupled_random_walks_are_found():
    values = coupled([[1, 0], [0.3, 0.7]], np.random.default_rng(0), (500,))
    assert pif.granger(series_of(values), "x", "y").p_value < 1e-4


def test_raw_bits_are_the_gaussian_transfer_entropy(frame):
    frame.loc[[40, 41, 200], "x"] = np.nan
    series = pif.TimeSeries(frame, lags=2, estimator="gaussian")
    expected = pif.transfer_entropy(series, "x", "y", n_resamples=0)
    result = pif.granger(series, "x", "y", n_resamples=0)
    assert result.bits == result.raw_bits == pytest.approx(expected.raw_bits)
    assert result.interval is None


def test_lags_do_not_cross_a_missing_value(frame):
    frame.loc[100, ["x", "y"]] = np.nan
    table = pd.concat([frame, frame.shift(1), frame.shift(2)], axis=1).dropna().to_numpy()
    expected = OLS(table[:, 1], add_constant(table[:, 2:])).fit().f_test(np.eye(5)[[1, 3]])
    result = pif.granger(pif.TimeSeries(frame, lags=2), "x", "y")
    assert result.f_statistic == pytest.approx(expected.fvalue)
    assert (result.n_samples, result.n_dropped) == (295, 3)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e8), (1e-150, 0), (1e150, 0)])
def test_units_change_nothing(frame, scale, offset):
    moved, expected = (
        pif.granger(pif.TimeSeries(data, lags=2), "x", "y")
        for data in (frame * scale + offset, frame)
    )
    assert moved.f_statistic == pytest.approx(expected.f_statistic, rel=1e-6)
    assert moved.interval == pytest.approx(expected.interval, rel=1e-5)


def test_very_smooth_series_keep_their_digits():
    values = autoregressive(-np.poly([0.97] * 4)[1:], np.random.default_rng(0), (3000,))
    # Differences of rising order span the same past, and are far from collinear.
    design = np.hstack([np.diff(values, order, axis=0)[4 - order : -1] for order in range(5)])
    fit = OLS(np.diff(values[:, 1], 5), add_constant(design / design.std(axis=0))).fit()
    expected = fit.f_test(np.eye(11)[1::2]).fvalue
    assert pif.granger(series_of(values, 5), "x", "y").f_statistic == pytest.approx(expected)


def test_integer_labels_work(frame):
    numbered = pif.granger(pif.TimeSeries(frame.set_axis([1, 0], axis=1)), 1, 0)
    assert numbered.bits == pif.granger(pif.TimeSeries(frame), "x", "y").bits


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda data: data.x * 0 + 0.1, "z is constant"),
        (lambda data: 2 * data.x - data.y + 1e8, r"x\[-1\] is collinear with y\[-1\], z\[-1\]"),
        (lambda data: data.y.shift(-1), r"y\[0\] is perfectly fitted by z\[-1\]"),
        (lambda data: data.x[:5] ** 2, "y, z, x: too short"),
    ],
)
def test_degenerate_series_are_refused_by_name(frame, make, cause):
    with pytest.raises(pif.InfoFlowError, match=cause):
        pif.granger(pif.TimeSeries(frame.assign(z=make)), "x", "y", given="z")


def test_only_recorded_series_are_taken(frame):
    with pytest.raises(pif.InfoFlowError, match="not to a DataFrame. Give TimeSeries"):
        pif.granger(frame, "x", "y")


def test_the_result_is_json(frame):
    result = pif.granger(pif.TimeSeries(frame), "x", "y")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["df"] == [1, 296]


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("kind", ["regular", "awkward", "trials"])
def test_each_pair_equals_the_single_query(conditional, kind):
    rng = np.random.default_rng(0)
    values = random_var(rng, 5, 600)
    if kind == "awkward":
        values[:, 0] = np.cumsum(values[:, 0])
        values[:, 1] = autoregressive([0.2, 0.1, 0.5], rng, (600,))[:, 0]
        values[:, 2] **= 3
        values[[5, 300], [3, 4]] = np.nan
    series = series_of(values.reshape(10, 60, 5) if kind == "trials" else values, 2)
    table = granger_pairs(series, conditional, Options())
    assert list(table["source"][:5]) == [*"xxxxy"]
    for row in table.itertuples():
        given = set(series.variables) - {row.source, row.target} if conditional else ()
        result = pif.granger(series, row.source, row.target, given=given)
        expected = (result.bits, *result.interval, result.p_value)
        assert (row.bits, row.low, row.high, row.p_value) == pytest.approx(expected, abs=1e-7)
        assert bool(row.note) == bool(result.notes)


def test_a_pair_without_an_answer_keeps_its_row(frame):
    table = granger_pairs(pif.TimeSeries(frame.assign(z=1.5)), False, Options())
    refused = (table["source"] == "z") | (table["target"] == "z")
    assert table["bits"].isna().equals(refused)
    assert table["note"][refused].str.contains("z is constant").all()


@pytest.mark.parametrize(
    "case",
    [case for case in cases_granger.cases() if 200 <= case.n_rows <= 3000],
    ids=lambda case: f"{case.estimator}, {case.design}, {case.n_rows}",
)
def test_calibration(case):
    # Limits that a 5% rate passes all but once in a thousand, and the plain test fails.
    found = study(case, 100)
    assert found.coverage >= 0.87
    assert found.rejected <= 0.13 if case.truth == 0 else found.rejected > 0.5
