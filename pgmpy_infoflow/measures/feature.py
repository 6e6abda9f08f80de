"""The part of a transfer that is about a message, such as a stimulus."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..design.trials import Trials
from ..errors import InfoFlowError
from ..estimators.feature import informations
from ..inference.feature import against_shuffled_message, against_shuffled_source
from ..limits import require_memory
from ..queries import LEVEL, Options, Seed
from ..systems.series import TimeSeries
from ..variables import Names, as_group, label, labels, require_disjoint, require_known
from .granger import recorded
from .result import sentence
from .rows import Row

# Each further delay costs time and power, so longer ones have to be asked for.
_LONGEST_DELAY = 50


def feature_transfer(
    series: TimeSeries,
    message: Names,
    source: Names,
    target: Names,
    *,
    max_delay: int | None = None,
    by_delay: bool = False,
    n_resamples: int | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """The bits about a message that the target gets from the source's past, at each step.

    Parameters
    ----------
    series
        A `TimeSeries` with at least 10 trials.
    message
        One or more columns that keep one value throughout a trial.
    source, target
        One series each.
    max_delay
        The longest delay, in steps. By default a third of a trial, and at most 50.
    by_delay
        Whether to give a row for every time and delay, in place of each time's best delay.
    n_resamples, rng
        The permutations of each test, and their seed. 0 skips the tests.

    Returns
    -------
    DataFrame
        Indexed by the time of the target, with `delay`, `bits`, `p_value` and `significant`. The
        p-value allows for all times and delays. It is the larger of `p_message`, from shuffling
        the message, and `p_source`, from shuffling the source among trials with the same message.
        `attrs["summary"]` says when and at what delay there is transfer.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200, 12))
    >>> side = np.resize([-1, 1], (200, 1))
    >>> x[:, 4:5] += side
    >>> y[:, 3:] += x[:, :-3]
    >>> series = pif.TimeSeries.from_arrays({"side": side.repeat(12, axis=1), "x": x, "y": y})
    >>> pif.feature_transfer(series, "side", "x", "y").query("significant")["delay"].to_dict()
    {7: 3}

    References
    ----------
    Celotto et al. (2023), An information-theoretic quantification of the content of communication
    between brain regions, Advances in Neural Information Processing Systems 36.
    """
    options, message = Options(n_resamples, rng), as_group(message)
    series, sources, targets = (
        recorded(series, "feature transfer"),
        *map(as_group, (source, target)),
    )
    if not message or len(sources) != 1 or len(targets) != 1:
        raise InfoFlowError("feature transfer takes a message, one source and one target")
    require_known(ends := (sources[0], targets[0]), series.variables, "a series")
    require_disjoint(message=message, source=sources, target=targets)
    columns = {name: series.column(name) for name in message + ends}
    trials = Trials(series.timeline, columns, message, series.time_effects)
    model = informations(series.estimator, trials, ends)
    grid = model.grid
    _, n_steps, n_trials = grid.signals.shape
    if max_delay is None:
        max_delay = min(-(-n_steps // 3), _LONGEST_DELAY)
    if max_delay not in range(1, n_steps):
        raise InfoFlowError(
            f"max_delay must be a whole number of steps from 1 to {n_steps - 1}, not {max_delay!r}"
        )
    max_delay, draws = int(max_delay), (options.n_draws(n_trials), options.generator())
    numbers = 8 * draws[0] * (model.n_cells * n_steps + n_trials)
    require_memory(numbers, "the permutations", "Lower n_resamples")
    has_levels = not {"auto", "levels"}.isdisjoint(series.time_effects)
    bits, p_message = against_shuffled_message(model, max_delay, *draws)
    links, p_source = against_shuffled_source(grid, max_delay, has_levels, *draws)

    p_value = np.maximum(p_message, p_source)
    maps = {"bits": bits, "p_value": p_value, "significant": p_value <= LEVEL}
    maps |= {"p_message": p_message, "p_source": p_source}
    table = pd.DataFrame(
        {"delay": np.tile(np.arange(1, max_delay + 1), n_steps)}
        | {name: values.ravel() for name, values in maps.items()},
        trials.times.repeat(max_delay),
    )
    # The bits are often alike over several delays, and the signals' own noise tells them apart.
    priority = np.where(p_value <= LEVEL, np.nanmax(bits) + 1 + links, np.nan_to_num(bits, nan=-1))
    best = table.iloc[np.arange(n_steps) * max_delay + priority.argmax(axis=1)].dropna(
        subset="bits"
    )
    title = f"Transfer about {labels(message)} from {label(ends[0])} to {label(ends[1])}"
    used = f"{n_trials:,}" + f" complete of {trials.n_trials:,}" * (n_trials < trials.n_trials)
    table = table.dropna(subset="bits") if by_delay else best
    table.attrs = {"subject": title, "finding": (finding := _finding(best))}
    table.attrs["summary"] = f"{title} {finding}. It is from {used} trials, by {model.method}."
    return table


def feature_row(
    series: TimeSeries, message: Names, options: Options, *ends: Names
) -> tuple[Row, str]:
    """The row of `compare`, a mean over the steps; and a sentence on it."""
    try:
        table = feature_transfer(
            series, message, *ends, n_resamples=options.n_resamples, rng=options.rng
        )
    except InfoFlowError as error:
        return Row(note=sentence(str(error))), ""
    note = f"mean over steps; it {table.attrs['finding']}"
    row = Row(table["bits"].mean(), p_value=table["p_value"].min(), note=note)
    return row, "{subject} {finding}.".format(**table.attrs)


def _finding(best: pd.DataFrame) -> str:
    found = best[best["significant"]]
    if not len(found):
        return (
            "is not significant at any step" if best["p_value"].notna().any() else "was not tested"
        )
    peak = found.iloc[at := found["bits"].argmax()]
    first, top = (f"{t:.6g}" if isinstance(t, float) else str(t) for t in found.index[[0, at]])
    return (
        f"is found at {len(found)} of {len(best)} steps, first at {first}; it peaks at {top} with "
        f"{peak['bits']:.2g} bits, at a delay of {peak['delay']} step{'s' * int(peak['delay'] > 1)}"
    )
