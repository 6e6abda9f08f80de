import io
import warnings

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.font_manager import FontProperties, findfont, get_font

import pgmpy_infoflow as pif
from pgmpy_infoflow.cli import main
from pgmpy_infoflow.plot import fonts
from pgmpy_infoflow.plot.mathml import typeset


def formula(graph, target, do):
    names = {name for edge in graph for name in edge}
    return BeautifulSoup(typeset(str(pif.identify(graph, target, do=do)), names), "html.parser")


def test_the_front_door_is_set_as_mathematics():
    line = str(pif.identify(pif.read_graph("X -> P -> Y; X <-> Y"), "Y", do="X"))
    page = BeautifulSoup(typeset(f"{line} (front door)", "XPY"), "html.parser")
    assert page.text == "P(Y|do(X))=∑P P(P|X) ∑X′ P(X′) P(Y|X′,P) (front door)"
    assert [under.mrow.text for under in page("munder")] == ["P", "X′"]
    assert all(sum_.find_parent("math") for sum_ in page("munder"))


def test_many_confounders_get_one_letter_that_is_not_a_name():
    graph = [("x", "y"), *((z, end) for z in "abcZ" for end in "xy")]
    assert formula(graph, "y", "x").text.endswith("∑W P(W) P(y|x,W), where W stands for a, b, c, Z")


def test_lags_are_subscripts():
    page = BeautifulSoup(typeset("P(y[0] | x[-12])", [("x", -12), "y"]), "html.parser")
    assert [sub.text for sub in page("msub")] == ["yt", "xt−12"]


@given(
    st.lists(st.sampled_from([*"<>&{}()[]|,'= b", "sum_{", "P(", "</math>", "<img>"]), max_size=6)
)
def test_a_name_stays_text_in_a_formula(pieces):
    name = "".join(["n", *pieces])
    page = formula([("z", name), ("z", "y"), (name, "y")], "y", name)
    assert [text.text for text in page("mtext")].count(name) == 2
    assert {tag.name for tag in page()} == {"math", "mi", "mo", "mtext", "munder", "mrow", "wbr"}


@pytest.mark.filterwarnings("ignore:no installed font")  # That depends on the machine.
@pytest.mark.parametrize("form", ["png", "pdf", "svg"])
def test_names_in_any_script_draw_without_matplotlibs_warnings(tmp_path, form):
    x, y = "天気 आइस", "شاطئ ผิว 🙂"
    counts = pd.DataFrame({x: ["晴", "晴", "雨", "雨"], y: [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    rows = pif.Observations(counts, [(x, y)], weights="n")
    for ax in (
        pif.plot.graph(rows),
        pif.plot.effect(pif.average_effect(rows, x, y)),
        pif.plot.heatmap(pif.pairwise(rows, n_resamples=0)),
    ):
        pif.plot.save(ax, tmp_path / f"picture.{form}")
        assert (tmp_path / f"picture.{form}").stat().st_size > 1000


def test_a_letter_comes_from_a_font_that_has_it():
    letter = "ℊ"  # in matplotlib's STIX fonts, and not in its default
    ax = pif.plot.graph([(letter, "y")])
    ax.figure.savefig(io.BytesIO())
    first, last = (
        get_font(findfont(FontProperties(family=[family])))
        for family in ax.texts[0].get_fontfamily()
    )
    assert (bool(first.get_char_index(ord(letter))), "Last" in last.family_name) == (False, False)
    assert last.get_char_index(ord(letter))


def test_letters_that_no_font_has_are_named_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fonts, "_family_with", lambda letter: None)
    pif.plot.save(pif.plot.graph("天気 -> 天"), tmp_path / "graph.svg")
    words = ["identify", "天気 -> 天", "--target", "天", "--plot", str(tmp_path / "graph.png")]
    with warnings.catch_warnings(action="default"):
        assert main(words) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("infoflow: no installed font has the letters 天気, so")
