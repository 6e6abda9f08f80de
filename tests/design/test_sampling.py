"""Weights, clusters, strata and missing values."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import pgmpy_infoflow as pif

from ..calibration.cases_tables import binary_bits, toss

CONFOUNDED = [("z", "x"), ("z", "y"), ("x", "y")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pupils(rng):
    school = np.repeat(np.arange(40), 25)
    y = rng.normal(size=40)[school] / 2 + rng.normal(size=1000)
    return pd.DataFrame({"school": school, "x": school % 2, "y": y, "pupil": range(1000)})


def standard_error(observations, dof):
    row = pif.average_effect(observations, "x", "y").iloc[-1]
    return (row.difference_high - row.difference) / stats.t.ppf(0.975, dof)


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_clusters_give_the_error_of_the_cluster_means(pupils, estimator):
    means = smf.ols("y ~ x", pupils.groupby("school").mean()).fit()
    declared = pif.Observations(pupils, [("x", "y")], cluster="school", estimator=estimator)
    assert standard_error(declared, 38) == pytest.approx(means.bse["x"], rel=0.04)


def test_a_source_assigned_by_school_is_clustered_and_says_so(pupils):
    declared, noticed = (
        pif.information_flow(pif.Observations(pupils, [("x", "y")], cluster=cluster), "x", "y")
        for cluster in ("school", None)
    )
    assert noticed.interval == pytest.approx(declared.interval)
    assert noticed.adjusted_for == ("40 clusters of school",)
    assert "clustered" in repr(noticed)
    within = pif.Observations(pupils.assign(x=pupils.pupil % 2), [("x", "y")])
    assert pif.information_flow(within, "x", "y").adjusted_for == ()


def test_strata_take_their_own_differences_out_of_the_error(rng):
    stratum = np.arange(400) % 4
    data = pd.DataFrame({"s": stratum, "x": stratum < 2, "y": 5 * stratum + rng.normal(size=400)})
    error = standard_error(pif.Observations(data, [("x", "y")], strata="s"), 396)
    assert error == pytest.approx(np.sqrt(data.groupby("s").y.var().sum() / 4 / 100), rel=0.04)


@pytest.mark.parametrize("is_binary", [False, True])
def test_survey_weights_match_weighted_regression_at_any_scale(is_binary, rng):
    x, e, w = toss(rng, np.full(400, 0.5)), rng.normal(size=400), rng.integers(100, 900, 400)
    data = pd.DataFrame({"x": x, "y": (e > 0) * 1 if is_binary else e, "w": w})
    fit = smf.wls("y ~ x", data, weights=w).fit(cov_type="HC2")
    for weights in (w, w / w.sum()):
        survey = pif.Observations(
            data.assign(w=weights), [("x", "y")], weights="w", weight_type="survey"
        )
        assert pif.average_effect(survey, "x", "y").difference[1] == pytest.approx(fit.params["x"])
        assert standard_error(survey, 200) == pytest.approx(fit.bse["x"], rel=0.03)


def test_weights_on_people_need_a_type_and_a_table_of_counts_does_not(rng):
    people = pd.DataFrame(rng.integers(4, size=(900, 3)), columns=[*"zxy"])
    with pytest.raises(pif.InfoFlowError, match='"survey".*"frequency"'):
        pif.Observations(
            people.assign(w=rng.integers(1, 9, 900), id=range(900)), CONFOUNDED, weights="w"
        )
    counts, expected = people.value_counts().reset_index(), pif.Observations(people, CONFOUNDED)
    for scale in (1, 1.37):
        table = pif.Observations(
            counts.assign(count=counts["count"] * scale), CONFOUNDED, weights="count"
        )
        assert pif.information_flow(table, "x", "y").raw_bits == pytest.approx(
            pif.information_flow(expected, "x", "y").raw_bits
        )


@pytest.mark.parametrize("column", ["y", "x"])
def test_values_missing_by_confounder_leave_the_flow_as_it_was(column, rng):
    risks, z = np.array([[0.1, 0.2], [0.2, 0.9]]), rng.integers(2, size=60_000)
    x = toss(rng, 0.1 + 0.5 * z)
    data = pd.DataFrame({"z": z, "x": x, "y": toss(rng, risks[z, x])}, dtype=float)
    data.loc[toss(rng, 0.8 * z) == 1, column] = np.nan
    result = pif.information_flow(pif.Observations(data, CONFOUNDED), "x", "y")
    assert result.bits == pytest.approx(binary_bits(0.35, risks.mean(axis=0)), rel=0.1)
    assert f"missing values of {column}" in result.adjusted_for[0]


def test_an_outcome_never_recorded_in_a_stratum_is_refused(rng):
    data = pd.DataFrame(rng.integers(2, size=(1000, 3)), columns=[*"zxy"], dtype=float)
    observations = pif.Observations(data.assign(y=data.y.where(data.z == 0)), CONFOUNDED)
    with pytest.raises(pif.PositivityError, match="almost never recorded"):
        pif.information_flow(observations, "x", "y")


@pytest.mark.parametrize("estimator", ["auto", "gaussian", "copula"])
def test_no_estimator_extrapolates_in_silence(estimator, rng):
    z, e, f = rng.normal(size=(3, 2000))

    def flow(x, **options):
        data = pd.DataFrame({"z": z, "x": x, "y": x + z + f})
        observations = pif.Observations(data, CONFOUNDED, estimator=estimator)
        return pif.information_flow(observations, "x", "y", **options)

    for x in (z + e / 10, (z + e / 10 > 0) * 1):
        with pytest.raises(pif.PositivityError, match="overlap"):
            flow(x)
        assert "rows that overlap" in repr(flow(x, among="overlap"))
    assert flow(z + e).unsupported < 0.02
