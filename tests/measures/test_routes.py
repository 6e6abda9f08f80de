import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG

import pgmpy_infoflow as pif

from ..enumeration import brute_effect, random_network, weighted_rows
from ..questions import MEDIATED, gaussian_network, information, linear_rows


def enumerated(model, source, target, do, through, avoiding):
    """Sum over every configuration of two worlds; None if a child passes on both kinds of path."""
    cut = nx.DiGraph([edge for edge in model.edges if edge[1] not in do])
    cut.add_nodes_from(model)
    kinds = {}
    for path in nx.all_simple_paths(cut, source, target):
        chosen = (not through or bool({*through} & {*path})) and not {*avoiding} & {*path}
        kinds.setdefault(path[1], set()).add(chosen)
    if any(len(own) > 1 for own in kinds.values()):
        return None
    sizes = {node: model.get_cardinality(node) for node in model}
    weights, own = brute_effect(model, do), brute_effect(model, [source], do)
    joint = np.zeros((*weights.shape, sizes[source], sizes[target]))
    for other, *values in itertools.product(*map(range, [sizes[source], *sizes.values()])):
        at = dict(zip(sizes, values, strict=True))
        held = tuple(at[name] for name in do)
        mass = weights[held] * own[held][at[source]] * own[held][other]
        for cpd in model.cpds:
            if cpd.variable not in (source, *do):
                read = at if kinds.get(cpd.variable) == {True} else at | {source: other}
                mass *= cpd.values[tuple(read[name] for name in cpd.variables)]
        joint[(*held, at[source], at[target])] += mass
    return information(joint.reshape(-1, *joint.shape[-2:]))


def test_routes_agree_with_enumeration_on_models_and_on_their_distributions():
    rng, split, refused = np.random.default_rng(0), 0, 0
    for _ in range(120):
        model = random_network(rng, 5, edge_probability=0.7)
        source = str(rng.choice(["V0", "V1"]))
        first, second = (f"V{n}" for n in rng.permutation([2, 3]))
        do = [{"V0": "V1", "V1": "V0"}[source]] * int(rng.integers(2))
        through, avoiding = [([first], []), ([], [first]), ([first], [second])][rng.integers(3)]
        truth = enumerated(model, source, "V4", do, through, avoiding)
        rows = pif.Observations(weighted_rows(model), model, weights="weight")
        for system in (model, rows):
            asked = {"do": do, "through": through, "avoiding": avoiding}
            if truth is None:
                with pytest.raises(pif.NotIdentifiableError, match=r"V\d is a recanting witness"):
                    pif.information_flow(system, source, "V4", **asked)
                continue
            found = pif.information_flow(system, source, "V4", **asked)
            assert found.bits == pytest.approx(truth, abs=1e-10)
        refused += truth is None
        split += truth is not None and "add up" in found.notes[-1]
    assert min(split, refused) >= 15


def test_whatever_is_answered_with_hidden_causes_is_right():
    rng, split = np.random.default_rng(1), 0
    for _ in range(150):
        model = random_network(rng, 6, max_states=2, edge_probability=0.6)
        model.latents = {"V0"}
        rows = pif.Observations(weighted_rows(model), model, weights="weight")
        asked = {rng.choice(["through", "avoiding"]): str(rng.choice(["V3", "V4"]))}
        try:
            found = pif.information_flow(rows, "V2", "V5", **asked)
        except pif.NotIdentifiableError:
            continue
        if not np.isnan(found.bits):
            exact = pif.information_flow(model, "V2", "V5", **asked)
            assert found.bits == pytest.approx(exact.bits, abs=1e-10)
            split += "edge g-formula" in found.estimand
    assert split >= 10


def test_linear_routes_match_the_closed_form():
    a, b, c = 0.8, 1.5, -0.7
    equations = {"X": {}, "M": {"X": a}, "Y": {"M": b, "X": c}}
    truths = {
        "through": np.log2(1 + (a * b) ** 2 / (c**2 + b**2 + 1)) / 2,
        "avoiding": np.log2(1 + c**2 / ((a * b) ** 2 + b**2 + 1)) / 2,
    }
    rows = pif.Observations(linear_rows(equations, 20_000, np.random.default_rng(0)), MEDIATED)
    for word, truth in truths.items():
        exact = pif.information_flow(gaussian_network(equations), "X", "Y", **{word: "M"})
        assert exact.bits == pytest.approx(truth)
        assert exact.title == f"Information flow I(X -> Y) {word} M"
        assert pif.information_flow(rows, "X", "Y", **{word: "M"}).bits == pytest.approx(
            truth, abs=0.02
        )


def test_a_hidden_cause_of_mediator_and_target_is_refused():
    graph = DAG([*MEDIATED, ("U", "M"), ("U", "Y")], latents={"U"})
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=[*"XMY"])
    with pytest.raises(pif.NotIdentifiableError, match="M, Y share hidden causes"):
        pif.information_flow(pif.Observations(rows, graph), "X", "Y", through="M")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"through": "Q"}, "'Q' is not a node"),
        ({"through": "X", "avoiding": "X"}, "both through and avoiding"),
        ({"through": "X", "do": "X"}, "both do and through"),
        ({"through": "X", "source_distribution": "uniform"}, "own distribution"),
    ],
)
def test_bad_routes_are_named(asked, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.information_flow(pif.papers.example_3(), "W", "Z", **asked)
