"""Reading a clean CSV, with all checks, beside pyarrow's reader with none."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import pgmpy_infoflow as pif

from .race import Race


def races():
    rng, n = np.random.default_rng(0), 10**6
    columns = {
        "integers": lambda: rng.integers(0, 3, n),
        "floats": lambda: rng.normal(size=n),
        "labels": lambda: rng.choice(["low", "middle", "high"], n),
    }
    with tempfile.TemporaryDirectory() as folder:
        for kind, draw in columns.items():
            path = Path(folder) / f"{kind}.csv"
            table = pa.table({name: draw() for name in "abcd"})
            csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
            yield Race(
                f"Read a CSV of 1,000,000 rows of {kind}",
                ours=lambda path=path: pif.read_table(path).shape,
                goal=0.5,
                peer="pyarrow",
                theirs=lambda path=path: csv.read_csv(path).to_pandas().shape,
            )
