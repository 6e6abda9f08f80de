"""Partial information decomposition. dit's time leaves out building its distribution."""

import numpy as np

import pgmpy_infoflow as pif

from ..questions import by_dit, gate, table_network
from .race import Race


def decomposed(model, redundancy):
    return pif.decompose(model, ["A", "B"], "Y", redundancy=redundancy)["bits"].to_numpy()


def races():
    for size in 2, 4, 8:
        tables = gate(np.random.default_rng(size).dirichlet(np.ones(size), (size, size)))
        model = table_network(tables)
        # dit's default solver is slower than its cone solver, and stops short of the optimum.
        for redundancy, peer, options, tolerance in [
            ("min", "dit", {}, 1e-9),
            ("broja", "dit, cone solver", {"method": "cone"}, 1e-6),
        ]:
            yield Race(
                f"Decomposition by `{redundancy}`, {size} states a variable",
                lambda model=model, redundancy=redundancy: decomposed(model, redundancy),
                2,
                peer,
                by_dit(tables, redundancy, **options),
                tolerance,
            )
