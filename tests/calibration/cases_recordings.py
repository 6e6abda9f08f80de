"""Granger spectra; and feature transfer and shared sources, which have no intervals to cover.

`python -m tests.calibration.cases_recordings REPEATS [TEXT]` gives the rates of the last two.
"""

import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.signal import butter, fftconvolve, firwin, lfilter, sosfiltfilt

import pgmpy_infoflow as pif

from .study import Case, study

RHYTHM = [1, -1.54, 0.9]


def filtered(rng, shape, denominator, numerator=(1,), burn_in=200):
    noise = rng.normal(size=(*shape[:-1], shape[-1] + burn_in))
    return lfilter(numerator, denominator, noise)[..., burn_in:]


def pair(denominator, rng, shape):
    return {name: filtered(rng, shape, denominator) for name in "xy"}


def linked(denominator, strength, rng, shape, ends="xy"):
    """The first of the ends drives the second, whose own noise is white."""
    source = filtered(rng, (*shape[:-1], shape[-1] + 1), denominator)
    target = strength * source[..., :-1] + rng.normal(size=shape)
    return dict(zip(ends, (source[..., 1:], target), strict=True))


def closed_form(denominator, strength, frequency):
    response = np.polyval(denominator[::-1], np.exp(-2j * np.pi * np.asarray(frequency)))
    return np.log2(1 + strength**2 / np.abs(response) ** 2) / 2


backward = partial(linked, [1, -0.7], 0.5, ends="yx")


def smoothed_backward(rng, shape):
    """y is no finite autoregression, and x repeats its past."""
    y = filtered(rng, (*shape[:-1], shape[-1] + 1), [1, -0.5], [1, 0.8])
    return {"x": 0.8 * y[..., :-1] + rng.normal(size=shape), "y": y[..., 1:]}


def low_passed(rng, shape):
    numerator, denominator = butter(4, 0.4)
    return {name: filtered(rng, shape, denominator, numerator) for name in "xy"}


def butterworth(values):
    return sosfiltfilt(butter(4, 0.4, output="sos"), values)


def rounded(values):
    """As in a file of whole numbers, whose rounding fills the stop band."""
    return np.round(300 * butterworth(values))


def band_pass(values):
    """MNE's default for 0.5 to 40 Hz, at 250 samples a second."""
    return fftconvolve(values, firwin(1651, [0.002, 0.36], pass_zero=False), "same")


def epochs(zero_phase, simulate, rng, shape):
    """Trials cut from one filtered recording, each less the mean of its first fifth."""
    whole = simulate(rng, (shape[0] + 10, shape[1]))
    cut = {n: zero_phase(own.ravel()).reshape(own.shape)[5:-5] for n, own in whole.items()}
    return {n: own - own[:, : shape[1] // 5].mean(axis=1, keepdims=True) for n, own in cut.items()}


def unbroken(simulate, rng, shape):
    return {name: own.reshape(shape) for name, own in simulate(rng, (np.prod(shape),)).items()}


def filtered_backward(rng, shape):
    """A steep filter of zero phase mixes each series' future into its past."""
    whole = backward(rng, (np.prod(shape),))
    return {name: butterworth(own).reshape(shape) for name, own in whole.items()}


def delayed_backward(rng, shape):
    """y has a rhythm, and x sums it up three steps later."""
    y = filtered(rng, shape, [1, -1.3, 0.6])
    return {"x": filtered(rng, shape, [1, -0.6]) + lfilter([0, 0, 0, 0.3], [1, -0.6], y), "y": y}


def chain(rng, shape):
    """x reaches y only through z."""
    found = linked([1, -0.7], 0.6, rng, (*shape[:-1], shape[-1] + 1), "xz")
    y = 0.6 * found["z"][..., :-1] + filtered(rng, shape, [1, -0.4])
    return {name: own[..., 1:] for name, own in found.items()} | {"y": y}


def volatile(rng, shape):
    spread = np.exp(0.3 * filtered(rng, shape, [1, -0.9]))
    return {name: spread * rng.normal(size=shape) for name in "xy"}


def with_course(course, rng, shape, is_unbroken=False):
    """y drives x, and both follow one course, which reaches y two steps later."""
    own = course(rng, shape[:-1], np.arange(shape[-1] + 2))
    found = unbroken(backward, rng, shape) if is_unbroken else backward(rng, shape)
    return {"x": found["x"] + own[..., 2:], "y": found["y"] + own[..., :-2]}


def bump(steps):
    return 5 * np.exp(-(((steps - len(steps) / 3) / 4) ** 2))


def varying(rng, trials, steps):
    return rng.normal(1, 0.5, (*trials, 1)) * bump(steps)


def for_stimuli(rng, shape):
    stimulus = rng.integers(3, size=(shape[0], 1))
    found = with_course(lambda rng, trials, t: np.cos(stimulus * t / 3) * bump(t), rng, shape)
    return found | {"z": np.broadcast_to(stimulus, shape)}


COURSES = {
    "a season": (lambda rng, n, t: 2 * np.sin(2 * np.pi * t / 12), [(500,)]),
    "a trend": (lambda rng, n, t: 8 * (t / len(t)) ** 2, [(500,)]),
    "an evoked response": (lambda rng, n, t: bump(t), [(5, 100), (40, 40), (40, 200)]),
    "a response of varying size": (varying, [(8, 100), (100, 40), (40, 200)]),
    "levels": (lambda rng, n, t: rng.normal(size=(*n, 1)) + 0 * t, [(100, 20), (40, 200)]),
    "mains hum": (lambda rng, n, t: np.sin(1.2 * t + rng.uniform(0, 7, (*n, 1))), [(40, 200)]),
}
NO_LINK = {
    "white noise": (partial(pair, [1]), [(100,), (1000,)]),
    "two rhythms": (partial(pair, RHYTHM), [(200,), (2000,), (30, 200)]),
    "roots of 0.97": (partial(pair, [1, -0.97]), [(500,)]),
    "random walks": (partial(pair, [1, -1]), [(500,)]),
    "reverse link": (backward, [(1000,)]),
    "reverse link from a moving average": (smoothed_backward, [(1000,), (30, 200)]),
    "low-pass filtered": (low_passed, [(30, 200)]),
    "reverse link, steeply filtered": (filtered_backward, [(6000,), (30, 200)]),
    "reverse link, filtered and rounded epochs": (
        partial(epochs, rounded, partial(unbroken, backward)),
        [(30, 200)],
    ),
    "delayed reverse link, band-passed epochs": (
        partial(epochs, band_pass, partial(unbroken, delayed_backward)),
        [(10, 300), (30, 200)],
    ),
    "a response of varying size, band-passed epochs": (
        partial(epochs, band_pass, partial(with_course, varying, is_unbroken=True)),
        [(60, 150)],
    ),
    "shared volatility": (volatile, [(1000,)]),
    "chain, given the middle": (chain, [(1000,), (30, 200)]),
    "a response to each stimulus, given": (for_stimuli, [(60, 40)]),
    **{name: (partial(with_course, own), shapes) for name, (own, shapes) in COURSES.items()},
}
# The source's filter, the link's strength, and the frequency at which the interval is checked.
LINKS = {
    "weak link, at the peak": (RHYTHM, 0.03, 0.1),
    "strong link, at the peak": (RHYTHM, 0.3, 0.1),
    "strong link, on the flank": (RHYTHM, 0.3, 0.2),
    "slow source, at zero": ([1, -0.8], 0.3, 0.0),
}


STEPS, DELAY, SHOWN = 30, 4, slice(8, 12)


def relay(rng, n_trials, sent=1.0, link=0.8, own=0.0, memory=0.0, kind="classes", level=0.0):
    """x shows the stimulus for four steps. Later y gets x's noise, and the stimulus `own`."""
    stimulus = rng.normal(size=(n_trials, 1))
    if kind in ("blocks", "halves"):
        stimulus = (
            np.arange(n_trials)[:, None] // (10 if kind == "blocks" else n_trials / 2) % 2 - 0.5
        )
    stimulus = stimulus if kind == "amount" else np.sign(stimulus)
    shown = np.zeros((n_trials, STEPS))
    shown[:, SHOWN] = stimulus
    x, y = filtered(rng, (2, n_trials, STEPS + DELAY), [1, -memory]) * np.sqrt(1 - memory**2)
    y = y[:, DELAY:] + link * x[:, :-DELAY] + own * np.roll(shown, DELAY, axis=1)
    x, y = [x[:, DELAY:] + sent * shown, y] + level * rng.normal(size=(n_trials, 1))
    if kind == "blocks":
        x, y = [x, y] + 0.15 * rng.normal(size=(2, n_trials, 1)).cumsum(axis=1)
    if kind == "binary":
        x, y = 1 * (x > 0), 1 * (y > 0)
    return {"stimulus": np.broadcast_to(stimulus, x.shape), "x": x, "y": y}


def swapped(simulate, *arguments):
    arrays = simulate(*arguments)
    return arrays | {"x": arrays["y"], "y": arrays["x"]}


passed = partial(relay, own=0.8)
TRANSFERS = {
    "passed on": (passed, True),
    "passed on, slow noise": (partial(passed, memory=0.7), True),
    "passed on, an amount": (partial(passed, kind="amount"), True),
    "passed on, binary signals": (partial(passed, kind="binary"), True),
    "reverse direction": (partial(swapped, passed), False),
    "reverse direction, slow noise": (partial(swapped, partial(passed, memory=0.7)), False),
    "noise only": (partial(relay, sent=0), False),
    "noise only, the source knows": (relay, False),
    "noise only, the target knows": (partial(passed, sent=0), False),
    "noise only, blocks and drift": (partial(relay, kind="blocks"), False),
    "noise only, two blocks": (partial(relay, kind="halves"), False),
    "no link, both know": (partial(passed, link=0), False),
    "no link, both know an amount": (partial(passed, link=0, kind="amount"), False),
    "no link, both know, shared levels": (partial(passed, link=0, level=0.5), False),
}


def passed_on(simulate, n_trials, is_passed, rng):
    """A transfer counts as found only if its peak has the right time and delay."""
    series = pif.TimeSeries.from_arrays(simulate(rng, n_trials))
    table = pif.feature_transfer(series, "stimulus", "x", "y", rng=rng)
    peak = table.sort_values(["significant", "bits"]).iloc[-1]
    is_right = peak["delay"] == DELAY and SHOWN.start <= peak.name - DELAY < SHOWN.stop
    return figures(peak, peak["p_value"] if is_right or not is_passed else 1.0)


def sensors(denominator, noises, rng, shape, link=None):
    """Two measurements of one signal; or with a `link`, of a signal and of one that it drives."""
    first = second = filtered(rng, (*shape[:-1], shape[-1] + 1), denominator)
    if link:
        second = filtered(rng, first.shape, [1, -0.5])
        second += lfilter([0, link], [1, -0.5], first)
    return {
        name: own[..., 1:] + sd * rng.normal(size=shape)
        for name, own, sd in zip("xy", (first, second), noises, strict=True)
    }


def two_way(rng, shape):
    total, difference = (filtered(rng, shape, [1, -root]) for root in (0.8, 0.2))
    return {"x": total + difference, "y": total - difference}


SHARED = {
    "two sensors": (partial(sensors, [1, -0.9], (1, 1)), False),
    "one clean sensor": (partial(sensors, [1, -0.9], (0.2, 2)), False),
    "two very noisy sensors": (partial(sensors, [1, -0.9], (5, 5)), False),
    "two sensors of a rhythm": (partial(sensors, RHYTHM, (1, 3)), False),
    "a link through the same noise": (partial(sensors, [1, -0.9], (1, 1), link=0.5), True),
    "a weak link without noise": (partial(linked, [1], 0.12), True),
    "equal links both ways": (two_way, True),
}


def called_a_drive(simulate, is_linked, estimator, rng):
    """Stands for a test that rejects if a summary claims the link, or without one any drive."""
    series = pif.TimeSeries.from_arrays(simulate(rng, (1000,)), estimator=estimator)
    flows = [pif.information_flow(series, *ends, rng=rng) for ends in ["xy", "yx"][: 2 - is_linked]]
    is_claimed = any(flow.summary.startswith("If no common cause") for flow in flows)
    return figures({"bits": flows[0].bits}, 1.0 - is_claimed)


def figures(row, p_value):
    ends = row.get("low", np.nan), row.get("high", np.nan)
    raw = row.get("raw_bits", row["bits"])
    return SimpleNamespace(bits=row["bits"], raw_bits=raw, interval=ends, p_value=p_value)


def spectrum(simulate, shape, frequency, rng):
    """One frequency's figures, and the test of all frequencies."""
    arrays = simulate(rng, shape)
    given = [name for name in arrays if name == "z"]
    table = pif.spectral_granger(pif.TimeSeries.from_arrays(arrays), "x", "y", given=given)
    return figures(table.loc[frequency], table["p_value"].min())


def group_spectrum(simulate, n_subjects, frequency, rng):
    arrays = simulate(rng, (n_subjects, 500))
    series = pif.TimeSeries.from_arrays(arrays, subject="trial", time_effects=None)
    table = pif.spectral_granger(series, "x", "y")
    return figures(table.loc[frequency], table["p_value"].min())


def named(design, shape):
    return design + (f", {shape[0]} trials" if len(shape) == 2 else ""), int(np.prod(shape))


def cases():
    for design, (simulate, shapes) in NO_LINK.items():
        for shape in shapes:
            work = partial(spectrum, simulate, shape, 0.1)
            yield Case("Spectrum", *named(f"spectrum: {design}", shape), 0, work)
    for design, (*link, frequency) in LINKS.items():
        for shape in [(1000,), (30, 200)]:
            work = partial(spectrum, partial(linked, *link), shape, frequency)
            truth = closed_form(*link, frequency)
            yield Case("Spectrum", *named(f"spectrum: {design}", shape), truth, work)
    for design, simulate, truth in [
        ("reverse link", delayed_backward, 0),
        ("a link", partial(linked, RHYTHM, 0.05), closed_form(RHYTHM, 0.05, 0.1)),
    ]:
        work = partial(group_spectrum, simulate, 12, 0.1)
        yield Case("Spectrum", f"spectrum: {design}, 12 subjects", 6000, truth, work)


def decisions():
    """Cases with no interval, whose truth is 1 if there is something to find."""
    for design, (simulate, is_linked) in SHARED.items():
        for estimator in ("gaussian", "auto"):
            work = partial(called_a_drive, simulate, is_linked, estimator)
            yield Case("Summary", f"source, {estimator}: {design}", 1000, float(is_linked), work)
    for design, (simulate, is_passed) in TRANSFERS.items():
        for n_trials in (100, 400):
            work = partial(passed_on, simulate, n_trials, is_passed)
            yield Case("Feature transfer", f"feature: {design}", n_trials, float(is_passed), work)


if __name__ == "__main__":
    for case in decisions():
        if "".join(sys.argv[2:]) in case.design:
            found = study(case, int(sys.argv[1]))
            print(f"| {case.design} | {case.n_rows} | {found.rejected:.1%} |", flush=True)
