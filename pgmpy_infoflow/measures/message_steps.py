"""A message and the signals at each step, from recorded trials or from a network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ..design.trials import Trials, changes_in_trials
from ..errors import InfoFlowError
from ..estimators.message import steps
from ..estimators.message.scores import Score
from ..estimators.message.screening import Nodes, Test, screen
from ..graphs.lagged import as_nodes
from ..inference.estimate import estimate
from ..inference.familywise import family_wise
from ..limits import require_memory
from ..queries import Estimate, Options, Query
from ..systems.conversion import as_system
from ..systems.data import described
from ..systems.network import Network
from ..systems.series import TimeSeries
from ..variables import Group, Names, as_group, is_timed, label, labels, require_known, without
from .rows import ZERO_BITS

# A step's own null gives only its bias, which this many draws fix to a tenth of its spread.
_BIAS_DRAWS = 99


class Evidence(NamedTuple):
    """A `Score` on the scale of the whole family. By default there is none."""

    statistic: float = ZERO_BITS
    strength: float = 0.0
    is_line: bool = False


class RecordedSteps:
    """Trials of a `TimeSeries`. Only the columns that the tests read go to the workers."""

    def __init__(
        self, series: TimeSeries, message: Group, tests: Sequence[Test], options: Options
    ) -> None:
        names = [*message, *dict(node for signal, given in tests for node in signal + given)]
        columns = {name: series.column(name) for name in names}
        self._trials = Trials(series.timeline, columns, message, series.time_effects)
        self.times, self._estimator = self._trials.times, series.estimator
        n_trials = self._trials.n_trials
        self.n_draws = options.n_draws(n_trials)
        require_memory(3 * self.n_draws * n_trials, "the permutations", "Lower n_resamples")
        rng = options.generator()
        self._orders = rng.permuted(np.tile(np.arange(n_trials), (self.n_draws, 1)), axis=1)
        self._options = Options(self.n_draws and _BIAS_DRAWS, int(rng.integers(2**62)))

    def scores(self, step: int, tests: Sequence[Test]) -> dict[Test, Score]:
        return screen(self._estimator, self._trials, step, tests, self._orders)

    def estimate(self, step: int, test: Test, evidence: Evidence, largest: np.ndarray) -> Estimate:
        """Design, fit, law, inference. `largest` is that of `family_wise`."""
        if (analysis := self._trials.design(step, *test)) is None:
            notes = ("the signal or the message is constant at this step",)
            interval, p_value = ((0.0, 0.0), 1.0) if self.n_draws else (None, None)
            return Estimate(bits=0.0, raw_bits=0.0, interval=interval, p_value=p_value, notes=notes)
        plan, design = analysis
        fit = steps.fit(self._estimator, plan, design, self._options, evidence.is_line)
        if self.n_draws:
            found = family_wise(fit, evidence.statistic, largest, self._options)
            return described(found, design, None)
        return described(estimate(fit, plan, design, self._options), design, None)


class ExactSteps:
    """A network in which the signals are nodes `(name, step)`."""

    n_draws = 0

    def __init__(self, network: Network, message: Group) -> None:
        self._network, self._message = network, message
        self._nodes = _timed_nodes(network, message)
        self.times = pd.Index(sorted({step for _, step in self._nodes}), name="time")

    def scores(self, step: int, tests: Sequence[Test]) -> dict[Test, Score]:
        return {}

    def estimate(self, step: int, test: Test, evidence: Evidence, largest: np.ndarray) -> Estimate:
        now = int(self.times[step])
        signal, given = (tuple((name, now + lag) for name, lag in nodes) for nodes in test)
        if absent := without(signal + given, self._nodes):
            raise InfoFlowError(f"the model has no {labels(absent)}")
        query = Query(self._message, signal, given, causal=False)
        return self._network.information(query, Options())


Steps: TypeAlias = RecordedSteps | ExactSteps


class Subject:
    """A system and its message, before the tests are known."""

    def __init__(self, series: object, message: Names) -> None:
        self.message, system = as_group(message), as_system(series)
        if not self.message:
            raise InfoFlowError("the message must name at least one variable")
        if not isinstance(system, (TimeSeries, Network)):
            raise InfoFlowError(
                "information about a message needs trials or a model of them: give "
                "TimeSeries(data, trial=...), or a network with nodes such as ('bob', 3)"
            )
        self._system, self._names = system, system.variables
        if isinstance(system, Network):
            self._names = tuple(dict(_timed_nodes(system, self.message)))

    def signals(self) -> Group:
        """The series that change within a trial."""
        system, names = self._system, without(self._names, self.message)
        if isinstance(system, Network):
            return names
        return tuple(
            n for n in names if len(changes_in_trials(system.column(n), system.timeline)[1])
        )

    def nodes(self, names: Names) -> Nodes:
        """Each name as (name, lag). A bare name stands for the step itself."""
        nodes = [n if is_timed(n) and n not in self._names else (n, 0) for n in as_group(names)]
        found = tuple(as_nodes(tuple(dict.fromkeys(nodes))))
        for name, lag in found:
            if name in self.message:
                raise InfoFlowError(f"{label(name)} is the message, so it is no signal or given")
            if isinstance(self._system, Network):
                require_known([name], self._names, "a signal of the model")
            if lag > 0:
                raise InfoFlowError(f"a lag is 0 or negative, as in ({name!r}, -1), not {lag}")
        return found

    def steps(self, tests: Sequence[Test], options: Options) -> Steps:
        if isinstance(self._system, Network):
            return ExactSteps(self._system, self.message)
        return RecordedSteps(self._system, self.message, tests, options)

    def n_steps(self) -> int:
        return len(self.steps([], Options(n_resamples=0)).times)


def _timed_nodes(network: Network, message: Group) -> Nodes:
    require_known(message, network.variables, "a node of the model")
    timed = tuple(filter(is_timed, without(network.variables, message)))
    if not timed:
        raise InfoFlowError("the model has no signals, which are nodes such as ('bob', 3)")
    return tuple(as_nodes(timed))
