"""Subgroups, sampling designs and sparse outcomes, each against the analysis done by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import pgmpy_infoflow as pif
from pgmpy_infoflow.inference.between import population_mean

CONFOUNDED = [("z", "x"), ("z", "y"), ("x", "y")]
ENDS = ["difference_low", "difference_high"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def effect(data, graph=CONFOUNDED, among=None, **options):
    observations = pif.Observations(pd.DataFrame(data), graph, **options)
    return pif.average_effect(observations, "x", "y", among=among)


def test_a_range_of_a_confounder_is_still_adjusted_for(rng):
    z, noise = rng.normal(size=(2, 3000))
    data = pd.DataFrame({"z": z, "x": rng.random(3000) < expit(z), "y": 2 * z + noise})
    found = effect(data, among={"z": pd.Interval(-1, 1.5)})
    pd.testing.assert_frame_equal(found, effect(data[data.z.between(-1, 1.5)]))
    assert abs(found["difference"][1]) < 0.2


def test_the_treated_are_not_chosen_by_the_alphabet(rng):
    z, noise = rng.normal(size=(2, 2000))
    x = rng.random(2000) < expit(z)
    data = {"z": z, "x": x, "y": x * (1 + 2 * z) + noise}
    named = effect(data | {"x": np.where(x, "treated", "untreated")}, among="treated")
    assert -named["difference"][1] == pytest.approx(1 + 2 * z[x].mean(), abs=0.2)
    drug = effect(data | {"x": np.where(x, "drug", "placebo")}, among="treated")
    assert "x=drug" in drug.attrs["summary"]


def test_risks_get_the_intervals_of_wilson_and_newcombe():
    counts = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [590, 10, 370, 30]}
    found = effect(counts, [("x", "y")], weights="n")
    wilson = proportion_confint(10, 600, method="wilson")
    newcombe = confint_proportions_2indep(30, 400, 10, 600, method="newcomb")
    assert found.loc[0, ["low", "high"]].tolist() == pytest.approx(wilson, abs=5e-4)
    assert found.loc[1, ENDS].tolist() == pytest.approx(newcombe, abs=5e-4)


def test_an_arm_without_events_is_not_certain(rng):
    """Fisher's exact test gives 0.38."""
    rows = np.arange(400)
    data = {"z": rng.normal(size=400), "x": rows < 40, "y": (rows >= 386) * 1}
    flow = pif.information_flow(pif.Observations(pd.DataFrame(data), CONFOUNDED), "x", "y")
    assert flow.p_value > 0.1
    assert effect(data)["high"][1] > 0.05


@pytest.mark.parametrize(("n_strata", "size"), [(50, 40), (2000, 2)])
def test_strata_of_unequal_weight_match_linearisation(n_strata, size, rng):
    cluster = np.repeat(np.arange(2 * n_strata), size)
    weights = np.exp(0.5 * rng.normal(size=n_strata))[cluster // 2]
    x = rng.integers(2, size=len(cluster))
    y = 0.4 * x + rng.normal(size=len(x)) + 0.3 * rng.normal(size=2 * n_strata)[cluster]
    data = {"x": x, "y": y, "w": weights, "psu": cluster, "stratum": cluster // 2}
    design = {"weights": "w", "weight_type": "survey", "cluster": "psu", "strata": "stratum"}
    low, high = effect(data, [("x", "y")], **design).loc[1, ENDS]
    columns = np.column_stack([np.ones(len(x)), x])
    hat = np.linalg.solve(columns.T * weights @ columns, columns.T * weights)
    sums = np.bincount(cluster, hat[1] * (y - columns @ (hat @ y))).reshape(-1, 2)
    margin = stats.t.ppf(0.975, n_strata) * np.linalg.norm(np.diff(sums))
    assert (high - low) / 2 == pytest.approx(margin, rel=0.2)


def test_one_gap_in_a_mediator_leaves_the_weights_for_missing_outcomes(rng):
    x = rng.integers(2, size=5000)
    m = x + rng.normal(size=5000)
    y = np.where(rng.random(5000) < expit(1.2 * m - 1), np.nan, m + rng.normal(size=5000))
    graph = [("x", "m"), ("m", "y")]
    whole = effect({"x": x, "m": m, "y": y}, graph)["difference"][1]
    gappy = effect({"x": x, "m": np.r_[np.nan, m[1:]], "y": y}, graph)["difference"][1]
    assert gappy == pytest.approx(whole, abs=0.02)


@pytest.mark.parametrize("assigned", ["x", "z"])
def test_a_source_or_instrument_assigned_by_school_is_clustered_despite_a_gap(assigned, rng):
    school = np.repeat(np.arange(30.0), 30)
    x, y = rng.normal(size=(2, 900)) + [[0], [1]] * np.repeat(rng.normal(size=30), 30)
    data = pd.DataFrame({"x": x + school % 2, "y": y, "school": np.r_[np.nan, school[1:]]})
    graph = pif.read_graph("x -> y" if assigned == "x" else "z -> x -> y; x <-> y")
    observations = pif.Observations(
        data.assign(**{assigned: school % 2}), graph, estimator="gaussian"
    )
    assert "clusters of school" in pif.information_flow(observations, "x", "y").adjusted_for[0]


def test_a_source_is_not_clustered_by_what_it_was_computed_from(rng):
    years = rng.integers(6, 20, 2000)
    data = {"x": years >= 16, "y": 0.2 * years + rng.normal(size=2000)}
    with_years = effect(data | {"years": years}, [("x", "y")])
    pd.testing.assert_frame_equal(with_years, effect(data, [("x", "y")]))


@pytest.mark.parametrize("column", [np.square, np.log, lambda years: (years * 7 % 15).astype(str)])
def test_a_source_is_not_clustered_by_another_form_of_itself(column, rng):
    years = rng.integers(1, 16, 2000)
    data = {"x": years, "y": np.sin(years) + rng.normal(size=2000)}
    with_form = effect(data | {"form": column(years)}, [("x", "y")])
    pd.testing.assert_frame_equal(with_form, effect(data, [("x", "y")]))


@pytest.mark.parametrize(("n_years", "is_binary"), [(20, False), (10, True)])
def test_yearly_shocks_are_no_effect_of_a_tax_that_rises_every_year(n_years, is_binary, rng):
    year, results = np.repeat(np.arange(n_years), 40), []
    for _ in range(20):
        y = rng.normal(size=n_years)[year] + rng.normal(size=len(year))
        data = pd.DataFrame({"year": 2000 + year, "x": 1.1**year, "y": y > 0 if is_binary else y})
        results.append(pif.information_flow(pif.Observations(data, [("x", "y")]), "x", "y"))
    assert {result.adjusted_for for result in results} == {(f"{n_years} clusters of year",)}
    assert sum(result.p_value < 0.05 for result in results) <= 5


def test_one_cluster_in_each_arm_is_refused(rng):
    data = pd.DataFrame({"x": np.arange(300) % 3, "y": rng.normal(size=300)})
    observations = pif.Observations(data.assign(town=data.x), [("x", "y")], cluster="town")
    with pytest.raises(pif.InfoFlowError, match="just one of the 3 clusters of town"):
        pif.information_flow(observations, "x", "y")


def test_one_subject_without_a_link_does_not_hide_the_rest():
    assert population_mean(np.array([0, 0.33, 0.37, 0.34, 0.3, 0.38, 0.31, 0.44])).p_value < 0.01


def test_thinning_does_not_fall_in_step_with_alternating_arms(rng, monkeypatch):
    monkeypatch.setattr("pgmpy_infoflow.estimators.choice._MOST_ROWS", 5000)
    x = np.arange(10_000) % 2
    found = effect({"x": x, "y": x + rng.normal(size=10_000)}, [("x", "y")])
    assert found["difference"][1] == pytest.approx(1, abs=0.12)


def test_a_refused_effect_names_the_instrument(rng):
    data = pd.DataFrame(rng.normal(size=(50, 3)), columns=[*"zxy"])
    with pytest.raises(pif.NotIdentifiableError, match="use the instrument z"):
        effect(data, pif.read_graph("z -> x -> y; x <-> y"))
