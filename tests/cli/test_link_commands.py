import json

import numpy as np
import pytest

from pgmpy_infoflow.cli import main

from ..calibration.links import subjects

# Mathematical text that matplotlib would refuse, were it not drawn as it stands.
ODD = r"$\nope$"


@pytest.fixture
def run(tmp_path, capsys):
    data = subjects(np.random.default_rng(0), [0.8] * 6, 120, delay=2).rename(columns={"x": ODD})
    data["arm"] = np.where(data["who"] < 3, ODD, "b")
    data.to_csv(path := tmp_path / "series.csv", index=False)

    def run(command, *words):
        picture = tmp_path / f"{command}.png"
        common = ["--use", ODD, "y", "--estimator", "gaussian", "--json", "--plot", str(picture)]
        if command != "discover":
            common += ["--source", ODD, "--target", "y"]
        assert main([command, str(path), *common, *words]) == 0
        assert picture.exists()
        return json.loads(capsys.readouterr().out)

    return run


def test_a_saved_graph_serves_the_next_command(run, tmp_path):
    graph = str(tmp_path / "found.graph")
    (link,) = run("discover", "--trial", "who", "--alpha", "1e-4", "--save-graph", graph)
    assert (link["source"], link["target"], link["lag"]) == (ODD, "y", 2)
    assert run("flow", "--trial", "who", "--graph", graph)["p_value"] < 1e-6


def test_delays_and_windows(run):
    rows = run("delays", "--trial", "who", "--max-delay", "3")
    assert max(rows, key=lambda row: row["bits"])["delay"] == 2
    assert [row["start"] for row in run("windows", "--trial", "who", "--width", "60")] == [0, 60]


def test_groups_and_subjects(run):
    (row,) = run("contrast", "--trial", "who", "--by", "arm")
    assert (row["first"], row["second"]) == (ODD, "b")
    assert len(run("flow", "--subject", "who")["subjects"]) == 6
