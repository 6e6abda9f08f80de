"""Every test at one step, under permutations of the trials that all steps share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from ...design.sample import Column
from ...design.trials import FEWEST_TRIALS, Trials
from ...graphs.lagged import Node
from ...regression.terms import normal_scores
from ..choice import LINEAR
from .features import Variable
from .scores import Score, scores

Nodes: TypeAlias = tuple[Node, ...]
# A signal, and what is given with it.
Test: TypeAlias = tuple[Nodes, Nodes]


def screen(
    estimator: str, trials: Trials, step: int, tests: Sequence[Test], orders: np.ndarray
) -> dict[Test, Score]:
    """The scores of the tests that can be made. Each row of `orders` permutes all the trials."""
    # Signals with the same trials and given columns share the message's side: most of the work.
    groups: dict[tuple[bytes, Nodes], list[Nodes]] = defaultdict(list)
    for signal, given in tests:
        if (usable := trials.usable(step, signal + given)).sum() >= FEWEST_TRIALS:
            groups[usable.tobytes(), given].append(signal)

    def variable(column: Column) -> Variable:
        if estimator == "copula" and not column.is_discrete:
            column = Column(normal_scores(column.values))
        return Variable(column, estimator in LINEAR)

    @cache
    def read(mask: bytes, node: Node) -> Variable:
        return variable(trials.column(step, node, np.frombuffer(mask, bool)))

    @cache
    def shuffled(mask: bytes) -> tuple[list[Variable], np.ndarray]:
        own = orders
        if not (usable := np.frombuffer(mask, bool)).all():
            own = (np.cumsum(usable) - 1)[orders[usable[orders]]].reshape(len(orders), -1)
        return [*map(variable, trials.messages(usable))], own

    found: dict[Test, Score] = {}
    for (mask, given), signals in groups.items():
        known, *sides = ([read(mask, node) for node in nodes] for nodes in (given, *signals))
        answers = scores(*shuffled(mask), sides, known, trials)
        found |= {(signal, given): score for signal, score in zip(signals, answers, strict=True)}
    return found
