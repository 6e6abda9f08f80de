from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pgmpy_infoflow as pif

from ..questions import arrows, linear_rows

DATA = Path(__file__).parents[2] / "data"
DAYS = (DATA / "ice_cream.csv", "--graph", DATA / "ice_cream.graph", "--target", "sunburn")


@pytest.fixture(scope="module")
def days():
    return pif.Observations(pif.read_table(DAYS[0]), pif.read_graph(DAYS[2]))


def test_commands_give_the_functions_answers(answer, days):
    for words, result in [
        (
            ("flow", "--through", "BEACH"),
            pif.information_flow(days, "weather", "sunburn", through="beach"),
        ),
        (
            ("flow", "--source-distribution", "sunny=0.9", "cloudy=0.1"),
            pif.information_flow(
                days, "weather", "sunburn", source_distribution={"sunny": 0.9, "cloudy": 0.1}
            ),
        ),
        (("capacity",), pif.causal_capacity(days, "weather", "sunburn")),
    ]:
        assert answer(words[0], *DAYS, "--source", "weather", *words[1:]) == result.to_dict()
    both = ["weather", "beach"]
    for words, table in [
        (("attribute",), pif.attribute(days, "sunburn")),
        (
            ("decompose", "--source", *both, "--redundancy", "min"),
            pif.decompose(days, both, "sunburn", redundancy="min"),
        ),
    ]:
        found = sorted(row["bits"] for row in answer(words[0], *DAYS, *words[1:]))
        assert found == pytest.approx(sorted(table["bits"]))
    (row, *_) = answer("sensitivity", *DAYS, "--source", "beach", "--benchmark", "weather")
    assert row["robustness"] == pif.sensitivity(days, "beach", "sunburn").attrs["robustness"]


def test_bad_options_are_named(run):
    flow = ("flow", *DAYS, "--source", "weather")
    assert "not a probability" in run(*flow, "--source-distribution", "sunny=most", status=1)
    assert "needs a continuous source" in run(*flow, "--source-sd", 2, status=1)
    assert "whole flow" in run(*flow, "--through", "beach", "--sweep-bins", 3, status=1)


def test_the_report_says_what_would_explain_the_flow_away(run, tmp_path):
    run("report", *DAYS, "--source", "beach", "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "A hidden confounder would have to change the odds of beach" in page
    assert '<img alt="Could a hidden confounder explain it?"' in page


def test_names_stay_text_in_the_pictures():
    name = r"$\bad{$ <b>"
    rows = linear_rows(
        {"Z": {}, "X": {"Z": 0.3}, "Y": {"X": 1, "Z": 1}}, 200, np.random.default_rng(0)
    )
    graph = [(name if cause == "Z" else cause, effect) for cause, effect in arrows("ZX ZY XY")]
    data = pif.Observations(rows.rename(columns={"Z": name}), graph, estimator="gaussian")
    for ax in (
        pif.plot.sensitivity(pif.sensitivity(data, "X", "Y", benchmark=name)),
        pif.plot.shares(pif.decompose(data, [name, "X"], "Y")),
    ):
        ax.figure.canvas.draw()
        assert any(name in text.get_text() for text in ax.figure.findobj(plt.Text))
    plt.close("all")
