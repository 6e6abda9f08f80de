import numpy as np
import pytest

import pgmpy_infoflow as pif

from ..bundled import bundled_network
from ..enumeration import brute_effect, weighted_rows


def test_the_cpd_has_the_models_state_names():
    model = bundled_network("asia")
    cpd = pif.causal_effect(model, "dysp", do=["smoke", "xray"])
    assert cpd.variables == ["dysp", "smoke", "xray"]
    assert cpd.state_names == {name: ["yes", "no"] for name in cpd.variables}
    expected = brute_effect(model, ["dysp"], ["smoke", "xray"])
    assert cpd.values == pytest.approx(np.moveaxis(expected, -1, 0))
    at_one_state = pif.causal_effect(model, "dysp", do={"smoke": "no"})
    assert at_one_state.get_value(dysp="yes") == pytest.approx(expected[1, 0, 0])


def test_a_group_is_one_variable_whose_states_are_tuples():
    cpd = pif.causal_effect(pif.papers.example_3(), ["X", "Z"], do={"Y": 1})
    assert cpd.variable == ("X", "Z")
    probabilities = dict(zip(cpd.state_names["X", "Z"], cpd.values, strict=True))
    assert probabilities == {(0, 0): 0, (0, 1): 0.5, (1, 0): 0.5, (1, 1): 0}


@pytest.mark.parametrize(
    ("target", "do", "message"),
    [("X", "X", "both target and do"), ([], "X", "at least one"), ("Z", {"X": [0]}, "one state")],
)
def test_a_malformed_question_is_refused(target, do, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.causal_effect(pif.papers.example_3(), target, do=do)


def test_independence_can_hold_at_some_imposed_states_only():
    model = bundled_network("asia")
    assert pif.is_causally_independent(model, "lung", "either", do={"tub": "yes"})
    assert not pif.is_causally_independent(model, "lung", "either", do="tub")


def test_data_cannot_show_independence():
    model = pif.papers.example_3()
    data = pif.Observations(weighted_rows(model), model, weights="weight")
    with pytest.raises(pif.InfoFlowError, match="model's mechanisms"):
        pif.is_causally_independent(data, "W", "Z")
