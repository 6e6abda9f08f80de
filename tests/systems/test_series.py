import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar
from scipy.linalg import solve_discrete_lyapunov
from sklearn.metrics import mutual_info_score

import pgmpy_infoflow as pif


def copying(n_rows, seed=0):
    """Y is X one step later, with one flip in ten."""
    x, flips = np.random.default_rng(seed).random((2, n_rows + 1)) < [[0.5], [0.1]]
    return pd.DataFrame({"X": x[1:], "Y": x[:-1] ^ flips[1:]}).astype(int)


def textbook(data, *graph, lags=1, **options):
    return pif.TimeSeries(data, *graph, lags=lags, time_effects=None, **options)


def transfer(data, source="X", target="Y", **options):
    return pif.transfer_entropy(textbook(data, **options), source, target, n_resamples=0)


def counted_transfer(rows):
    """I(a : b | s) by the chain rule, from scikit-learn's mutual information."""
    a, b, s = (rows[[c for c in rows if c[0] == r]].astype(str).sum(axis=1) for r in "abs")
    return (mutual_info_score(b, a + s) - mutual_info_score(b, s)) / np.log(2)


def test_lags_never_cross_trials_holes_or_missing_values():
    data = (
        copying(600)
        .assign(trial=np.repeat(["b", "a", "c"], [100, 350, 150]))
        .astype({"X": "Int64"})
    )
    data["t"] = data.groupby("trial").cumcount() * 0.1
    data.loc[[20, 300], "X"] = pd.NA
    data = data.drop(index=[50, 51, 400])
    before = data.assign(t=(data["t"] + 0.1).round(6)).dropna()
    rows = data.round(6).dropna().merge(before, on=["trial", "t"], suffixes=("", " before"))
    rows = rows.rename(columns={"X before": "a", "Y": "b", "Y before": "s"})
    result = transfer(data.sample(frac=1, random_state=0), time="t", trial="trial")
    assert result.n_samples == len(rows)
    assert result.bits == pytest.approx(counted_transfer(rows[["a", "b", "s"]]))
    assert result.local().mean() == pytest.approx(result.bits)
    assert {0, 21, 52, 100}.isdisjoint(result.local().index)


def test_histories_delay_and_conditioning_pick_the_right_steps():
    data = copying(3000).assign(Z=copying(3000, seed=1)["X"])
    result = pif.transfer_entropy(
        textbook(data), "X", "Y", given="Z", source_history=2, target_history=3, delay=2
    )
    lags = {"a2": ("X", 2), "a3": ("X", 3), "b": ("Y", 0), "sz": ("Z", 1)}
    lags |= {f"s{lag}": ("Y", lag) for lag in (1, 2, 3)}
    rows = pd.DataFrame({key: data[name].shift(lag) for key, (name, lag) in lags.items()})
    assert result.raw_bits == pytest.approx(counted_transfer(rows.dropna()))


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2001-01-31", periods=300, freq="ME"),
        pd.date_range("1900-01-01", periods=300, freq="QS"),
        pd.period_range("2001-01", periods=300, freq="M"),
        pd.date_range("2020-01-01", periods=300, freq="D", tz="Europe/London"),
        pd.date_range("2020-01-06", periods=300, freq="W-MON"),
        pd.date_range(
            "2020-01-02", periods=300, freq=pd.offsets.CDay(calendar=USFederalHolidayCalendar())
        ),
        pd.date_range("2020-01-01", periods=300, freq="h").astype(str),
        np.arange(300) / 30 + np.random.default_rng(0).uniform(-0.002, 0.002, 300),
    ],
    ids=[
        "months",
        "quarters",
        "periods",
        "clock changes",
        "weeks",
        "trading days",
        "text",
        "jitter",
    ],
)
def test_calendar_steps_are_not_holes_but_missing_steps_are(times):
    data = copying(300).assign(t=times)
    assert transfer(data, time="t").n_samples == 299
    assert transfer(data.drop(index=range(100, 105)), time="t").n_samples == 293


def test_an_index_of_dates_is_the_time():
    data = copying(300).set_index(pd.date_range("2020-01-01", periods=300))
    assert transfer(data[::-1]).bits == transfer(data.reset_index(drop=True)).bits


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([0, 1, 2, 2, 3, 4, 5, 6], "time stamp 2 is repeated"),
        ([0, 1, 2, None, 4, 5, 6, 7], "empty in row 3"),
        (list("abcdefgh"), "numbers or dates"),
    ],
)
def test_bad_time_columns_name_their_cause(times, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.TimeSeries(copying(8).assign(t=times), time="t")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: pif.information_flow(s, "x", "Y"), "Did you mean 'X'"),
        (lambda s: pif.information_flow(s, "Y", "Y"), "own past"),
        (lambda s: pif.information_flow(s, ("X", 1), "Y"), "lag from"),
        (lambda s: pif.transfer_entropy(s, "X", "Y", delay=0), "delay"),
        (lambda s: pif.transfer_entropy(s, "X", "Y", target_history=-1), "target_history"),
        (lambda s: pif.transfer_entropy(s, "X", "Y", source_history=50), "unbroken steps"),
        (lambda s: pif.TimeSeries(s.data, lags=0), "lags must be"),
        (lambda s: pif.TimeSeries(s.data, [("X", "Y")]), "need a lag"),
        (lambda s: pif.TimeSeries(s.data, [(("X", 0), ("Y", -1))]), "backward in time"),
    ],
)
def test_bad_questions_name_their_cause(ask, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        ask(pif.TimeSeries(copying(30)))


def test_arrays_are_a_way_in():
    data = copying(600)
    expected = transfer(data.assign(trial=np.arange(600) // 100), trial="trial").bits
    cube = data.to_numpy().reshape(6, 100, 2)
    for series in (
        pif.TimeSeries.from_arrays(cube, ["X", "Y"], lags=1, time_effects=None),
        pif.TimeSeries.from_arrays(
            {"X": cube[..., 0], "Y": cube[..., 1]}, lags=1, time_effects=None
        ),
    ):
        assert pif.transfer_entropy(series, "X", "Y").raw_bits == expected


@pytest.mark.parametrize("options", [{"lags": 2, "time_effects": None}, {"lags": 2}, {}])
def test_with_two_lags_the_source_follows_the_imposed_values(options):
    """Imposing Y[-2] cuts the loop that feeds X[-1], so X's past is not at its marginal."""
    first, second = np.array([[0.1, 0.9], [0.6, 0.1]]), np.array([[0.0, -0.2], [-0.3, -0.5]])
    companion = np.block([[first, second], [np.eye(2), np.zeros((2, 2))]])
    # The covariance of X[-2], Y[-2], X[-3], Y[-3].
    past = solve_discrete_lyapunov(companion, np.diag([1.0, 1, 0, 0]))
    effect = np.array([first[1, 0], second[1, 0]])
    loadings = np.array([[first[0, 0], 0, *second[0]], [1, 0, 0, 0]])
    truth = np.log2(1 + effect @ (loadings @ past @ loadings.T + np.diag([1, 0])) @ effect) / 2
    marginal = np.log2(1 + effect @ past[::2, ::2] @ effect) / 2

    values = np.random.default_rng(0).standard_normal((50_000, 2))
    for step in range(2, len(values)):
        values[step] += first @ values[step - 1] + second @ values[step - 2]
    series = pif.TimeSeries.from_arrays(values, ["X", "Y"], estimator="gaussian", **options)
    assert abs(truth - marginal) > 0.03
    assert pif.information_flow(series, "X", "Y").bits == pytest.approx(truth, abs=0.015)
    assert pif.TimeSeries(series.data, lags="bic").lags == 2


def test_a_third_series_is_adjusted_for_unless_the_graph_rules_it_out():
    rng = np.random.default_rng(0)
    driver = (rng.random(20_001) < 0.1).cumsum() % 2
    x, y = driver[:-1] ^ (rng.random((2, 20_000)) < 0.2)
    data = pd.DataFrame({"Z": driver[1:], "X": x, "Y": y})
    series = pif.TimeSeries(data)
    assert pif.transfer_entropy(series, "X", "Y").interval[0] > 0.01
    assert pif.information_flow(series, "X", "Y").interval[1] < 0.002
    true_graph = [(("Z", -1), (name, 0)) for name in "ZXY"]
    assert pif.information_flow(pif.TimeSeries(data, true_graph), "X", "Y").estimator == "graph"


def test_an_edge_within_a_step_is_identified():
    data = copying(20_000)
    data["Y"] = data["Y"].shift(-1)
    graph = [(("X", 0), ("Y", 0)), (("X", -1), ("X", 0)), (("Y", -1), ("Y", 0))]
    result = pif.information_flow(pif.TimeSeries(data, graph), ("X", 0), "Y")
    assert result.bits == pytest.approx(0.531, abs=0.02)


@pytest.mark.parametrize(
    ("number", "expected"),
    [(1, [0.974788, 0.038245, 0.974788]), (2, [0, 0, 0]), (3, [0, 0, 0.936543])],
)
def test_the_scenarios_come_out_of_a_million_samples(number, expected):
    observations = pif.Observations(*pif.papers.scenario_samples(number))
    source, own, target = ("X", 2), ("Y", 2), ("Y", 3)
    found = [
        pif.information_flow(observations, source, target, do=own),
        pif.mutual_information(observations, source, target, given=own),
        pif.mutual_information(observations, source, target),
    ]
    assert [result.bits for result in found] == pytest.approx(expected, abs=0.012)
    assert found[0].estimator == "counting"


def test_rule_54():
    cells = np.empty((600, 10_000), np.uint8)
    cells[0] = np.random.default_rng(0).integers(2, size=10_000)
    for step in range(1, 600):
        row = cells[step - 1]
        cells[step] = 54 >> (4 * np.roll(row, 1) + 2 * row + np.roll(row, -1)) & 1
    neighbours = {
        "left": np.roll(cells, 1, 1).T,
        "centre": cells.T,
        "right": np.roll(cells, -1, 1).T,
    }
    flow = pif.information_flow(
        pif.TimeSeries.from_arrays(neighbours, lags=1, time_effects=None),
        "left",
        "centre",
        do="right",
    )
    assert flow.bits == pytest.approx(0.524, abs=0.003)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020-01-01", periods=100, freq="42D"),
        pd.period_range("2001-01", periods=100, freq="M").strftime("%Y%m").astype(int),
        pd.date_range("2020-01-01", periods=100).strftime("%Y%m%d").astype(int),
        pd.bdate_range("2020-01-01", periods=100).to_period("D"),
        np.arange(200_001, 200_101),
    ],
    ids=["six weeks", "YYYYMM", "YYYYMMDD", "weekday periods", "counter"],
)
def test_other_even_stamps_have_no_holes(times):
    assert transfer(copying(100).assign(t=times), time="t").n_samples == 99


def test_an_index_of_durations_is_the_time():
    data = copying(300).set_index(pd.to_timedelta(range(300), "s"))
    assert transfer(data.sample(frac=1, random_state=0)).bits == transfer(data).bits


def test_several_columns_can_give_the_time_and_the_trial():
    data = copying(480)
    expected = transfer(data.assign(trial=np.arange(480) // 120), trial="trial")
    rows = np.arange(480)
    data = data.assign(site=rows // 240, unit=rows // 120 % 2, year=2000 + rows % 120 // 12)
    data = data.assign(month=rows % 12 + 1).sample(frac=1, random_state=0)
    found = transfer(data, time=["year", "month"], trial=["site", "unit"])
    assert (found.bits, found.n_samples) == (pytest.approx(expected.bits), 476)


def test_the_papers_first_scenario_comes_out_of_one_long_series():
    """X and Y copy each other, so Y[-2] predicts Y as well as X[-1] does but is no parent of it."""
    flips = np.random.default_rng(0).random((2, 100_000)) < 2.5e-3
    chains = flips.cumsum(axis=1) % 2
    steps = np.arange(100_000)
    data = pd.DataFrame({"X": chains[steps % 2, steps], "Y": chains[1 - steps % 2, steps]})
    series = pif.TimeSeries(data)
    assert pif.information_flow(series, "X", "Y").bits == pytest.approx(0.975, abs=0.03)


def test_other_measures_work_at_the_default_settings():
    series = pif.TimeSeries(copying(2000))
    assert series.lags == 1
    assert series.to_var().k_ar == 1
    effect = pif.causal_effect(series, "Y", do="X")
    assert effect.values == pytest.approx(np.array([[0.9, 0.1], [0.1, 0.9]]), abs=0.04)
    edges = pif.edge_flows(series).set_index(["source", "target"])
    assert edges["bits"].max() == pytest.approx(0.531, abs=0.08)
    assert edges["bits"].idxmax() == (("X", -1), ("Y", 0))


def test_the_statsmodels_var_gives_the_same_f():
    series = textbook(copying(300), lags=2)
    theirs = series.to_var().test_causality("Y", "X").test_statistic
    assert pif.granger(series, "X", "Y").f_statistic == pytest.approx(theirs)
    with pytest.raises(pif.InfoFlowError, match="one run"):
        pif.TimeSeries(copying(300).drop(index=50).reset_index(), time="index").to_var()
