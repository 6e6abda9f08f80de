"""A perception-action loop, which Ay and Polani's section 8 proposes to study, on a grid."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING

from ..errors import InfoFlowError
from ..variables import Name
from .ay_polani import Mechanism, network

if TYPE_CHECKING:
    from pgmpy.models import DynamicBayesianNetwork

MOVES = {"stay": (0, 0), "up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
# The tables grow with the fourth power of the side.
_LARGEST_SIDE = 15


def perception_action_loop(size: int = 5, slip: float = 0.0) -> DynamicBayesianNetwork:
    """An agent on a square grid: world W -> sensor S -> controller C -> action A -> next world.

    W and S are cells, named "row,column" from "0,0". C and A are "stay", "up", "down", "left" or
    "right", and a wall stops a move. The controller heads for the centre, but half of the time it
    keeps its last choice.

    Parameters
    ----------
    size
        The number of cells along a side.
    slip
        The probability that the floor replaces a move by a random one.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, section 8, which names the loop
    and gives no model. The grid is this package's own.

    Examples
    --------
    Two moves from a corner reach six cells, so its empowerment is log2(6) bits.

    >>> import pgmpy_infoflow as pif
    >>> loop, moves = pif.papers.perception_action_loop(3), [("A", 0), ("A", 1)]
    >>> round(pif.causal_capacity(loop, moves, ("S", 2), do={("W", 0): "0,0"}).bits, 3)
    2.585
    """
    if not isinstance(size, Integral) or not 2 <= size <= _LARGEST_SIDE or not 0 <= slip <= 1:
        raise InfoFlowError(
            f"size must be a whole number from 2 to {_LARGEST_SIDE}, and slip a probability"
        )
    places = {f"{row},{column}": (row, column) for row, column in product(range(size), repeat=2)}
    after = {}
    for (cell, (row, column)), (move, (down, right)) in product(places.items(), MOVES.items()):
        reached = f"{row + down},{column + right}"
        after[cell, move] = reached if reached in places else cell

    def homeward(cell: str) -> str:
        return min(MOVES, key=lambda m: sum(abs(at - size // 2) for at in places[after[cell, m]]))

    def moved(new: str, cell: str, move: str) -> float:
        slipped = sum(after[cell, other] == new for other in MOVES) / len(MOVES)
        return (1 - slip) * (after[cell, move] == new) + slip * slipped

    mechanisms: dict[Name, Mechanism] = {
        ("W", 0): ((), lambda w: 1 / len(places)),
        ("S", 0): ([("W", 0)], lambda s, w: s == w),
        ("C", 0): ([("S", 0)], lambda c, s: c == homeward(s)),
        ("A", 0): ([("C", 0)], lambda a, c: a == c),
        ("W", 1): ([("W", 0), ("A", 0)], moved),
        ("C", 1): ([("S", 1), ("C", 0)], lambda c, s, last: ((c == homeward(s)) + (c == last)) / 2),
    }
    states: dict[Name, Sequence[Hashable]] = {
        (name, step): list(places if name in "WS" else MOVES) for name in "WSCA" for step in (0, 1)
    }
    return network(mechanisms, states, dynamic=True)
