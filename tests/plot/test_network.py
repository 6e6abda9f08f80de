from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.patches import FancyBboxPatch

from pgmpy_infoflow import InfoFlowError, TooLargeError, plot
from pgmpy_infoflow.files.graphs import load_graph
from pgmpy_infoflow.plot.layers import place
from pgmpy_infoflow.variables import label

ALARM = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models" / "alarm.bif.gz"
GRAPHS = {
    "alarm": ALARM,
    "complete": ";".join(f"n{i} -> n{j}" for j in range(6) for i in range(j)),
    "mixed": "A -> B -> C; A <-> C; B -- D; U -> A, D; latent: U; alone",
    "lagged": "X[-1] -> X, Y; Y[-2] -> Y; Y -> Z; X[-1] <-> Z; X[-1] -- W",
    "one node": "A\n",
}


def boxes(ax):
    return [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]


@pytest.mark.parametrize("name", GRAPHS)
def test_no_label_or_edge_covers_a_node(name, texts_of):
    graph = load_graph(GRAPHS[name])
    ax = plot.graph(graph, {edge: 0.1 * (k % 7) for k, edge in enumerate(graph.edges)})
    assert set(map(label, graph.nodes)) <= set(texts_of(ax))
    assert len(ax.lines) == len(graph.edges + graph.bidirected + graph.undirected)
    for line in ax.lines:
        corners = line.get_xydata()
        points = np.linspace(corners[:-1], corners[1:], 8).reshape(-1, 2)
        for box in boxes(ax):
            low, high = box.get_bbox().padded(-0.5).get_points()
            assert not ((low < points) & (points < high)).all(axis=1).any()


def test_causes_lie_above_their_effects_and_the_past_to_the_left():
    graph = load_graph(ALARM)
    height = {text.get_text(): text.get_position()[1] for text in plot.graph(graph).texts}
    assert all(height[cause] > height[effect] for cause, effect in graph.edges)
    x = {text.get_text(): text.get_position()[0] for text in plot.graph(GRAPHS["lagged"]).texts}
    assert x["Y[-2]"] < x["X[-1]"] < x["X[0]"]


def test_a_shuffled_tree_has_no_crossing():
    names = np.random.default_rng(0).permutation(31).tolist()
    edges = [(names[(child - 1) // 2], names[child]) for child in range(1, 31)]
    placed = place([20] * 31, edges, {}, 10)
    x, layer = placed.across, placed.layer
    assert not any(
        layer[a] == layer[c] and x[a] < x[c] and x[b] > x[d] for a, b in edges for c, d in edges
    )


def test_width_follows_flow(texts_of):
    flows = pd.DataFrame({"source": list("ABCD"), "target": "Y", "bits": [0, 0.5, 1, np.nan]})
    ax = plot.graph("A, B, C, D -> Y", flows)
    solid = sorted(line.get_linewidth() for line in ax.lines if line.get_linestyle() == "-")
    assert solid[0] < solid[1] == pytest.approx((solid[0] + solid[2]) / 2)
    assert {"0.5", "1 bit", "no answer"} <= set(texts_of(ax))


def test_imposed_and_hidden_nodes_are_marked(texts_of):
    ax = plot.graph("U -> S -> Y; latent: U", do={"S": "on"})
    assert {"S = on", "imposed", "hidden"} <= set(texts_of(ax))
    assert len({(box.get_linestyle(), box.get_linewidth()) for box in boxes(ax)}) == 3


def test_a_small_axes_of_the_callers_shrinks_the_text(texts_of):
    _, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
    assert plot.graph(ALARM, ax=right) is right
    left.remove()
    assert "HISTORY" in texts_of(right)


def test_what_cannot_be_drawn():
    with pytest.raises(InfoFlowError, match="'Q' is not a node"):
        plot.graph("A -> B", do="Q")
    with pytest.raises(InfoFlowError, match="none of the flows"):
        plot.graph("A -> B", {("B", "A"): 1.0})
    with pytest.raises(TooLargeError, match="250 nodes"):
        plot.graph(nx.path_graph(300, nx.DiGraph))
