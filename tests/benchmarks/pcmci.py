"""tigramite's answers on the random networks. They are slow, so they are kept in a folder."""

from __future__ import annotations

import json
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from pgmpy_infoflow.inference.multiple import q_values

from .networks import Link


def rival(
    method: str, data: pd.DataFrame, max_lag: int, kept: Path
) -> tuple[dict[str, set[Link]], float]:
    """The links that a method finds under each of its usual thresholds, and its CPU seconds."""
    if not kept.exists():
        kept.write_text(json.dumps(_run(method, data, max_lag)))
    p_values, seconds = json.loads(kept.read_text())
    lagged = np.array(p_values)[..., 1:]
    rules = {"p < 0.01": lagged <= 0.01}
    if method != "PCMCI+":
        rules["q < 0.05"] = q_values(lagged.ravel()).reshape(lagged.shape) <= 0.05
    return {
        rule: {(a, b, lag + 1) for a, b, lag in np.argwhere(found).tolist()}
        for rule, found in rules.items()
    }, seconds


def _run(method: str, data: pd.DataFrame, max_lag: int) -> tuple[list[object], float]:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    test = ParCorr()
    if method == "PCMCI, neighbours":
        from tigramite.independence_tests.cmiknn import CMIknn

        # The default of 500 shuffles takes 2.5 times as long.
        test = CMIknn(sig_samples=200, workers=1)
    search, start = PCMCI(DataFrame(data.to_numpy()), test), time.process_time()
    if method == "PCMCI+":
        found = search.run_pcmciplus(tau_max=max_lag, pc_alpha=0.01)
    else:
        # tigramite 5.2 passes `ddof`, which never had an effect and which NumPy 2.4 removed.
        plain = np.corrcoef
        with patch("numpy.corrcoef", lambda *values, ddof=0, **more: plain(*values, **more)):
            found = search.run_pcmci(tau_min=1, tau_max=max_lag, pc_alpha=0.05)
    return found["p_matrix"].tolist(), time.process_time() - start
