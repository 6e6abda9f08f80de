"""How often the sweeps, contrasts and group tests reject: `python -m tests.calibration.links`."""

import sys
import zlib

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import pgmpy_infoflow as pif


def pair(rng, n_steps, slope=0.0, delay=1, memory=(0.7, 0.5)):
    """Two autoregressions, of which x drives y. `slope` may change from step to step."""
    x = lfilter([1], [1, -memory[0]], rng.normal(size=n_steps + 50 + delay))
    drive = np.r_[np.zeros(50), np.broadcast_to(slope, n_steps)] * x[:-delay]
    y = lfilter([1], [1, -memory[1]], drive + rng.normal(size=n_steps + 50))
    return pd.DataFrame({"x": x[-n_steps:], "y": y[-n_steps:]})


def stacked(tables, name):
    return pd.concat(tables, keys=range(len(tables)), names=[name, None]).reset_index(name)


def subjects(rng, slopes, n_steps=200, delay=1):
    """Subjects who differ in level, scale and memory."""
    tables = [pair(rng, n_steps, slope, delay, rng.uniform(0.1, 0.9, 2)) for slope in slopes]
    return stacked([table * rng.lognormal(0, 0.5) + rng.normal(0, 2) for table in tables], "who")


def delays(rng, slope):
    series = pif.TimeSeries(pair(rng, 500, slope, 7))
    return pif.sweep_delays(series, "x", "y", range(1, 11)).attrs["p_value"]


def windows(rng, before, after):
    series = pif.TimeSeries(pair(rng, 1000, np.repeat([before, after], 500)))
    return pif.sweep_windows(series, "x", "y", width=200).attrs["p_value"]


def windows_in_trials(rng, before, after):
    data = stacked([pair(rng, 40, np.repeat([before, after], 20)) for _ in range(30)], "trial")
    return pif.sweep_windows(pif.TimeSeries(data, trial="trial"), "x", "y", width=10).attrs[
        "p_value"
    ]


def series_contrast(rng, first, second):
    data = stacked([pair(rng, 400, first, 3), pair(rng, 700, second, 3)], "group")
    return pif.contrast(pif.TimeSeries(data, trial="group"), "x", "y", by="group")["p_value"][0]


def table_contrast(rng, first, second):
    group, z = rng.random((2, 1500)) < [[0.35], [0.5]]
    x = rng.random(1500) < 0.3 + 0.4 * z
    y = rng.random(1500) < 0.2 + 0.2 * z + np.where(group, second, first) * x
    data = pd.DataFrame({"x": x, "y": y, "z": z, "group": group})
    rows = pif.Observations(data, [("z", "x"), ("z", "y"), ("x", "y")])
    return pif.contrast(rows, "x", "y", by="group")["p_value"][0]


def group_test(rng, mean, spread):
    series = pif.TimeSeries(subjects(rng, rng.normal(mean, spread, 8)), subject="who")
    return pif.information_flow(series, "x", "y").p_value


def group_contrast(rng, first, second):
    data = subjects(rng, rng.normal(np.repeat([first, second], 6), 0.1))
    series = pif.TimeSeries(data.assign(group=data["who"] // 6), subject="who")
    return pif.contrast(series, "x", "y", by="group")["p_value"][0]


# Each test's settings with nothing to find, and then with something.
CASES = {
    table_contrast: ([(0, 0), (0.25, 0.25)], [(0.15, 0.35)]),
    series_contrast: ([(0, 0), (0.3, 0.3)], [(0.15, 0.35)]),
    windows: ([(0, 0), (0.3, 0.3)], [(0.15, 0.35)]),
    windows_in_trials: ([(0.3, 0.3)], [(0.15, 0.35)]),
    delays: ([(0,)], [(0.15,)]),
    group_test: ([(0, 0)], [(0.2, 0.1)]),
    group_contrast: ([(0.3, 0.3)], [(0.2, 0.5)]),
}


def rejected(test, settings, repeats):
    seed = zlib.crc32(f"{test.__name__} {settings}".encode())
    return np.mean(
        [test(rng, *settings) < 0.05 for rng in np.random.default_rng(seed).spawn(repeats)]
    )


if __name__ == "__main__":
    repeats, *names = sys.argv[1:] or ["400"]
    for test, (nulls, effects) in CASES.items():
        for settings in nulls + effects if not names or test.__name__ in names else ():
            # Power needs less precision.
            count = int(repeats) if settings in nulls else int(repeats) // 4
            share = rejected(test, settings, count)
            print(f"| {test.__name__} | {settings} | {count} | {share:.1%} |", flush=True)
