"""Input past a limit is refused before it can use up the memory."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

CAPPED = """
import os, resource, sys
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from pgmpy_infoflow.cli import main
sys.exit(main())
"""
PAIR = ["--source", "X", "--target", "Y"]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    ("n_states", "words"),
    [
        (150_000, ["information", *PAIR]),
        (3_000, ["flow", *PAIR, "--graph", "Z -> X -> Y; Z -> Y"]),
        (30_000, ["information", *PAIR, "--estimator", "gaussian"]),
        (2, ["flow", *PAIR, "--lags", "1000"]),
        (2, ["flow", *PAIR, "--lags", "20", "--time-effects", "none", "--estimator", "discrete"]),
    ],
    ids=["states", "table", "indicators", "unrolled graph", "histories"],
)
def test_a_refusal_names_its_limit(tmp_path, n_states, words):
    codes = np.random.default_rng(0).permuted(
        np.tile(np.arange(150_000) % n_states, (3, 1)), axis=1
    )
    ("s" + pd.DataFrame(codes.T, columns=["Z", "X", "Y"]).astype(str)).to_csv(
        tmp_path / "t.csv", index=False
    )
    line = [sys.executable, "-c", CAPPED, words[0], tmp_path / "t.csv", *words[1:]]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "limit" in done.stderr
    assert done.stderr.count("\n") == 1
