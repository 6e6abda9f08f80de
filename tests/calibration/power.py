"""The default beside the textbook at the true lag: `python -m tests.calibration.power RUNS`."""

import sys

import numpy as np
import statsmodels.api as sm

import pgmpy_infoflow as pif

from .cases_series import pair, table


def compared(n_rows, gain, rng):
    """Whether each test rejects, and each interval's width, the textbook's by the delta method."""
    x, y = values = pair(rng, n_rows, gain)
    flow = pif.information_flow(pif.TimeSeries(table(values)), "X", "Y")
    fit = sm.OLS(y[1:], sm.add_constant(np.column_stack([x[:-1], y[:-1]]))).fit()
    slopes = fit.conf_int()[1].clip(0)
    ends = np.log2(1 + slopes**2 * x.var() / fit.scale) / 2
    return flow.p_value < 0.05, fit.pvalues[1] < 0.05, np.ptp(flow.interval), np.ptp(ends)


if __name__ == "__main__":
    print(
        "| Steps | Slope | Power | The F test's | Width over the textbook's |\n" + "|---" * 5 + "|"
    )
    for n_rows, gain in [(200, 0.14), (1000, 0.06), (500, 0.3)]:
        seeds = np.random.default_rng(n_rows).spawn(int(sys.argv[1]))
        ours, theirs, width, usual = np.mean([compared(n_rows, gain, r) for r in seeds], axis=0)
        print(f"| {n_rows:,} | {gain} | {ours:.0%} | {theirs:.0%} | {width / usual:.2f} |")
