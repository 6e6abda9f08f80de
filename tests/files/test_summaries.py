"""Rows that summarise others are known by their arithmetic, whatever they are called."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pgmpy_infoflow import InfoFlowError, read_table

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "subject": [f"P{i}" for i in range(40)],
        "x": RNG.normal(50, 10, 40).round(1),
        "y": RNG.integers(10, 90, 40),
    }
)
TEXT = ROWS.to_csv(index=False)
COUNTS = pd.DataFrame(itertools.product("ab", "uv", ["yes", "no"]), columns=list("ABC"))
COUNTS["n"] = [70, 12, 150, 61, 240, 33, 48, 29]


def line(label, statistic):
    return f"{label},{ROWS['x'].agg(statistic):.2f},{ROWS['y'].agg(statistic):.2f}\n"


@pytest.mark.parametrize(
    "text",
    [
        TEXT + line("Total", "sum"),
        TEXT + line("合計", "sum"),
        TEXT + line("", "sum"),
        TEXT + f"All,,{ROWS['y'].sum()}\n",
        TEXT + "\n" + line("Yhteensä", "sum") + "Source: a notebook,,\n* rounded,,\nDraft,,\n",
        TEXT + line("Mittel", "mean") + line("SD", "std"),
        TEXT + line("n", "count") + line("min", "min") + line("average", "mean"),
        TEXT.replace("\n", "\n" + line("Everyone", "sum"), 1),
    ],
    ids=["total", "Japanese", "no label", "one sum", "notes", "mean", "statistics", "on top"],
)
def test_summary_rows_are_left_out_and_reported(saved, text):
    frame = read_table(saved(text))
    assert_frame_equal(frame, ROWS)
    assert "summary row" in " ".join(frame.attrs["read"])
    assert_frame_equal(read_table(saved(text), needed=["y"]), ROWS[["y"]])


def test_a_total_needs_no_column_of_labels(saved):
    figures = ROWS[["x", "y"]]
    text = figures.to_csv(index=False) + line("", "sum")[1:]
    assert_frame_equal(read_table(saved(text)), figures)


def test_only_the_total_may_have_digit_groups(saved):
    text = ROWS.to_csv(index=False, sep=";", decimal=",")
    total = f"All;{ROWS['x'].sum():_.1f};{ROWS['y'].sum():_}".replace("_", " ").replace(".", ",")
    assert_frame_equal(read_table(saved(text + total)), ROWS)


def test_a_total_below_dates(saved):
    dated = ROWS.assign(subject=pd.date_range("2024-01-01", periods=40).as_unit("us"))
    assert_frame_equal(read_table(saved(dated.to_csv(index=False) + line("Sum", "sum"))), dated)


def test_a_total_can_be_kept(saved):
    assert len(read_table(saved(TEXT + line("World", "sum")), keep="World")) == 41


def test_a_total_of_other_rows_is_refused_by_its_line(saved):
    path = saved(TEXT + "Total,9000.5,8000\n")
    with pytest.raises(InfoFlowError, match=r"line 42.*--skip 42.*--keep Total"):
        read_table(path)
    assert_frame_equal(read_table(path, skip=42), ROWS)


@pytest.mark.parametrize(
    ("rows", "first", "option"),
    [
        ({2: "a,u,both,82"}, 4, {"missing": "both"}),
        ({4: "a together,,,293", 8: "b together,,,350"}, 6, {"skip": [6, 11]}),
        ({4: "a together,,,293", 8: "b together,,,350\nall,,,643"}, 6, {"skip": [6, 11, 12]}),
    ],
)
def test_subtotals_are_refused_until_they_are_left_out(saved, rows, first, option):
    lines = COUNTS.to_csv(index=False).splitlines()
    path = saved("".join(f"{row}\n{rows.get(i, '')}".strip() + "\n" for i, row in enumerate(lines)))
    with pytest.raises(InfoFlowError, match=f"line {first}: .*sums of the others"):
        read_table(path)
    assert_frame_equal(read_table(path, **option), COUNTS)


def test_equal_arms_and_middling_answers_are_data(saved):
    arms = COUNTS.assign(n=[70, 30, 60, 40, 55, 45, 20, 80])
    answers = pd.DataFrame(np.r_[RNG.integers(1, 6, (200, 30)), [[3] * 30]]).add_prefix("q")
    for frame in (arms, answers):
        assert_frame_equal(read_table(saved(frame.to_csv(index=False))), frame)


def test_subtotals_among_rows_with_names_of_their_own_are_refused(saved):
    halves = [
        half.to_csv(index=False, header=False) + "Sub,{x:.1f},{y}\n".format(**half.sum())
        for half in (ROWS[:20], ROWS[20:])
    ]
    path = saved("subject,x,y\n" + "".join(halves))
    with pytest.raises(InfoFlowError, match="line 22: .*'Sub'.*--missing Sub"):
        read_table(path)
    assert_frame_equal(read_table(path, missing="Sub"), ROWS)


def test_a_units_constants_are_no_means_of_its_other_rows(saved):
    sites = ROWS[:4].rename(columns={"x": "latitude", "y": "height"}).assign(code=list("ABCD"))
    panel = sites.loc[sites.index.repeat(6)].reset_index(drop=True)
    assert_frame_equal(read_table(saved(panel.to_csv(index=False))), panel)
