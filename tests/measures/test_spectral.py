"""Granger spectra against closed forms, long regressions and statsmodels."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import butter, sosfiltfilt

import pgmpy_infoflow as pif
from pgmpy_infoflow.laws.spectrum import geweke, of_pair

from ..calibration import cases_recordings as cases
from ..calibration.study import study


def series_of(arrays, **options):
    return pif.TimeSeries.from_arrays(arrays, **options)


@pytest.mark.parametrize("root", [0.0, 0.8, -0.5, 0.99])
def test_the_law_is_the_closed_form(root):
    bits, total = geweke(np.array([0.5, root]).reshape(2, 1, 1), np.eye(2), 1, 2000)
    np.testing.assert_allclose(bits, cases.closed_form([1, -root], 0.5, np.arange(2001) / 4000))
    assert np.trapezoid(bits) / 2000 == pytest.approx(total)


def test_a_pair_needs_no_filter():
    slopes, noise = np.random.default_rng(0).normal(0, 0.3, (2, 4, 1)), np.array([[2, 1], [1, 3]])
    np.testing.assert_allclose(of_pair(slopes, noise, 50), geweke(slopes, noise, 1, 50)[0])


@pytest.mark.parametrize(("n_targets", "n_sources"), [(1, 1), (1, 2), (2, 1), (2, 2)])
def test_conditional_spectra_are_those_of_a_long_regression(n_targets, n_sources):
    """Geweke's own route: filter the full model by the autoregression that lacks the source."""
    rng, size, order, long = np.random.default_rng(1), 5, 2, 60
    slopes = rng.normal(0, 0.15, (size, order, size))
    noise = np.cov(rng.normal(size=(size, 30)))
    step = np.eye(size * order, k=-size)
    step[:size] = slopes.reshape(size, -1)
    state = solve_discrete_lyapunov(step, np.pad(noise, (0, size)))
    seen, own = size - n_sources, np.s_[..., :n_targets, :n_targets]
    lagged = [(np.linalg.matrix_power(step, k) @ state)[:seen, :seen] for k in range(long + 1)]
    past = np.block(
        [[lagged[j - i] if j >= i else lagged[i - j].T for j in range(long)] for i in range(long)]
    )
    reduced = np.linalg.solve(past, (cross := np.hstack(lagged[1:])).T).T
    errors = np.linalg.det((lagged[0] - reduced @ cross.T)[own])

    def polynomial(weights):
        turns = np.exp(-1j * np.outer(np.linspace(0, np.pi, 65), range(1, weights.shape[1] + 1)))
        return np.eye(len(weights)) - np.einsum("fl,alb->fab", turns, weights)

    transfer = polynomial(reduced.reshape(seen, long, seen))
    transfer = transfer @ np.linalg.inv(polynomial(slopes))[:, :seen] @ np.linalg.cholesky(noise)
    expected = np.log2(errors / np.abs(np.linalg.det(transfer[own])) ** 2) / 2
    bits, total = geweke(slopes[..., seen:], noise, n_targets, 64)
    np.testing.assert_allclose(bits, expected, atol=1e-9)
    assert total == pytest.approx(np.log2(errors / np.linalg.det(noise[own])) / 2)
    assert np.trapezoid(bits) / 64 == pytest.approx(total)


def test_a_fitted_spectrum_covers_the_closed_form_and_its_bands_add_up():
    arrays = cases.linked([1, -0.8], 0.5, np.random.default_rng(0), (50_000,))
    series = series_of(arrays, sampling_rate=200)
    table = pif.spectral_granger(series, "x", "y", bands={"slow": (0, 12.3), "fast": (12.3, 100)})
    truth = cases.closed_form([1, -0.8], 0.5, table.index / 200)
    assert table.index[[0, 2, -1]].tolist() == [0, 1, 100]
    np.testing.assert_allclose(table["bits"], truth, rtol=0.06)
    assert sum(band["raw_bits"] for band in table.attrs["bands"]) == pytest.approx(
        table.attrs["total"]
    )
    # granger's model without the source has only a few lags, which leaves it a little high.
    assert table["raw_bits"].mean() == pytest.approx(pif.granger(series, "x", "y").raw_bits, 0.05)
    assert "significant at every frequency" in table.attrs["summary"]


def test_a_fixed_order_is_statsmodels_model():
    data = pd.DataFrame(cases.chain(np.random.default_rng(0), (3000,)))[["y", "z", "x"]]
    series = pif.TimeSeries(data, lags=3, time_effects=None)
    var = series.to_var()
    expected, _ = geweke(var.coefs.swapaxes(0, 1)[..., 2:], var.sigma_u_mle.to_numpy(), 1, 125)
    table = pif.spectral_granger(series, "x", "y", given="z", n_resamples=0)
    np.testing.assert_allclose(table["bits"], expected, atol=1e-6)


@pytest.mark.parametrize("conditional", [False, True])
def test_all_pairs_equal_single_spectra(conditional):
    arrays = cases.chain(np.random.default_rng(0), (25, 120))
    arrays["x"][3, 50] = np.nan
    series, bands = series_of(arrays, lags=3), {"slow": (0, 0.1)}
    table = pif.pairwise(series, "spectral_granger", conditional=conditional, bands=bands)
    for source, target, given in ["xyz", "zyx"]:
        one = pif.spectral_granger(series, source, target, given=[given] * conditional, bands=bands)
        rows = table[(table["source"] == source) & (table["target"] == target)]
        np.testing.assert_allclose(rows[one.columns], one, rtol=1e-6, atol=1e-12)
    assert ("x -> y" in table.attrs["summary"]) != conditional
    assert len(table.attrs["bands"]) == 6


def test_a_dead_channel_costs_only_its_own_pairs():
    arrays = cases.linked([1], 1, np.random.default_rng(0), (300,)) | {"dead": np.zeros(300)}
    table = pif.pairwise(series_of(arrays), "spectral_granger")
    is_dead = (table[["source", "target"]] == "dead").any(axis=1)
    assert table["bits"].isna().equals(is_dead)
    assert table["note"][is_dead].str.contains("dead is constant").all()


def test_steeply_filtered_series_keep_their_spectrum_in_the_pass_band():
    arrays = cases.linked(cases.RHYTHM, 0.1, np.random.default_rng(0), (20_000,))
    smooth = {name: sosfiltfilt(butter(4, 0.4, output="sos"), own) for name, own in arrays.items()}
    table = pif.spectral_granger(
        series_of(smooth, time_effects=None), "x", "y", bands={"stop": (0.4, 0.5)}
    )
    assert table.loc[:0.2, "bits"].notna().all()
    assert np.isnan([*table.loc[0.4:, "p_value"], table.attrs["bands"][0]["bits"]]).all()
    assert table.loc[0.1, "bits"] == pytest.approx(cases.closed_form(cases.RHYTHM, 0.1, 0.1), 0.3)


@pytest.mark.parametrize("design", ["steeply filtered", "epochs", "varying size"])
def test_filters_and_changing_responses_make_no_link(design):
    chosen = [case for case in cases.cases() if design in case.design and not case.truth]
    rates = [study(case, 12).rejected for case in chosen]
    assert np.mean(rates) <= 0.05 + 3 * np.sqrt(0.0475 / (12 * len(rates)))


@pytest.mark.parametrize("spread", [0, 0.5])
def test_sizes_are_fitted_in_filtered_epochs_only_if_they_vary(spread):
    def course(rng, trials, steps):
        return rng.normal(1, spread, (*trials, 1)) * cases.bump(steps)

    simulate, found = partial(cases.with_course, course, is_unbroken=True), 0
    for rng in np.random.default_rng(0).spawn(10):
        series = series_of(cases.epochs(cases.band_pass, simulate, rng, (60, 150)))
        table = pif.spectral_granger(series, "x", "y", n_resamples=0)
        found += "its size in each trial" in table.attrs["adjusted_for"]
    assert found >= 8 if spread else found <= 3


def test_filtered_epochs_with_a_baseline_keep_their_total():
    linked = partial(cases.unbroken, partial(cases.linked, cases.RHYTHM, 0.1))
    arrays = cases.epochs(cases.band_pass, linked, np.random.default_rng(0), (100, 200))
    truth = cases.closed_form(cases.RHYTHM, 0.1, np.linspace(0, 0.5, 999)).mean()
    forth, back = (pif.spectral_granger(series_of(arrays), *ends) for ends in ["xy", "yx"])
    assert forth.attrs["total"] == pytest.approx(truth, rel=0.2)
    assert back.attrs["total"] < truth / 10


def test_subjects_get_the_mean_of_their_spectra_whatever_the_sign_of_the_link():
    arrays = cases.linked(cases.RHYTHM, 0.2, np.random.default_rng(0), (8, 1000))
    arrays["y"][::2] *= -1
    series, bands = series_of(arrays, subject="trial"), {"peak": (0.08, 0.12)}
    table = pif.spectral_granger(series, "x", "y", bands=bands)
    each = [pif.spectral_granger(own, "x", "y")["raw_bits"] for own in series.subjects.values()]
    np.testing.assert_allclose(table["raw_bits"], np.mean(each, axis=0))
    truth = cases.closed_form(cases.RHYTHM, 0.2, 0.1)
    assert table.loc[0.1, "bits"] == pytest.approx(truth, rel=0.1)
    assert max(table.loc[0.1, "p_value"], table.attrs["bands"][0]["p_value"]) < 0.01
    assert "x -> y" in pif.pairwise(series, "spectral_granger").attrs["summary"]
    assert pif.spectral_granger(series, "x", "y", n_resamples=0)["p_value"].isna().all()
    arrays["x"][3] = 0
    with pytest.raises(pif.InfoFlowError, match="subject 3, the series x is constant"):
        pif.spectral_granger(series_of(arrays, subject="trial"), "x", "y")


def test_trials_under_an_average_reference_have_no_conditional_spectra():
    values = np.random.default_rng(0).normal(size=(20, 100, 3))
    series = series_of(values - values.mean(axis=2, keepdims=True))
    with pytest.raises(pif.InfoFlowError, match="average reference"):
        pif.spectral_granger(series, 0, 1, given=2)


def test_a_far_lag_and_tiny_units_are_found():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    arrays = {"x": 1e-13 * x, "y": 1e-13 * (np.roll(x, 20) + noise) + 1e-7}
    table = pif.spectral_granger(series_of(arrays), "x", "y")
    assert table.attrs["total"] == pytest.approx(0.5, abs=0.05)


def test_tests_hold_their_level_beside_courses_in_time():
    nulls = [case for case in cases.cases() if not case.truth and case.n_rows <= 2400]
    rates = [study(case, 4).rejected for case in nulls]
    # Three standard errors of the pooled rate above the level.
    assert np.mean(rates) <= 0.05 + 3 * np.sqrt(0.0475 / (4 * len(rates)))


@pytest.mark.parametrize("measure", [pif.granger, pif.transfer_entropy])
def test_a_given_stimulus_holds_its_response_fixed(measure):
    rng = np.random.default_rng(0)
    stimulus = rng.integers(3, size=(90, 1))
    response = 3 * np.cos(stimulus * np.arange(42) / 2)
    x, y = rng.normal(size=(2, 90, 40)) + [response[:, 2:], response[:, :-2]]
    labels = np.array(["a", "b", "c"])[stimulus].repeat(40, axis=1)
    arrays = {"x": x, "y": y, "stimulus": labels}
    series = series_of(arrays, series=["x", "y"], estimator="gaussian")
    found = measure(series, "x", "y", given="stimulus")
    assert found.bits < 0.002 < 0.01 < measure(series, "x", "y").bits
    assert "a response to stimulus" in found.adjusted_for


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"given": "sum"}, "sum is a sum of the others"),
        ({"given": "x"}, "both"),
        ({"given": "w"}, "'w' is not a series"),
        ({"bands": {"alpha": (8, 12)}}, "give a sampling rate"),
        ({"bands": {"alpha": "ab"}}, "two rising frequencies"),
    ],
)
def test_refusals(options, cause):
    x, y = np.random.default_rng(0).normal(size=(2, 200))
    with pytest.raises(pif.InfoFlowError, match=cause):
        pif.spectral_granger(series_of({"x": x, "y": y, "sum": x + y}), "x", "y", **options)
    with pytest.raises(pif.InfoFlowError, match="complete rows"):
        pif.spectral_granger(series_of({"x": x[:15], "y": y[:15]}), "x", "y")


def test_walks_get_the_upper_limit_of_their_own_fit():
    """The extra lag of their test can leave it a slope near zero, which is no unit for the bits."""
    for rng in np.random.default_rng(0).spawn(60):
        x, y = rng.normal(size=(2, 500)).cumsum(axis=1)
        table = pif.spectral_granger(pif.TimeSeries.from_arrays({"x": x, "y": y}), "x", "y")
        assert table.loc[0.1:, "high"].max() < 0.15
