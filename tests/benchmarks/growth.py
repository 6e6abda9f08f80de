"""How each function and command scales: `python -m tests.benchmarks.growth [TEXT]`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pgmpy_infoflow as pif

from .race import best_time, duration

SIZES = (1_000, 10_000, 100_000)
GRAPH = [("Z", "X"), ("Z", "Y"), ("X", "M"), ("M", "Y"), ("X", "Y")]
TYPED_GRAPH = "; ".join(f"{cause} -> {effect}" for cause, effect in GRAPH)


def measurements(n_rows):
    z, x, m, y = np.random.default_rng(0).standard_normal((4, n_rows))
    x += z / 2
    m += np.sin(x)
    trial = np.arange(n_rows) // 20
    return pd.DataFrame(
        {
            "Z": z,
            "X": x,
            "M": m,
            "Y": y + m + z + np.roll(x, 1) / 2,
            "trial": trial,
            "cue": trial % 2,
        }
    )


def states(data):
    return data.assign(**{name: np.digitize(data[name], [-0.6, 0.6]) for name in "ZXMY"})


def functions(data):
    for kind, table, estimator in [
        ("counting", states(data), "auto"),
        ("gaussian", data, "gaussian"),
        ("nonlinear", data, "auto"),
    ]:

        def rows(table=table, estimator=estimator):
            return pif.Observations(table, GRAPH, estimator=estimator)

        def series(table=table, estimator=estimator):
            return pif.TimeSeries(table[["X", "Y", "Z"]], estimator=estimator)

        def trials(table=table, estimator=estimator):
            return pif.TimeSeries(
                table[["X", "Y", "trial", "cue"]], trial="trial", estimator=estimator
            )

        calls = {
            "information_flow": lambda: pif.information_flow(rows(), "X", "Y"),
            "mutual_information": lambda: pif.mutual_information(rows(), "X", "Y", given="Z"),
            "check_graph": lambda: pif.check_graph(rows()),
            "edge_flows": lambda: pif.edge_flows(rows()),
            "transfer_entropy": lambda: pif.transfer_entropy(series(), "X", "Y"),
            "compare": lambda: pif.compare(series(), "X", "Y"),
            "pairwise": lambda: pif.pairwise(rows()),
            "message_information": lambda: pif.message_information(trials(), "cue", "X"),
            "message_flow": lambda: pif.message_flow(trials(), "cue"),
        }
        if kind == "gaussian":
            calls["causal_effect"] = lambda: pif.causal_effect(rows(), "Y", do="X")
            calls["granger"] = lambda: pif.granger(series(), "X", "Y")
            calls["granger over trials"] = lambda: pif.granger(trials(), "X", "Y")
        for name, call in calls.items():
            yield f"`{name}`, {kind}", call


def commands(data, folder):
    path = Path(folder, f"{len(data)}.csv")
    states(data).to_csv(path, index=False)
    pair, graph = ["--source", "X", "--target", "Y"], ["--graph", TYPED_GRAPH]
    for words in [
        ["flow", *pair, *graph],
        ["information", *pair],
        ["edges", *graph],
        ["pairwise", *graph],
        ["check", *graph],
        ["transfer", *pair],
        ["granger", *pair],
        ["compare", *pair, "--use", "Z"],
        ["message", "--trial", "trial", "--message", "cue", "--signal", "X"],
        ["report", *pair, *graph, "--output", Path(folder, "report.html")],
    ]:
        line = [sys.executable, "-m", "pgmpy_infoflow", words[0], path, *words[1:]]
        yield (
            f"`infoflow {words[0]}`",
            lambda line=line: subprocess.run(line, check=True, capture_output=True),
        )


def main(only=""):
    os.environ["TQDM_DISABLE"] = "1"
    print("| Call | " + " | ".join(f"{size:,} rows" for size in SIZES) + " |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        tables = [measurements(size) for size in SIZES]
        for work in (functions, lambda data: commands(data, folder)):
            for sized in zip(*map(work, tables), strict=True):
                if only in sized[0][0]:
                    times = [duration(best_time(call, budget=0.1)[1]) for _, call in sized]
                    print(f"| {sized[0][0]} | " + " | ".join(times) + " |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
