import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.signal import lfilter
from sklearn.feature_selection import mutual_info_regression

import pgmpy_infoflow as pif
from pgmpy_infoflow.graphs.causal_graph import CausalGraph
from pgmpy_infoflow.regression.terms import Input

from ..calibration import cases_nonlinear, cases_tables
from ..calibration.study import Case, study
from .mechanisms import (
    CONFOUNDED,
    FRONT_DOOR,
    MECHANISMS,
    confounded,
    front_door,
    gaussian_bits,
    simulated_flow,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def flow(data, graph=CONFOUNDED, target="b", weights=None, **options):
    system = pif.Observations(
        pd.DataFrame(data), graph, weights=weights, weight_type=weights and "frequency"
    )
    return pif.information_flow(system, "a", target, **options)


def information(a, b, **options):
    system = pif.Observations(pd.DataFrame({"a": a, "b": b}), [("a", "b")])
    return pif.mutual_information(system, "a", "b", **options)


def assert_finds(result, truth, within):
    assert result.bits == pytest.approx(truth, abs=within)
    assert result.interval[0] - within / 4 <= truth <= result.interval[1] + within / 4


@pytest.mark.parametrize("name", MECHANISMS)
def test_flow_matches_the_intervention(name, rng):
    truth = MECHANISMS[name].bits
    truth = simulated_flow(name) if truth is None else truth
    result = flow(confounded(name, 3000, rng), n_resamples=0)
    assert result.bits == pytest.approx(truth, abs=0.06 if truth > 0.02 else 0.01)
    assert (result.bits, result.interval, result.p_value) == (result.raw_bits, None, None)


def test_a_change_of_shape_alone_is_detected(rng):
    result = flow(confounded("two modes", 2000, rng))
    assert result.p_value < 0.01
    assert result.interval[0] > 0


def test_a_fast_wave_is_detected(rng):
    z, e, f = rng.normal(size=(3, 2000))
    result = flow({"z": z, "a": z + e, "b": np.sin(3 * (z + e)) + 0.5 * z + 0.3 * f})
    assert result.p_value < 0.01
    assert result.interval[0] > 0.4


def test_a_very_strong_link(rng):
    z, e, f = rng.normal(size=(3, 1500))
    a = 0.6 * z + 0.8 * e
    assert_finds(flow({"z": z, "a": a, "b": a + 0.04 * z + 0.03 * f}), gaussian_bits(400), 0.15)


def test_a_noiseless_link_carries_infinitely_many_bits(rng):
    a = rng.normal(size=300)
    result = information(a, a**3)
    assert result.bits == np.inf


def test_skew_and_outliers_do_not_matter(rng):
    data = confounded("linear", 1500, rng)
    warped = data.assign(a=np.exp(3 * data.a), z=data.z**3, b=np.sinh(2 * data.b))
    warped.loc[warped.b.idxmax(), "b"] = 1e15
    assert flow(warped).bits == pytest.approx(flow(data).bits, abs=0.02)
    plain = information(data.a, data.b).bits
    assert information(warped.a, warped.b).bits == pytest.approx(plain, abs=0.02)


def test_information_is_symmetric_and_finds_a_square(rng):
    a, noise = rng.normal(size=(2, 800))
    b = a**2 + 0.5 * noise
    forward, backward = information(a, b), information(b, a)
    assert forward.bits == pytest.approx(backward.bits, abs=0.03)
    assert forward.bits == pytest.approx(forward.raw_bits, abs=0.1)
    assert forward.local().mean() == pytest.approx(forward.raw_bits)


def test_a_checkerboard_is_found(rng):
    a, within = rng.random((2, 2000))
    b = (np.floor(8 * a) % 2 + 2 * rng.integers(4, size=2000) + within) / 8
    result = information(a, b)
    assert 0.6 < result.bits < 1
    assert result.p_value < 0.001


def test_many_conditions_do_not_hide_information(rng):
    z, (e, f) = rng.normal(size=(5, 800)), rng.normal(size=(2, 800))
    data = pd.DataFrame(z.T, columns=list("vwxyz")).assign(a=z.sum(0) + e, b=z.sum(0) + e + f)
    system = pif.Observations(data, [(name, "b") for name in "vwxyza"])
    assert_finds(pif.mutual_information(system, "a", "b", given=list("vwxyz")), 0.5, 0.1)


def test_front_door(rng):
    result = flow(front_door(1.0, 1500, rng), FRONT_DOOR)
    assert_finds(result, gaussian_bits(1 / 3), 0.05)
    assert result.p_value < 0.001


@pytest.mark.parametrize("slope", [0.0, 0.5])
def test_napkin(slope, rng):
    u, v, *noise = rng.normal(size=(6, 1500))
    w = u + v + noise[0]
    z = 0.4 * w + noise[1]
    a = 0.5 * z + u + noise[2]
    graph = CausalGraph(map(tuple, ["wz", "za", "ab"]), bidirected=[("w", "a"), ("w", "b")])
    result = flow({"w": w, "z": z, "a": a, "b": slope * a + v + noise[3]}, graph)
    assert_finds(result, gaussian_bits(slope**2 * 2.77 / 2), 0.06 if slope else 0.01)


def test_an_imposed_mediator_behind_a_hidden_cause(rng):
    u, a, *noise = rng.normal(size=(5, 1500))
    m = a + u + noise[0]
    s = 0.4 * m + noise[1]
    graph = CausalGraph(map(tuple, ["am", "ms", "sb", "ab"]), bidirected=[("m", "b")])
    data = {"a": a, "m": m, "s": s, "b": a + np.tanh(s) + u + noise[2]}
    assert_finds(flow(data, graph, do="s"), gaussian_bits(1 / 2), 0.06)


def test_a_group_of_targets(rng):
    data = confounded("linear", 1500, rng)
    data["c"] = data.z + rng.normal(size=1500)
    # c reveals half of the variance of z, which is noise in b.
    assert_finds(flow(data, [*CONFOUNDED, ("z", "c")], ["b", "c"]), gaussian_bits(1 / 1.5), 0.07)


@pytest.mark.parametrize("value", [0.0, 1.5])
def test_a_fixed_measurement(value, rng):
    z, a, noise = rng.normal(size=(3, 1500))
    result = flow({"z": z, "a": a, "b": a * z + noise}, do={"z": value})
    assert_finds(result, gaussian_bits(value**2), 0.1 if value else 0.01)
    assert (result.p_value < 0.05) == bool(value)


def test_a_value_far_from_every_row_is_refused(rng):
    with pytest.raises(pif.PositivityError, match="z=9"):
        flow(confounded("linear", 300, rng), do={"z": 9.0})


@pytest.mark.parametrize("graph", [CONFOUNDED, [("z", "b"), ("a", "b")]])
def test_states_of_a_discrete_condition(graph, rng):
    a, noise = rng.normal(size=(2, 2000))
    z = np.where(rng.random(2000) < 0.3, "on", "off")
    data = {"z": z, "a": a, "b": (z == "on") * 2 * a + noise}
    result = flow(data, graph, do="z")
    table = result.by_state()
    assert table.bits.to_dict() == pytest.approx({"off": 0, "on": gaussian_bits(4)}, abs=0.12)
    assert table.probability["on"] == pytest.approx(0.3, abs=0.04)
    assert table.probability @ table.bits == pytest.approx(result.bits, abs=0.005)
    assert table.p_value["on"] < 0.001
    assert table.high["off"] < 0.02
    off = flow(data, graph, do={"z": "off"})
    assert_finds(off, 0, 0.01)
    assert off.local().notna().to_numpy().tolist() == (z == "off").tolist()


def test_local_flow_follows_the_closed_form(rng):
    data = confounded("linear", 4000, rng)
    result = flow(data, n_resamples=0)
    nats = np.log(3 / 2) / 2 - (data.b - data.a) ** 2 / 4 + data.b**2 / 6
    assert np.median(np.abs(result.local() - nats / np.log(2))) < 0.06


def test_whole_weights_give_the_expanded_table(rng):
    data = confounded("linear", 200, rng).assign(count=rng.integers(4, size=200))
    weighted, expanded = (
        flow(data, weights="count"),
        flow(data.loc[data.index.repeat(data["count"])]),
    )
    assert (weighted.bits, weighted.interval) == (expanded.bits, expanded.interval)


def test_only_the_rows_that_count_are_fitted(rng):
    a, noise = rng.normal(size=(2, 2000))
    is_set = np.arange(2000) % 2 == 1
    data = pd.DataFrame({"a": a, "b": a**2 * ~is_set + noise, "regime": np.where(is_set, "b", "")})
    pooled = pif.Observations(data, [("a", "b")], regime="regime")
    found, alone = pif.information_flow(pooled, "a", "b"), flow(data[~is_set], [("a", "b")])
    assert found.bits == pytest.approx(alone.bits, abs=0.05)


@pytest.mark.parametrize("cause", [lambda z, e: z + 0.1 * e, lambda z, e: z > 0])
def test_a_cause_that_follows_its_confounder_is_refused(cause, rng):
    z, e, f = rng.normal(size=(3, 1000))
    data = {"z": z, "a": cause(z, e), "b": cause(z, e) + z + f}
    with pytest.raises(pif.PositivityError) as refusal:
        flow(data)
    assert refusal.value.unsupported > 0.1
    assert set(refusal.value.missing[0]) == {"a", "z"}
    allowed = flow(data, max_unsupported=1.0)
    assert allowed.bounds[0] < allowed.raw_bits < allowed.bounds[1]


def test_a_gap_among_many_confounders_is_refused(rng):
    z = rng.normal(size=(8, 1000))
    data = pd.DataFrame(z.T, columns=list("stuvwxyz"))
    graph = [(name, effect) for name in data for effect in "ab"] + [("a", "b")]
    with pytest.raises(pif.PositivityError):
        flow(data.assign(a=z.sum(0) > 0, b=z.sum(0) + rng.normal(size=1000)), graph)


def test_few_rows_give_a_wide_interval_and_fewer_are_refused(rng):
    assert flow(confounded("zero", 25, rng), max_unsupported=1.0).interval[1] > 0.1
    with pytest.raises(pif.InfoFlowError, match="6 rows are too few"):
        flow(confounded("zero", 6, rng))


@pytest.mark.parametrize("constant", "abz")
def test_a_constant_column(constant, rng):
    result = flow(confounded("linear", 600, rng).assign(**{constant: 2.5}))
    assert (result.bits > 0.3) if constant == "z" else (result.bits, result.p_value) == (0, 1)


def test_workers_do_not_change_the_numbers(rng):
    from joblib import parallel_config

    data = confounded("linear", 400, rng)
    with parallel_config("threading"):
        assert flow(data, n_jobs=2) == flow(data)


def test_causal_strength_matches_the_linear_closed_form(rng):
    data = confounded("linear", 3000, rng)
    edges = pif.edge_flows(pif.Observations(data, CONFOUNDED)).set_index(["source", "target"])
    assert edges.strength["a", "b"] == pytest.approx(0.5, abs=0.06)


def test_several_lags_beside_a_third_series_match_the_linear_estimator(rng):
    noise = rng.normal(size=(3, 1000))
    other = lfilter([1], [1, -0.5], noise[0])
    x = lfilter([1], [1, -0.4], 0.4 * np.roll(other, 1) + noise[1])
    y = lfilter([1], [1, -0.4], 0.5 * np.roll(other, 1) + 0.5 * np.roll(x, 2) + noise[2])
    data = pd.DataFrame({"x": x, "y": y, "other": other})
    ours, linear = (
        pif.information_flow(pif.TimeSeries(data, lags=2, estimator=name), "x", "y")
        for name in ("auto", "gaussian")
    )
    assert_finds(ours, linear.bits, 0.04)
    assert ours.p_value < 0.001


def test_sachs_baseline_is_answered(reference_data):
    data = pd.read_csv(reference_data / "sachs_log_with_conditions.tsv", sep="\t")[:853]
    system = pif.Observations(data, pif.read_graph(reference_data / "sachs.dagitty"))
    result = pif.information_flow(system, "pka", "erk")
    assert 0.05 < result.interval[0] < result.bits < 0.5


@pytest.mark.parametrize("measure", [pif.transfer_entropy, pif.information_flow])
def test_breath_drives_heart(reference_data, measure):
    rows = np.loadtxt(reference_data / "heart_breath.txt", comments="%")
    series = pif.TimeSeries(pd.DataFrame(rows, columns=["heart", "breath", "oxygen"]))
    assert measure(series, "breath", "heart").bits > measure(series, "heart", "breath").bits


@pytest.mark.parametrize(
    "estimate",
    [
        lambda rng: cases_nonlinear.flow("zero", 150, rng),
        lambda rng: cases_nonlinear.transfer(cases_nonlinear.too_few_lags, 400, rng),
        lambda rng: cases_nonlinear.transfer(cases_nonlinear.coupled_the_other_way, 150, rng),
    ],
)
def test_true_zeros_are_seldom_rejected(estimate):
    found = study(Case("nonlinear", "quick", 150, 0.0, estimate), repeats=30)
    # At a true rate of 5%, more than 5 of 30 happens 3 times in 1,000.
    assert found.rejected <= 5 / 30
    assert found.coverage >= 25 / 30


@pytest.mark.parametrize("size", [1e-2, 1e-4])
def test_a_condition_that_all_but_decides_the_source_hides_nothing(size):
    z, e, f = np.random.default_rng(0).standard_normal((3, 1000))
    data = pd.DataFrame({"Z": z**3, "X": z**3 + size * e, "Y": z + e + f})
    observations = pif.Observations(data, [("Z", "X"), ("Z", "Y"), ("X", "Y")])
    result = pif.mutual_information(observations, "X", "Y", given="Z")
    assert result.bits == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("noise", [1e-2, 1e-4])
def test_a_nearly_noiseless_normal_link_is_not_understated(noise):
    x, e = np.random.default_rng(0).standard_normal((2, 300))
    data = pd.DataFrame({"X": x, "Y": x + noise * e})
    result = pif.information_flow(pif.Observations(data, [("X", "Y")]), "X", "Y")
    assert result.bits == pytest.approx(np.log2(1 + noise**-2) / 2, abs=0.25)


def test_lagged_information_is_fitted_in_its_simpler_direction():
    """A slow level sets the size of X, so X given Y is easy to model and Y given X is not."""
    rng = np.random.default_rng(0)
    level = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.standard_normal(4000))
    data = pd.DataFrame(
        {"X": np.exp(0.8 * level) * rng.standard_normal(4000), "Y": np.roll(level, 1)}
    )
    (truth,) = mutual_info_regression(data[["Y"]][1:], data["X"][:-1], random_state=0) / np.log(2)
    assert pif.mutual_information(pif.TimeSeries(data), "X", "Y").bits == pytest.approx(
        truth, abs=0.06
    )


def test_sites_with_a_single_row_do_not_pass_for_flow(rng):
    assert max(cases_tables.tiny_sites(1200, rng).bits for _ in range(3)) < 0.01


def test_angles_with_narrow_noise(rng):
    x = rng.uniform(0, 2 * np.pi, 2000)
    found = cases_tables.flow(x, (x + 2 + rng.vonmises(0, 4, 2000)) % (2 * np.pi))
    truth = (np.log(2 * np.pi) - stats.vonmises.entropy(4)) / np.log(2)
    assert found.bits == pytest.approx(truth, abs=0.1)


def test_many_rows_give_the_same_information_in_either_order(rng):
    a, noise = rng.normal(size=(2, 5000))
    there, back = information(a, a**2 + noise), information(a**2 + noise, a)
    assert there.bits == pytest.approx(back.bits)
    assert there.bits == pytest.approx(there.raw_bits, abs=0.05)


def test_a_steep_curve_in_a_count_is_not_taken_for_numbered_sites(rng):
    counts = np.round(10 * np.exp(1.3 * rng.normal(size=8000)))
    curve, sites = np.cos(2 * np.log1p(counts)), rng.normal(size=100_000)[counts.astype(int)]
    variable, noise = Input("count", counts), rng.normal(size=8000)
    assert variable.neighbours_differ(sites + noise)
    assert not variable.neighbours_differ(curve + noise)
