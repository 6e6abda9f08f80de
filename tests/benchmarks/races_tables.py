"""The default flow from a table, against DoubleML's interactive regression model with LightGBM.

`python -m tests.benchmarks.races_tables` compares the errors of their average effects instead.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import pgmpy_infoflow as pif

from .race import Race


def observations(data):
    confounders = data.columns.drop(["x", "y"])
    return pif.Observations(data, [("x", "y"), *((z, v) for z in confounders for v in "xy")])


def by_doubleml(data):
    from doubleml import DoubleMLData, DoubleMLIRM
    from lightgbm import LGBMClassifier, LGBMRegressor

    quiet = {"n_jobs": 1, "verbose": -1}
    outcome = LGBMClassifier if data["y"].nunique() == 2 else LGBMRegressor
    model = DoubleMLIRM(DoubleMLData(data, "y", "x"), outcome(**quiet), LGBMClassifier(**quiet))
    return model.fit().coef.item()


def linear(z):
    return z @ (0.8 ** np.arange(z.shape[1])) / 2


def wavy(z):
    return np.sin(2 * z[:, 0]) + np.abs(z[:, 1]) - 0.8 + z[:, 2] * z[:, 3] / 2


def stepped(z):
    return 1.0 * (z[:, 0] > 0.3) + (z[:, 1] > -0.5) * (z[:, 2] > 0) - 0.7


def friedman(z):
    u = expit(1.7 * z)
    return 2 * np.sin(np.pi * u[:, 0] * u[:, 1]) + 4 * (u[:, 2] - 0.5) ** 2 + 2 * u[:, 3] - 2.4


def single_index(z):
    return np.exp(linear(z) / 1.5) - 1.2


def constant(z):
    return np.ones(len(z))


def varying(z):
    return 1 + z[:, 0] + z[:, 1] ** 2 / 2


# The log odds of treatment, the untreated mean, the effect and the noise.
DESIGNS = {
    "linear": (linear, linear, constant, "normal"),
    "linear, varying effect": (linear, linear, varying, "normal"),
    "linear, heavy tails": (linear, linear, constant, "heavy"),
    "wavy outcome": (linear, wavy, constant, "normal"),
    "wavy treatment": (wavy, linear, constant, "normal"),
    "both wavy": (wavy, wavy, varying, "normal"),
    "steps": (stepped, stepped, constant, "normal"),
    "Friedman's": (friedman, friedman, constant, "normal"),
    "single index, skewed": (single_index, single_index, varying, "skewed"),
    "binary, linear": (linear, linear, constant, "binary"),
    "binary, wavy": (wavy, wavy, constant, "binary"),
    "binary, steps": (stepped, friedman, varying, "binary"),
}


def simulated(design, shape, rng):
    """A table, and the average effect in it."""
    odds, mean, effect, noise = DESIGNS[design]
    z, n_rows = rng.normal(size=shape), shape[0]
    x = (rng.random(n_rows) < expit(odds(z))).astype(int)
    means = np.array([2 * mean(z), 2 * mean(z) + effect(z)])
    if noise == "binary":
        means = expit(means / 2)
    errors = {"heavy": rng.standard_t(3, n_rows), "skewed": rng.exponential(size=n_rows) - 1}
    y = means[x, np.arange(n_rows)]
    y = (
        (rng.random(n_rows) < y) * 1
        if noise == "binary"
        else y + errors.get(noise, rng.normal(size=n_rows))
    )
    return pd.DataFrame(z).add_prefix("z").assign(x=x, y=y), np.diff(means.mean(axis=1)).item()


def races():
    for shape in (1_500, 9), (2_000, 50), (100_000, 20):
        data, _ = simulated("wavy outcome", shape, np.random.default_rng(0))
        yield Race(
            "Default flow with its interval, {:,} rows x {} confounders".format(*shape),
            lambda data=data: pif.information_flow(observations(data), "x", "y").bits,
            2,
            "DoubleML",
            lambda data=data: by_doubleml(data),
            # One gives bits and the other a mean, so their accuracy is compared below.
            tolerance=np.inf,
        )


def main(runs=20):
    print("| Design | Our error | DoubleML's |\n|---|---|---|")
    rows = []
    for number, design in enumerate(DESIGNS):
        errors = []
        for rng in np.random.default_rng(number).spawn(runs):
            data, truth = simulated(design, (1_500, 9), rng)
            ours = pif.average_effect(observations(data), "x", "y")["difference"][1]
            errors.append([ours - truth, by_doubleml(data) - truth])
        rows.append(np.sqrt(np.mean(np.square(errors), axis=0)))
        print("| {} | {:.3f} | {:.3f} |".format(design, *rows[-1]), flush=True)
    print("| mean | {:.3f} | {:.3f} |".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
