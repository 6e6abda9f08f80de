"""The examples and scenarios of Ay and Polani, "Information flows in causal networks" (2008)."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..errors import InfoFlowError
from ..graphs.causal_graph import CausalGraph, Edge
from ..limits import require_memory, require_whole
from ..queries import Options, Seed
from ..systems.cpds import tabular_cpd
from ..variables import Name

if TYPE_CHECKING:
    import pandas as pd
    from pgmpy.base import DAG
    from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork

# A node's parents, and its probability as a function of its own state and then theirs.
Mechanism: TypeAlias = tuple[Sequence[Name], Callable[..., float]]

_BITS = (0, 1)
_SPINS = (-1, 1)
_COIN: Mechanism = ((), lambda state: 0.5)
# The paper's chance that a copy is replaced by a coin.
_NOISE = 5e-3
# For each scenario, the series that X and Y copy.
_COPIED = {1: {"X": "X", "Y": "X"}, 2: {"X": "X", "Y": "Y"}, 3: {"X": "Y", "Y": "Y"}}
_LAST_STEP = 3  # The paper measures from step 2 to step 3.


def example_1() -> DAG:
    """A DAG for `layers`, with edges that go forward, stay within a layer and go back.

    The paper's construction holds for any DAG; this one is the package's own.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> len(pif.papers.example_1().edges)
    7

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 1.
    """
    return CausalGraph([(1, 3), (2, 4), (3, 4), (3, 5), (5, 6), (6, 4), (4, 7)]).to_pgmpy()


def example_2() -> DAG:
    """The DAG in which 3 ud-separates {4, 5} from 1, but does not d-separate them.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.is_ud_separated(pif.papers.example_2(), [1], [4, 5], do=[3])
    True

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 2.
    """
    return CausalGraph([(1, 2), (1, 3), (2, 3), (4, 2), (3, 5)]).to_pgmpy()


def example_3() -> DiscreteBayesianNetwork:
    """The diamond: X and Y copy the coin W, and Z is their exclusive or.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.information_flow(pif.papers.example_3(), "W", "Z", do="Y").bits
    1.0

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 3.
    """
    return _diamond(lambda z, x, y: z == x ^ y)


def example_4(probabilities: Sequence[float] = (0.25, 0.25, 0.25, 0.25)) -> DiscreteBayesianNetwork:
    """Channel splitting: Z gets the first bit of X directly, and the second through Y.

    Parameters
    ----------
    probabilities
        Those of X being (0, 0), (0, 1), (1, 0) and (1, 1).

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.information_flow(pif.papers.example_4(), "X", "Z").bits
    2.0

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 4.
    """
    pairs = list(product(_BITS, _BITS))
    if len(probabilities) != len(pairs) or min(probabilities) < 0:
        raise InfoFlowError(f"X needs four probabilities, not {probabilities!r}")
    mechanisms: dict[Name, Mechanism] = {
        "X": ((), lambda x: probabilities[pairs.index(x)]),
        "Y": (["X"], lambda y, x: y == x[1]),
        "Z": (["X", "Y"], lambda z, x, y: z == (x[0], y)),
    }
    return network(mechanisms, {"X": pairs, "Y": _BITS, "Z": pairs})


def example_5(case: int) -> DiscreteBayesianNetwork:
    """Mediated flow in the diamond. Z copies X; in case 2, only while X and Y agree.

    Parameters
    ----------
    case
        1 or 2. Both have the same observed distribution.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> round(pif.information_flow(pif.papers.example_5(2), "X", "Z", do="Y").bits, 4)
    0.3113

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 5.
    """
    _require_choice("case", case, (1, 2))
    return _diamond(lambda z, x, y: z == x if case == 1 or x == y else 0.5)


def markov_chain(
    initial: Sequence[float], transition: Sequence[Sequence[float]]
) -> DynamicBayesianNetwork:
    """Section 6's chain as a dynamic network of one series, X.

    Parameters
    ----------
    initial
        The probability of each state at step 0.
    transition
        Row i is p(next | current = i).

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> chain = pif.papers.markov_chain([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]])
    >>> round(pif.information_flow(chain, ("X", 0), ("X", 1)).bits, 3)
    0.531

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Section 6.
    """
    if any(len(row) != len(initial) for row in [transition, *transition]):
        raise InfoFlowError("the transition needs a row and a column for each initial probability")
    mechanisms: dict[Name, Mechanism] = {
        ("X", 0): ((), lambda x: initial[x]),
        ("X", 1): ([("X", 0)], lambda x, before: transition[before][x]),
    }
    return network(mechanisms, dict.fromkeys(mechanisms, range(len(initial))), dynamic=True)


def example_6(case: int) -> DynamicBayesianNetwork:
    """Information exchange: X and Y start opposed, then swap (case 1) or each invert (case 2).

    A third series, "coin", opposes them in slice 0 and is ignored later. The chain never forgets
    its start, so ask about slices and not `stationary`.

    Parameters
    ----------
    case
        1 or 2.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> swap = pif.papers.example_6(1)
    >>> pif.information_flow(swap, ("Y", 1), ("X", 2), do=("X", 1)).bits
    1.0

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 6.
    """
    _require_choice("case", case, (1, 2))
    sign, for_x, for_y = (1, "Y", "X") if case == 1 else (-1, "X", "Y")
    mechanisms: dict[Name, Mechanism] = {
        ("coin", 0): _COIN,
        ("coin", 1): _COIN,
        ("X", 0): ([("coin", 0)], lambda x, coin: x == coin),
        ("Y", 0): ([("coin", 0)], lambda y, coin: y == -coin),
        ("X", 1): ([(for_x, 0), ("coin", 1)], lambda x, before, _: x == sign * before),
        ("Y", 1): ([(for_y, 0), ("coin", 1)], lambda y, before, _: y == sign * before),
    }
    return network(mechanisms, dict.fromkeys(mechanisms, _SPINS), dynamic=True)


def example_7(beta: float) -> DynamicBayesianNetwork:
    """Soft transmission: X and Y both invert the last Y, the more surely the larger `beta` is.

    Parameters
    ----------
    beta
        The inverse temperature; at 0 both series are coins.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> chain = pif.stationary(pif.papers.example_7(1))
    >>> round(pif.information_flow(chain, "Y", "X").bits, 4)
    0.4729

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Example 7.
    """

    def inverts(state: int, y: int) -> float:
        return math.exp(-np.logaddexp(0, 2 * beta * state * y))

    return _two_spins(([("Y", 0)], inverts), ([("Y", 0)], inverts))


def scenario(number: int) -> DynamicBayesianNetwork:
    """Section 7's noisy copying: both from X (1), each from itself (2), or both from Y (3).

    The paper measures from `("X", 2)` to `("Y", 3)`, imposing `("Y", 2)`.

    Parameters
    ----------
    number
        1, 2 or 3.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> model = pif.papers.scenario(1)
    >>> round(pif.information_flow(model, ("X", 2), ("Y", 3), do=("Y", 2)).bits, 2)
    0.97

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Section 7.
    """
    _require_choice("the scenario", number, tuple(_COPIED))

    def copies(state: int, before: int) -> float:
        return (1 - _NOISE) * (state == before) + _NOISE / 2

    copied = _COPIED[number]
    return _two_spins(([(copied["X"], 0)], copies), ([(copied["Y"], 0)], copies))


def scenario_samples(
    number: int, n_samples: int = 10**6, rng: Seed = 0
) -> tuple[pd.DataFrame, list[Edge]]:
    """Independent runs of a scenario, and a graph, to pass to `Observations`.

    The columns are `("X", 0)` to `("Y", 3)`, as in `scenario`. The graph allows both crossing
    arrows, as the paper does, so that a zero is found and not assumed.

    Parameters
    ----------
    number
        1, 2 or 3.
    n_samples, rng
        The number of runs, and their seed.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> data, graph = pif.papers.scenario_samples(1, 1000)
    >>> data.shape, len(graph)
    ((1000, 8), 12)

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11,
    Section 7.
    """
    import pandas as pd

    _require_choice("the scenario", number, tuple(_COPIED))
    require_whole("n_samples", n_samples)
    require_memory(3 * n_samples, "this simulation", "Draw fewer samples")
    generator = Options(rng=rng).generator()
    columns = {
        (name, 0): 2 * generator.integers(2, size=n_samples, dtype=np.int8) - 1 for name in "XY"
    }
    steps = range(1, _LAST_STEP + 1)
    for step, (name, copied) in product(steps, _COPIED[number].items()):
        column = columns[name, step] = columns[copied, step - 1].copy()
        n_flips = generator.binomial(n_samples, _NOISE / 2)
        column[generator.choice(n_samples, n_flips, replace=False)] *= -1
    data = pd.DataFrame(columns)
    data.columns = data.columns.to_flat_index()
    return data, [((a, step - 1), (b, step)) for step, a, b in product(steps, "XY", "XY")]


def _require_choice(what: str, choice: int, choices: tuple[int, ...]) -> None:
    if choice not in choices:
        raise InfoFlowError(f"{what} must be one of {choices}, not {choice!r}")


def _diamond(z: Callable[..., float]) -> DiscreteBayesianNetwork:
    copy: Mechanism = (["W"], lambda state, w: state == w)
    mechanisms: dict[Name, Mechanism] = {"W": _COIN, "X": copy, "Y": copy, "Z": (["X", "Y"], z)}
    return network(mechanisms, dict.fromkeys(mechanisms, _BITS))


def _two_spins(x: Mechanism, y: Mechanism) -> DynamicBayesianNetwork:
    mechanisms: dict[Name, Mechanism] = {("X", 0): _COIN, ("Y", 0): _COIN, ("X", 1): x, ("Y", 1): y}
    return network(mechanisms, dict.fromkeys(mechanisms, _SPINS), dynamic=True)


def network(
    mechanisms: Mapping[Name, Mechanism],
    states: Mapping[Name, Sequence[Hashable]],
    dynamic: bool = False,
) -> DiscreteBayesianNetwork | DynamicBayesianNetwork:
    from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork

    edges = [(parent, node) for node, (parents, _) in mechanisms.items() for parent in parents]
    model = (DynamicBayesianNetwork if dynamic else DiscreteBayesianNetwork)(edges)
    for node, (parents, probability) in mechanisms.items():
        columns = product(*(states[parent] for parent in parents))
        values = [[probability(state, *column) for state in states[node]] for column in columns]
        model.add_cpds(tabular_cpd((node,), tuple(parents), np.array(values, float), states))
    return model
