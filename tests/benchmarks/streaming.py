"""A flow from 10^8 rows of Parquet: `python -m tests.benchmarks.streaming`. Needs about 6 GB."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import pgmpy_infoflow as pif

GRAPH = "Z -> X -> Y; Z -> Y"
MEASURED = """
import re, sys
from pgmpy_infoflow.cli import main
main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def write(path, discrete):
    names = ["Z", "X", "Y"]
    schema = pa.schema(dict.fromkeys(names, pa.int64() if discrete else pa.float32()))
    with pq.ParquetWriter(path, schema) as writer:
        for rng in np.random.default_rng(0).spawn(100):
            values = rng.standard_normal((3, 10**6), np.float32).cumsum(axis=0)
            writer.write_table(
                pa.table([*(np.digitize(values, [-1, 1]) if discrete else values)], names)
            )


def main():
    print("| Estimator | Time | Peak memory | Difference from in memory |\n" + "|---" * 4 + "|")
    for estimator in ("discrete", "gaussian"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows.parquet")
            write(path, estimator == "discrete")
            question = [
                "--graph",
                GRAPH,
                "--source",
                "X",
                "--target",
                "Y",
                "--estimator",
                estimator,
            ]
            start = time.perf_counter()
            line = [sys.executable, "-c", MEASURED, "flow", path, *question, "--json"]
            answer, kilobytes = subprocess.check_output(
                line, stderr=subprocess.DEVNULL
            ).splitlines()
            seconds = time.perf_counter() - start
            rows = pif.Observations(
                pd.read_parquet(path), pif.read_graph(GRAPH), estimator=estimator
            )
            in_memory = pif.information_flow(rows, "X", "Y", n_resamples=0).raw_bits
            difference = abs(json.loads(answer)["raw_bits"] - in_memory)
            print(
                f"| {estimator} | {seconds:.1f} s | {int(kilobytes) / 1e3:.0f} MB "
                f"| {difference:.0e} bits |"
            )


if __name__ == "__main__":
    main()
