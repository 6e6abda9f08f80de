"""Time series, as a table of lagged columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..design.autoregression import VectorSeries
from ..design.blocks import with_blocks
from ..design.columns import Bins
from ..design.conditions import RESPONSE_TO, is_per_trial
from ..design.design import Design
from ..design.frame import Typing
from ..design.lag_order import select_order
from ..design.lagged_rows import LaggedRows, restricted
from ..design.plan import Plan
from ..design.sample import Column
from ..design.series_plan import SeriesQuery
from ..design.time_effects import TimeEffectsOption, checked_time_effects
from ..design.timeline import Timeline, lagged
from ..errors import InfoFlowError, TooLargeError
from ..estimators.choice import typing_for
from ..estimators.counting.pairs import all_transfers
from ..graphs.causal_graph import CausalGraph
from ..graphs.conversion import as_causal_graph
from ..graphs.identification import require_measured
from ..graphs.lagged import as_nodes, as_template, full_template, longest_lag, series_of, unrolled
from ..queries import Estimate, Means, Options, Query
from ..variables import (
    Group,
    Name,
    Names,
    as_group,
    is_timed,
    label,
    labels,
    require_known,
    without,
)
from .base import MAX_LAGS, TimedSystem
from .data import DataSystem
from .partitioned_series import PartitionedSeries, collected_if_small, designer_for
from .recordings import Recording, as_recording, checked_rate, is_labelled
from .subjects import FEWEST_SUBJECTS, over_subjects, with_subjects_lags
from .tables import as_table

if TYPE_CHECKING:
    from statsmodels.tsa.vector_ar.var_model import VARResultsWrapper

_MAX_UNROLLED_EDGES = 2_000_000
_KEPT_ARGUMENTS = ("data", "time_effects", "time", "trial", "subject", "sampling_rate")


class TimeSeries(DataSystem, TimedSystem):
    """Series measured step by step, in one run or in many trials.

    By default each flow or transfer entropy chooses its lags from the data and holds trends,
    cycles and level shifts fixed; `Result.adjusted_for` says what was chosen. A number for `lags`
    with `time_effects=None` gives the textbook analysis.

    Parameters
    ----------
    data
        A pandas or Dask DataFrame with a row for each step and a column for each series; or
        MNE's `Epochs` or `Raw`, or an xarray array, which are read by their labels.
    graph
        Lagged edges such as `(("X", -1), ("Y", 0))`. If None, any past may cause any present, and
        series at one step may share hidden causes.
    lags
        "auto" to choose the lags of each series one by one, a number of lags for all, or "aic" or
        "bic" for the order of a vector autoregression. It is at least the graph's longest lag.
    time_effects
        "auto" to search for effects of time, None for none, or a list of periods in steps and the
        words "trend", "shifts", "day", "week", "month", "year", "levels" and "response".
    time, trial
        The column, or list of columns, that orders the rows and that splits them into trials. An
        index of dates serves as the time. No lag crosses a trial's boundary or a hole in time.
    subject
        The column that names who each row comes from. A measure is then fitted to each subject, and
        its result is their mean, with an interval and a test for their population.
    series
        The columns to use, if not all the others.
    sampling_rate
        The steps in a second, which puts the frequencies of a spectrum in Hz.
    estimator, bins, types
        As in `Observations`.

    Attributes
    ----------
    lags : int
        The lags that a bare name stands for where none are chosen, as in mutual information.
    chooses_lags : bool
        Whether flows and transfer entropies choose their own.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> day = 2 * np.sin(2 * np.pi * np.arange(5000) / 24)
    >>> data = pd.DataFrame({"x": x + day, "y": np.roll(x, 7) + noise + day})
    >>> flow = pif.information_flow(pif.TimeSeries(data), "x", "y")
    >>> flow.source, round(flow.bits, 1)
    ((('x', -7),), 0.5)
    >>> "a cycle of 24 steps" in flow.adjusted_for
    True

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Advances in Complex Systems 11.
    """

    def __init__(
        self,
        data: pd.DataFrame | Recording,
        graph: object = None,
        *,
        lags: int | str = "auto",
        time_effects: TimeEffectsOption = "auto",
        time: Name | Sequence[Name] | None = None,
        trial: Name | Sequence[Name] | None = None,
        subject: Name | None = None,
        series: Names = None,
        sampling_rate: float | None = None,
        estimator: str = "auto",
        bins: Bins | Mapping[Name, Bins] | None = None,
        types: Mapping[Name, str] | None = None,
    ) -> None:
        if isinstance(data := as_recording(data) if is_labelled(data) else data, Recording):
            time, trial = time or data.time, data.trial or trial
            roles = as_group(time) + as_group(trial) + as_group(subject)
            series = list(as_group(series) or without(data.series, roles))
            sampling_rate = data.sampling_rate if sampling_rate is None else sampling_rate
            data = data.data
        data, self.sampling_rate = as_table(data), checked_rate(sampling_rate)
        self.subject, self._wanted = subject, cast(np.ndarray | None, None)
        if subject is not None:
            if not isinstance(subject, Hashable) or not isinstance(data, pd.DataFrame):
                raise InfoFlowError("subject must name one column of a table held in memory")
            trial = list(without([subject, *as_group(trial, data.columns)], ()))
        self.data, self.estimator, self.time, self.trial = data, estimator, time, trial
        self.time_effects = checked_time_effects(time_effects)
        self.typing = typing_for(estimator, bins, types)
        self.typing.check(data.columns)
        self._template = None if graph is None else as_template(as_causal_graph(graph))
        roles = as_group(time, data.columns) + as_group(trial, data.columns)
        self._series = as_group(series) or without(data.columns, roles)
        if self._template is not None:
            self._series = series_of(self._template)
        require_known([*roles, *self._series], data.columns, "a column of the data")
        if not isinstance(data, pd.DataFrame) and (isinstance(lags, str) or self.time_effects):
            self.data = data = collected_if_small(data, roles + self._series, self.typing)
        self._rows: LaggedRows | PartitionedSeries
        if isinstance(data, pd.DataFrame):
            self._rows = LaggedRows(data, self.typing, time, trial)
        else:
            self._rows = PartitionedSeries(data, self.typing, time, trial)
        self.lags = max(self._order(lags), longest_lag(self._template) if self._template else 1)
        self.chooses_lags = lags == "auto" and graph is None
        self._designer = None
        if self.chooses_lags or self.time_effects:
            order = None if self.chooses_lags else self.lags
            self._designer = designer_for(self._rows, self._series, order, self.time_effects)
        self._subjects = {} if subject is None else self._split(subject)

    @classmethod
    def from_arrays(
        cls,
        arrays: ArrayLike | Mapping[Name, ArrayLike],
        names: Sequence[Name] | None = None,
        *,
        axes: Sequence[str] | None = None,
        **options: Any,
    ) -> TimeSeries:
        """Series from NumPy arrays, or from anything labelled that `TimeSeries` takes.

        Parameters
        ----------
        arrays
            An array of shape (steps, series) or (trials, steps, series), or a mapping from each
            name to an array of shape (steps,) or (trials, steps).
        names
            The names of an array's series; 0, 1, ... by default.
        axes
            Another order of the axes, such as MNE's `("trial", "series", "time")`. An array with
            more series than steps is refused unless this, or the number of names, settles it.
        **options
            Those of `TimeSeries`, which also has the references.

        Examples
        --------
        >>> import numpy as np, pgmpy_infoflow as pif
        >>> trials = np.random.default_rng(0).normal(size=(30, 50, 2))
        >>> pif.TimeSeries.from_arrays(trials, ["x", "y"], lags=2)
        TimeSeries(x, y; lags=2, estimator='auto')
        """
        return cls(as_recording(arrays, names, axes), **options)

    def _split(self, subject: Name) -> dict[Hashable, tuple[np.ndarray, TimeSeries]]:
        """Each subject's rows in the timeline, and its own series."""
        groups = self.data.groupby([subject], observed=True, sort=True).ngroup().to_numpy()
        if (count := groups.max() + 1) < FEWEST_SUBJECTS:
            raise InfoFlowError(
                f"inference about a population needs {FEWEST_SUBJECTS} subjects, and "
                f"{label(subject)} has {count}. Name them as trials instead."
            )
        trial = list(without(as_group(self.trial), [subject])) or None
        effects = [term for term in self.time_effects if trial or term != "levels"]
        found, ordered = {}, self._ordered(groups)
        for number in range(count):
            data = self.data[groups == number]
            own = self.rebuilt(data=data, subject=None, trial=trial, time_effects=effects)
            found[data[subject].tolist()[0]] = np.flatnonzero(ordered == number), own
        return found

    @property
    def subjects(self) -> dict[Hashable, TimeSeries]:
        return {name: own for name, (_, own) in self._subjects.items()}

    def _ordered(self, values: np.ndarray) -> np.ndarray:
        return values if self.timeline.order is None else values[self.timeline.order]

    def within(self, wanted: np.ndarray) -> TimeSeries:
        """The same series and time effects, asked about the `wanted` rows of the timeline only."""
        found = copy(self)
        found._wanted = wanted
        found._subjects = {
            name: (rows, own.within(wanted[rows]))
            for name, (rows, own) in self._subjects.items()
            if wanted[rows].any()
        }
        return found

    def part(self, rows: np.ndarray) -> TimeSeries:
        """Some rows of the table. Whole trials get time effects of their own."""
        wanted, trials = self._ordered(rows), self.timeline.trial_numbers()
        if np.isin(trials[wanted], trials[~wanted]).any():
            return self.within(wanted)
        return self.rebuilt(data=self.data[rows])

    def holding(self, given: Names) -> tuple[TimeSeries, Names]:
        rows, names = self._rows, as_group(self.listed(given))
        if (
            isinstance(given, Mapping)
            or self._wanted is not None
            or not isinstance(rows, LaggedRows)
        ):
            return self, given
        if not (held := [name for name in names if is_per_trial(rows, name)]):
            return self, given
        effects = [*self.time_effects, *(RESPONSE_TO + label(name) for name in held)]
        effects, series = [*dict.fromkeys(effects)], [*dict.fromkeys([*self._series, *held])]
        is_held = len(effects) == len(self.time_effects) and len(series) == len(self._series)
        found = self if is_held else self.rebuilt(time_effects=effects, series=series)
        return found, list(without(names, held))

    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        if self.subject is not None:
            raise InfoFlowError("an average effect pools the subjects, so name them as trials")
        return super().means(query, state, options)

    def _order(self, lags: int | str) -> int:
        if lags in ("aic", "bic"):
            values = np.array([self.numbers(name) for name in self._series])
            return select_order(values, self.timeline, str(lags))
        if lags == "auto":
            return 1
        if not isinstance(lags, Integral) or not 1 <= int(lags) <= MAX_LAGS:
            raise InfoFlowError(
                f"lags must be 'auto', 'aic', 'bic' or a whole number from 1 to {MAX_LAGS:,}, "
                f"not {lags!r}"
            )
        return int(lags)

    @property
    def variables(self) -> Group:
        return self._series

    @cached_property
    def graph(self) -> CausalGraph:  # type: ignore[override]
        """The edges that end in the present."""
        return self._template or full_template(self._series, self.lags)

    @property
    def timeline(self) -> Timeline:
        return self._rows.timeline

    @property
    def lagged_rows(self) -> LaggedRows:
        if not isinstance(self._rows, LaggedRows):
            raise InfoFlowError("this needs the series in memory; call compute() on the Dask table")
        return self._rows

    def column(self, name: Name) -> Column:
        """One series in the timeline's order, typed for the estimator."""
        return self._rows.frame.column(name)

    def numbers(self, name: Name) -> np.ndarray:
        """One series in the timeline's order, as floats with NaN where it is missing."""
        return self._rows.frame.numbers(name)

    def as_vector(self, names: Group) -> VectorSeries:
        rows, adjusted = (
            self.lagged_rows,
            self._designer.adjusted(names) if self._designer else None,
        )
        return VectorSeries(rows, names, self.time_effects, adjusted)

    def graph_for(self, names: Group) -> CausalGraph:
        reach = longest_lag(self._template) if self._template else self.lags
        depth = self._depth(names) + max(reach - 1, 0)
        # The earliest steps have hidden causes, which must not confound an edge within a step.
        edges = self._template.edges if self._template else ()
        depth += any(as_nodes(edge)[0][1] == 0 for edge in edges) + bool(
            edges and self.graph.latents
        )
        if len(self._series) ** 2 * reach * depth > _MAX_UNROLLED_EDGES:
            raise TooLargeError(
                f"{len(self._series)} series with {reach} lags make a graph of more than "
                f"{_MAX_UNROLLED_EDGES:,} edges, the limit. Use fewer series or lags."
            )
        graph = _unrolled(self.graph, depth)
        require_measured(graph, names)
        return graph

    def settled(self, query: Query, source: Group = (), held: Group = ()) -> Query:
        if self._designer is None or isinstance(query, SeriesQuery):
            return query
        self._depth(query.variables)
        if not self.chooses_lags:
            source = ()
        if self.is_past_to_present(query):
            pooled = self._designer.settle(query, source, held)
            if not (self._subjects and source):
                return pooled
            each = (own.settled(query, source, held) for _, own in self._subjects.values())
            return with_subjects_lags(pooled, each)
        return SeriesQuery(**vars(query))

    def is_past_to_present(self, query: Query) -> bool:
        """Whether the target's parents settle a query, with no graph to identify it on."""
        return self._template is None and all(
            (step == 0) == ((name, step) in query.target)
            for name, step in as_nodes(query.variables)
        )

    def information(self, query: Query, options: Options) -> Estimate:
        if self.subject is not None:
            self._depth(query.variables)
            query = self.settled(query) if query.causal else query
            return over_subjects(self.subjects, query, options)
        if options.n_resamples == 0 and self._designer is None and not query.causal:
            # A textbook value needs no blocks, which would take as long as counting does.
            analysis = Plan.observational(query), self.select(query.variables)
            return self._answer(query, iter([analysis]), options)
        return super().information(query, options)

    def analyses(self, query: Query) -> Iterator[tuple[Plan, Design]]:
        """Flows and transfer entropies hold time fixed. Mutual information is plain association."""
        if query.causal:
            query = self.settled(query)
        if self._designer and isinstance(query, SeriesQuery) and query.causal:
            if self.is_past_to_present(query):
                return iter([self.designed(self._designer.flow_plan(query))])
        elif not query.causal and not isinstance(query, SeriesQuery):
            return iter([self._as_recorded(Plan.observational(query))])
        return super().analyses(query)

    def designed(self, plan: Plan) -> tuple[Plan, Design]:
        if self._designer is None:
            return self._as_recorded(plan)
        within, design = self._designer.design(plan)
        return within, with_blocks(self._require_rows(design, plan.variables), within)

    def _as_recorded(self, plan: Plan) -> tuple[Plan, Design]:
        self._depth(plan.variables)
        design = self._require_rows(self._rows.select(as_nodes(plan.variables)), plan.variables)
        return plan, with_blocks(design, plan)

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Design:
        self._depth(names)
        if self._designer is None:
            return self._require_rows(self._rows.select(as_nodes(names)), names)
        return self._require_rows(self._designer.select(as_nodes(names)), names)

    def _require_rows(self, design: Design, names: Group) -> Design:
        if self._wanted is not None:
            design = restricted(design, self._wanted)
        if not design.data.total:
            raise InfoFlowError(
                f"{labels(design.treatments)} never have the {self._depth(names) + 1} unbroken "
                "steps that the lags need"
            )
        return design

    def require_variables(self, names: Group) -> None:
        self._depth(self.past(names, 1))

    @property
    def measured_graph(self) -> CausalGraph:
        present = [(name, 0) for name in self._series]
        graph = self.graph_for(tuple(present) + self.past(self._series, self.lags)).projected
        return CausalGraph([(cause, node) for node in present for cause in graph.parents[node]])

    def _depth(self, names: Sequence[Name]) -> int:
        for name in names:
            if not is_timed(name) or not -MAX_LAGS * 2 <= as_nodes((name,))[0][1] <= 0:
                raise InfoFlowError(
                    f"a node of a series is (name, lag) with a lag from {-MAX_LAGS * 2} to 0, "
                    f"as in ('X', -1), not {label(name)}"
                )
        return max(-step for _, step in as_nodes(names))

    def all_pairs(self, measure: str, conditional: bool, options: Options) -> np.ndarray | None:
        if measure != "transfer_entropy" or conditional or options.n_resamples != 0:
            return None
        if self._designer or self._subjects or not isinstance(self._rows, LaggedRows):
            return None
        columns = [self.column(name) for name in self._series]
        is_linear = self.typing.is_linear
        if is_linear or any(not c.is_discrete or c.missing is not None for c in columns):
            return None
        rows = self.timeline.usable(self.lags)
        return all_transfers(columns, [lagged(rows, lag) for lag in range(self.lags + 1)])

    def to_var(self) -> VARResultsWrapper:
        """statsmodels' fitted `VAR` of these series, for forecasts and impulse responses.

        statsmodels would splice across a break, so the series must be one complete run. It has no
        time effects, and with `lags="auto"` its order is chosen by BIC.
        """
        from statsmodels.tsa.api import VAR

        table = pd.DataFrame({label(name): self.numbers(name) for name in self._series}).dropna()
        if len(self.timeline.starts) > 1 or table.empty or len(table) != np.ptp(table.index) + 1:
            raise InfoFlowError("statsmodels' VAR needs one run with no holes or missing values")
        order = self._order("bic") if self.chooses_lags else self.lags
        return VAR(table.reset_index(drop=True)).fit(order)

    def retyped(self, typing: Typing, lags: int | str | None = None) -> TimeSeries:
        """The same series with their columns treated another way, or with other lags."""
        return self.rebuilt(lags=self._lags_option if lags is None else lags, **typing.arguments)

    def rebuilt(self, **changes: object) -> TimeSeries:
        """The same series with some arguments of `TimeSeries` changed."""
        kept = {name: getattr(self, name) for name in _KEPT_ARGUMENTS} | self.typing.arguments
        kept |= {"graph": self._template, "lags": self._lags_option, "series": list(self._series)}
        return TimeSeries(**kept | changes)  # type: ignore[arg-type]

    @property
    def _lags_option(self) -> int | str:
        return "auto" if self.chooses_lags else self.lags

    def __repr__(self) -> str:
        settings = f"lags={self._lags_option!r}, estimator={self.estimator!r}"
        return f"TimeSeries({labels(self._series)}; {settings})"


_unrolled = lru_cache(maxsize=4)(unrolled)
