import numpy as np
import pytest
from scipy.stats import entropy

from pgmpy_infoflow import papers


@pytest.fixture(scope="module")
def table():
    return papers.reproduce()


def test_the_exact_examples_equal_the_published_values(table):
    rows = table[~table["case"].str.match("Scenario|Figure")]
    assert len(rows) == 22
    np.testing.assert_allclose(rows["computed"], rows["published"], atol=1e-9)


def test_the_scenarios_are_near_the_published_values(table):
    rows = table[table["case"].str.startswith("Scenario")]
    assert len(rows) == 9
    np.testing.assert_allclose(rows["exact"], rows["published"], atol=0.005)
    np.testing.assert_allclose(rows["computed"], rows["exact"], atol=0.012)


def test_granger_causality_and_the_message_point_in_opposite_directions(table):
    assert (table["computed"][table["quantity"].str.endswith("bob -> alice")] < 0.01).sum() == 3
    assert (table["computed"][table["quantity"].str.endswith("alice -> bob")] > 0.05).sum() == 3
    curves = table[table["case"].str.startswith("Figure 1c")]
    assert len(curves) == 9
    np.testing.assert_allclose(curves["computed"], curves["exact"], atol=0.45)


def test_example_7_follows_its_closed_forms():
    curves = papers.example_7_curves([0.25, 1, 3])
    a = 1 / (1 + np.exp(2 * curves.index.to_numpy()))
    wrong = 3 * a * (1 - a) ** 2 + a**3
    noise = entropy([a, 1 - a], base=2)
    np.testing.assert_allclose(curves["information_flow"], 1 - noise)
    np.testing.assert_allclose(
        curves["transfer_entropy"], entropy([wrong, 1 - wrong], base=2) - noise
    )
