"""The networks that come with pgmpy, loaded offline and without its slow reader."""

from functools import cache
from importlib.resources import files

from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_infoflow.files.models import read_model

FOLDER = files("pgmpy") / "utils" / "example_models"


@cache
def bundled_network(name):
    """A pgmpy model, shared between callers: copy it before editing."""
    system = read_model(FOLDER / f"{name}.bif.gz")
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(system.variables)
    model.add_edges_from(system.graph.edges)
    for (node, *parents), values in system.factors.values():
        size, *sizes = values.shape
        states = {name: system.states[name] for name in [node, *parents]}
        columns = values.reshape(size, -1)
        model.cpds.append(TabularCPD(node, size, columns, parents or None, sizes or None, states))
    return model
