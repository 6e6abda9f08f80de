import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import ADMG, DAG, PDAG
from scipy import stats
from sklearn.metrics import mutual_info_score

import pgmpy_infoflow as pif

from ..calibration.cases_counting import designs
from ..enumeration import brute_flow, weighted_rows

DATA = Path(__file__).parents[2] / "data"
STONES = [("size", "treatment"), ("size", "outcome"), ("treatment", "outcome")]
CONFOUNDED = [("Z", "X"), ("Z", "Y"), ("X", "Y")]


@pytest.fixture
def counts():
    return pd.read_csv(DATA / "kidney_stones.csv")


@pytest.fixture
def patients(counts):
    return counts.loc[counts.index.repeat(counts.pop("patients"))].reset_index(drop=True)


def stone_flow(data, **options):
    return pif.information_flow(pif.Observations(data, STONES, **options), "treatment", "outcome")


def drawn(model, n_rows, rng):
    rows = weighted_rows(model)
    return rows.sample(n_rows, replace=True, weights=rows.pop("weight"), random_state=rng)


def test_published_kidney_stone_values(counts):
    stones = pif.Observations(counts, STONES, weights="patients")
    effect = pif.causal_effect(stones, "outcome", do="treatment")
    success = [effect.get_value(outcome="success", treatment=way) for way in ("open", "pcnl")]
    assert success == pytest.approx([0.832546, 0.778875], abs=1e-6)
    direct = pif.information_flow(stones, "treatment", "outcome", do="size")
    assert direct.raw_bits == pytest.approx(0.00355553, abs=1e-8)
    states = direct.by_state()
    assert states["probability"] @ states["raw_bits"] == pytest.approx(direct.raw_bits)
    large = pif.information_flow(stones, "treatment", "outcome", do={"size": "large"})
    assert large.raw_bits == pytest.approx(states.loc["large", "raw_bits"])
    assert (states["low"] <= states["bits"]).all()
    assert (states["bits"] < states["raw_bits"]).all()


def test_weights_row_order_and_column_types_change_nothing(counts, patients):
    expected = stone_flow(patients)
    assert expected.raw_bits == pytest.approx(0.00332717, abs=1e-8)
    assert stone_flow(pd.read_csv(DATA / "kidney_stones.csv"), weights="patients") == expected
    assert stone_flow(patients.sample(frac=1, random_state=0)) == expected
    codes = patients.apply(lambda column: pd.factorize(column, sort=True)[0])
    for dtype in ("category", "string", object):
        assert stone_flow(patients.astype(dtype)) == expected
    for dtype in (bool, "boolean", "Int64", float, np.uint8, object):
        assert stone_flow(codes.astype(dtype)) == expected
    for scale, offset in [(1, -300), (100, -127), (10**12, 5), (0.25, 0)]:
        assert stone_flow(codes * scale + offset) == expected


def test_rows_missing_a_needed_value_are_dropped_and_counted(patients):
    holed = patients.assign(unused=np.nan)
    holed.loc[::10, "size"] = None
    result = stone_flow(holed)
    assert (result.n_samples, result.n_dropped) == (630, 70)
    assert result.bits == stone_flow(holed.dropna(subset="size")).bits
    assert result.local().index.equals(holed.dropna(subset="size").index)
    assert (
        pif.mutual_information(pif.Observations(holed, STONES), "treatment", "outcome").n_dropped
        == 0
    )


def test_category_order_is_kept_and_an_unused_category_is_unknown(patients):
    patients["treatment"] = pd.Categorical(patients["treatment"], ["pcnl", "open", "laser"])
    patients["outcome"] = pd.Categorical(patients["outcome"], ["success", "failure"])
    stones = pif.Observations(patients, STONES)
    assert pif.information_flow(stones, "treatment", "outcome").unsupported == 0
    effect = pif.causal_effect(stones, "outcome", do={"treatment": "open"})
    assert effect.state_names["outcome"] == ["success", "failure"]
    with pytest.raises(pif.PositivityError, match="treatment=laser"):
        pif.causal_effect(stones, "outcome", do="treatment")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"graph": [("treatmnt", "outcome")]}, "neither a column.*Did you mean 'treatment'"),
        ({"weights": "size"}, "both the weights and a node"),
        ({"weights": "patient"}, "Did you mean 'patients'"),
        ({"weights": [1] * 8}, "name of a column"),
        ({"estimator": "ksg"}, "estimator must be one of"),
        ({"types": {"size": "text"}}, "'discrete' or 'continuous'"),
        ({"data": np.zeros((3, 3))}, "must be a pandas or Dask DataFrame"),
    ],
)
def test_bad_arguments_name_their_cause(counts, change, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.Observations(**{"data": counts, "graph": STONES, "weights": "patients"} | change)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_impossible_weights_are_refused(counts, weight):
    with pytest.raises(pif.InfoFlowError, match="row 2"):
        stone_flow(counts.assign(patients=[1, 1, weight, 1, 1, 1, 1, 1]), weights="patients")


def test_forgotten_weights_are_refused(counts):
    with pytest.raises(pif.InfoFlowError, match="table of counts"):
        stone_flow(counts.rename(columns={"patients": "Freq"}))


def test_a_zero_that_the_graph_proves_says_so(patients):
    result = pif.information_flow(
        pif.Observations(patients, STONES), "outcome", "treatment", do="size"
    )
    assert (result.bits, result.interval) == (0, (0, 0))
    assert "ud-separated" in repr(result)
    assert list(result.by_state()["probability"]) == pytest.approx([343 / 700, 357 / 700])


def test_nothing_outside_changes_and_reruns_repeat(patients):
    before, state = patients.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    first = stone_flow(patients)
    assert first == stone_flow(patients)
    assert patients.equals(before)
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002
    assert json.loads(json.dumps(first.to_dict(), allow_nan=False))["bits"] == first.bits


def test_the_shuffle_test_matches_fishers_exact_test():
    rows = pd.DataFrame({"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1], "n": [13, 7, 7, 13]})
    observations = pif.Observations(rows, [("X", "Y")], weights="n")
    result = pif.information_flow(observations, "X", "Y", n_resamples=49_999)
    assert result.p_value == pytest.approx(stats.fisher_exact([[13, 7], [7, 13]]).pvalue, abs=0.005)


class TestExample5:
    def rows(self, case, randomised=False):
        model = pif.papers.example_5(case)
        rows = weighted_rows(model).assign(regime=None)
        if randomised:
            cpd = model.get_cpds("Z")
            experiment = [
                (w, w, y, z, cpd.get_value(X=w, Y=y, Z=z) / 4, "Y")
                for w in (0, 1)
                for y in (0, 1)
                for z in (0, 1)
            ]
            columns = ["W", "X", "Y", "Z", "weight", "regime"]
            rows = pd.concat([rows, pd.DataFrame(experiment, columns=columns)])
        rows["weight"] *= 8000
        return pif.Observations(rows, model, weights="weight", regime="regime")

    @pytest.mark.parametrize("case", [1, 2])
    def test_observation_only_bounds_the_flow(self, case):
        with pytest.raises(pif.PositivityError, match="X=1, Y=0|Y=0, X=1") as caught:
            pif.information_flow(self.rows(case), "X", "Z", do="Y")
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.unsupported == pytest.approx(0.5)
        assert error.bounds == pytest.approx((0, 1), abs=1e-6)
        assert {"X": 0, "Y": 1} in error.missing

    @pytest.mark.parametrize(("case", "truth"), [(1, 1.0), (2, 0.75 * np.log2(4 / 3))])
    def test_randomising_y_recovers_each_case(self, case, truth):
        result = pif.information_flow(self.rows(case, randomised=True), "X", "Z", do="Y")
        assert result.raw_bits == pytest.approx(truth)
        assert result.interval[0] < truth <= result.interval[1]


def test_a_small_gap_widens_the_interval_and_the_limit_can_move():
    rows = pd.DataFrame(
        [(0, 0, 0, 4000), (0, 0, 1, 1000), (0, 1, 0, 1000), (0, 1, 1, 4000), (1, 0, 0, 400)],
        columns=["Z", "X", "Y", "n"],
    )
    observations = pif.Observations(rows, CONFOUNDED, weights="n")
    result = pif.information_flow(observations, "X", "Y")
    assert result.unsupported == pytest.approx(400 / 10_400)
    assert result.interval[0] < result.bounds[0] < result.bounds[1] < result.interval[1]
    with pytest.raises(pif.PositivityError, match="Z=1"):
        pif.information_flow(observations, "X", "Y", max_unsupported=0.01)


def test_a_formula_without_gaps_is_preferred():
    """Z decides X, so adjustment has gaps; the g-formula goes through M and has none."""
    z, m, y = np.indices((2, 2, 2)).reshape(3, -1)
    chance = 0.1 + 0.3 * z + 0.5 * m
    weight = np.where(m == z, 0.8, 0.2) * np.where(y, chance, 1 - chance) / 2
    rows = pd.DataFrame({"Z": z, "X": z, "M": m, "Y": y, "weight": weight})
    graph = [("Z", "X"), ("Z", "Y"), ("X", "M"), ("M", "Y")]
    result = pif.information_flow(pif.Observations(rows, graph, weights="weight"), "X", "Y")
    assert "g-formula" in result.estimand
    assert result.bits == pytest.approx(1 - stats.entropy([0.35, 0.65], base=2))


def test_an_experiment_settles_the_bow():
    rng = np.random.default_rng(0)
    hidden, coin, noise = rng.random((3, 8000)) < [[0.5], [0.5], [0.1]]
    is_set = np.arange(8000) < 4000
    x = np.where(is_set, coin, hidden)
    rows = pd.DataFrame({"X": x, "Y": hidden ^ noise, "regime": [["X"] * bool(s) for s in is_set]})
    bow = ADMG([("X", "Y")], [("X", "Y")])
    with pytest.raises(pif.NotIdentifiableError):
        pif.information_flow(pif.Observations(rows, bow), "X", "Y")
    observations = pif.Observations(rows, bow, regime="regime")
    assert pif.information_flow(observations, "X", "Y").interval[1] < 0.005
    seen = pif.mutual_information(observations, "X", "Y")
    assert (seen.n_samples, seen.bits) == (4000, pytest.approx(0.531, abs=0.05))


def test_numbered_regimes_are_not_guessed():
    rows = pd.DataFrame({"X": [0, 1, 1], "Y": [0, 1, 0], "set": [0, 1, 2]})
    with pytest.raises(pif.InfoFlowError, match="regime_positions"):
        pif.Observations(rows, [("X", "Y")], regime="set")
    numbered = pif.Observations(rows, [("X", "Y")], regime="set", regime_positions=True)
    assert numbered.regimes == [(), ("X",), ("Y",)]


def test_a_latent_node_cannot_be_asked_about(patients):
    observations = pif.Observations(patients, DAG(STONES, latents={"size"}))
    for measure in (pif.information_flow, pif.mutual_information):
        with pytest.raises(pif.NotIdentifiableError, match="size is latent"):
            measure(observations, "size", "outcome")


def test_a_pdag_gives_the_range_over_its_dags():
    model, _ = designs(0.6)["adjustment"]
    rows = weighted_rows(model)
    result = pif.information_flow(
        pif.Observations(rows, PDAG([], CONFOUNDED), weights="weight"), "X", "Y"
    )
    assert np.isnan(result.bits)
    assert result.bounds[0] == 0 < brute_flow(model, ["X"], ["Y"]) < result.bounds[1]
    assert result.bounds[1] == pytest.approx(pif.mutual_information(model, "X", "Y").bits)
    assert "is between 0 and" in repr(result)


def test_a_fitted_search_is_a_graph():
    from pgmpy.causal_discovery import PC

    rng = np.random.default_rng(0)
    x, z, noise = rng.random((3, 3000)) < [[0.5], [0.5], [0.1]]
    rows = pd.DataFrame({"X": x, "Z": z, "Y": (x & z) ^ noise}).astype(int)
    search = PC(ci_test="chi_square", show_progress=False, n_jobs=1).fit(rows)
    learned = pif.information_flow(pif.Observations(rows, search), "X", "Y")
    assert learned.raw_bits == pytest.approx(mutual_info_score(x, rows["Y"]) / np.log(2))


def test_many_redundant_confounders_stay_cheap():
    rng = np.random.default_rng(0)
    site = rng.integers(40, size=20_000)
    x = rng.random(len(site)) < 0.3 + site / 100
    rows = pd.get_dummies(site).assign(
        Z=site.astype(str), X=x, Y=rng.random(len(site)) < 0.2 + x / 2
    )
    wide = [(dummy, node) for dummy in range(40) for node in "XY"] + [("X", "Y")]
    by_dummies, by_site = (
        pif.information_flow(pif.Observations(rows, graph), "X", "Y")
        for graph in (wide, CONFOUNDED)
    )
    assert by_dummies.raw_bits == pytest.approx(by_site.raw_bits)


def test_large_alphabets_are_counted_sparsely():
    rng = np.random.default_rng(0)
    x, z = rng.integers(3000, size=(2, 30_000))
    rows = pd.DataFrame({"X": x, "Y": (x + rng.integers(2, size=len(x))) % 3000, "Z": z % 2})
    observations = pif.Observations(rows, CONFOUNDED, estimator="discrete")
    result = pif.mutual_information(observations, "X", "Y", given="Z", n_resamples=19)
    halves = [mutual_info_score(half["X"], half["Y"]) * len(half) for _, half in rows.groupby("Z")]
    assert result.raw_bits == pytest.approx(sum(halves) / len(rows) / np.log(2))
    assert result.local().mean() == pytest.approx(result.raw_bits)
    assert result.by_state().eval("probability * raw_bits").sum() == pytest.approx(result.raw_bits)
    assert result.interval[0] <= np.log2(1500) <= result.interval[1]


def test_too_few_rows_are_named_and_the_interval_stays_honest():
    rng = np.random.default_rng(0)
    x, y = rng.integers(10, size=(2, 300))
    rows = pd.DataFrame({"X": x, "Y": y, "Z": rng.integers(10, size=300)})
    noise = pif.mutual_information(pif.Observations(rows, CONFOUNDED), "X", "Y", given="Z")
    assert noise.raw_bits > 1
    assert noise.interval[0] == 0
    assert "too few rows" in repr(noise)
    rows = rows.assign(Y=x, Z=[f"id{number}" for number in range(300)])
    unseen = pif.mutual_information(pif.Observations(rows, CONFOUNDED), "X", "Y", given="Z")
    assert unseen.interval == pytest.approx((0, np.log2(10)))


def test_a_perfect_record_allows_for_rare_exceptions():
    rows = pd.DataFrame({"X": [0, 1] * 100, "Y": [0, 1] * 100})
    low, high = pif.information_flow(pif.Observations(rows, [("X", "Y")]), "X", "Y").interval
    # One exception in a hundred would go unseen in 200 rows 13% of the time.
    assert low < 1 - stats.entropy([0.01, 0.99], base=2) < high == 1


def test_workers_do_not_change_the_numbers():
    rows = drawn(designs(0.1)["g-formula"][0], 2000, np.random.default_rng(0))
    observations = pif.Observations(rows, designs(0.1)["g-formula"][0])
    one, two = (
        pif.information_flow(observations, "X", "Y", do="S", n_resamples=29_999, n_jobs=n_jobs)
        for n_jobs in (None, 2)
    )
    assert one == two


@pytest.mark.parametrize(("response", "most"), [((0.2, 0.2), 0.0), ((0.2, 0.3), 0.01)])
def test_a_gap_in_a_mediator_matters_only_as_much_as_the_mediator(response, most):
    w, m, y = np.indices((2, 2, 2)).reshape(3, -1)
    chance = np.array(response)[m]
    weight = np.where(m == w, 0.8, 0.2) * np.where(y, chance, 1 - chance) / 2
    rows = pd.DataFrame({"W": w, "X": w, "S": w, "M": m, "Y": y, "weight": weight})
    graph = [("W", "X"), ("W", "S"), ("X", "M"), ("S", "M"), ("M", "Y")]
    observations = pif.Observations(rows, graph, weights="weight")
    result = pif.information_flow(observations, "X", "Y", do="S", max_unsupported=1)
    assert result.bounds[1] <= most + 1e-9
    assert result.unsupported == pytest.approx(0.5 if most else 0)


def test_the_fill_of_a_gap_cannot_make_a_flow_significant():
    """M = 2 occurs only with X = 1, and Y ignores M, but a hidden cause ties Y to X."""
    x, m, y = np.indices((2, 3, 2)).reshape(3, -1)
    mediator = np.array([[0.8, 0.2, 0], [0.2, 0.65, 0.15]])[x, m]
    rows = pd.DataFrame({"X": x, "M": m, "Y": y})
    rows["n"] = np.rint(50_000 * mediator * np.where(x == y, 0.9, 0.1))
    graph = ADMG([("X", "M"), ("M", "Y")], [("X", "Y")])
    result = pif.information_flow(
        pif.Observations(rows, graph, weights="n"), "X", "Y", max_unsupported=1
    )
    assert result.unsupported > 0
    assert (result.interval[0], result.p_value > 0.05) == (0, True)


def test_a_column_that_never_varies_leaves_room_for_a_rare_state():
    rows = pd.DataFrame({"X": [0, 1] * 15, "Y": 0})
    result = pif.information_flow(pif.Observations(rows, [("X", "Y")]), "X", "Y")
    assert result.bits == 0
    assert result.interval[1] == pytest.approx(stats.entropy([0.1, 0.9], base=2), abs=0.01)


def test_a_result_can_be_pickled(patients):
    result = pif.information_flow(
        pif.Observations(patients, STONES), "treatment", "outcome", do="size"
    )
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert copy.by_state().equals(result.by_state())


def test_a_tuple_of_variables_is_a_group(patients):
    observations = pif.Observations(patients, STONES)
    assert pif.information_flow(observations, "treatment", "outcome", do=("size",)) == (
        pif.information_flow(observations, "treatment", "outcome", do="size")
    )


def test_a_wide_table_has_the_null_of_shuffled_rows():
    from sklearn.metrics import mutual_info_score

    rng = np.random.default_rng(0)
    x, y = rng.integers(40, size=(2, 3000))
    data = pd.DataFrame({"x": x, "y": y})
    found = pif.mutual_information(
        pif.Observations(data, [("x", "y")], estimator="discrete"), *"xy"
    )
    shuffled = [mutual_info_score(rng.permutation(x), y) / np.log(2) for _ in range(100)]
    assert found.null.mean() == pytest.approx(np.mean(shuffled), rel=0.02)
    assert found.null.std() == pytest.approx(np.std(shuffled), rel=0.3)
