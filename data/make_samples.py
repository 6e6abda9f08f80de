"""Write the generated samples in this folder: `python data/make_samples.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent


def ice_cream(rng, n_days=2000):
    """Sunshine sells ice cream and fills the beach, and both burn skin. Ice cream does not."""
    sunny = rng.random(n_days) < 0.5
    ice_cream = rng.random(n_days) < np.where(sunny, 0.85, 0.15)
    beach = rng.random(n_days) < np.where(sunny, 0.7, 0.2)
    sunburn = rng.random(n_days) < 0.05 + 0.55 * sunny + 0.3 * beach
    return pd.DataFrame(
        {
            "weather": np.where(sunny, "sunny", "cloudy"),
            "ice_cream": np.where(ice_cream, "yes", "no"),
            "beach": np.where(beach, "yes", "no"),
            "sunburn": np.where(sunburn, "yes", "no"),
        }
    )


def thermostat(rng, n_steps=3000):
    """The heater follows the thermostat's last state, and the thermostat seldom switches."""
    thermostat = (rng.random(n_steps + 1) < 0.03).cumsum() % 2
    heater = thermostat[:-1] ^ (rng.random(n_steps) < 0.02)
    return pd.DataFrame({"minute": range(n_steps), "thermostat": thermostat[1:], "heater": heater})


def us_economy():
    """Quarterly growth in percent, and changes of rates in points, from statsmodels' macrodata."""
    from statsmodels.datasets import macrodata

    levels = macrodata.load_pandas().data
    amounts = {"realcons": "consumption", "realinv": "investment", "cpi": "prices", "m1": "money"}
    growth = 100 * np.log(levels[list(amounts)].rename(columns=amounts)).diff()
    rates = levels[["unemp", "tbilrate"]].set_axis(["unemployment", "interest"], axis=1).diff()
    return levels[["year", "quarter"]].astype(int).join([growth, rates]).dropna().round(3)


if __name__ == "__main__":
    for sample in (ice_cream, thermostat):
        sample(np.random.default_rng(0)).to_csv(FOLDER / f"{sample.__name__}.csv", index=False)
    us_economy().to_csv(FOLDER / "us_economy.csv", index=False)
