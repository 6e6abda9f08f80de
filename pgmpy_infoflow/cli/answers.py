"""What each command asks of the package, and how its answer is drawn."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import pgmpy_infoflow as pif

from ..design.policy import SourceDistribution
from ..errors import InfoFlowError
from ..files.output import require_writable, write_output
from ..graphs.conversion import as_causal_graph
from ..systems.base import System
from .names import assignment, conditions, matched, variables
from .questions import Answer, Keywords, intervention, limit_on_gaps, pair, resampling

Data: TypeAlias = "pif.Observations | pif.TimeSeries"


def _single(result: pif.Result) -> Answer:
    if result.subjects:
        return result, lambda: pif.plot.subjects(result)
    tested = result.null is not None and not (result.condition and result.state_table)
    return result, lambda: pif.plot.null(result) if tested else pif.plot.estimate(result)


def _flow(arguments: Namespace, system: System) -> Answer:
    options = intervention(arguments, system) | resampling(arguments, gaps=True)
    routes: Keywords = {
        "through": variables(arguments.through, system.variables),
        "avoiding": variables(arguments.avoiding, system.variables),
        "source_distribution": _policy(arguments, system),
    }
    if arguments.sweep_bins is None:
        return _single(pif.information_flow(*pair(arguments, system), **routes | options))
    if any(routes.values()):
        raise InfoFlowError("--sweep-bins is for the whole flow, under the source's own policy")
    if arguments.by_state:
        raise InfoFlowError("--sweep-bins takes no --by-state")
    table = pif.sweep_bins(*pair(arguments, system), range(2, arguments.sweep_bins + 1), **options)
    return table, lambda: pif.plot.sweep(table)


def _effect(arguments: Namespace, system: System) -> Answer:
    (source,) = variables(arguments.source, system.variables)
    ((name, state),) = conditions(arguments.target, system).items()
    options = intervention(arguments, system) | limit_on_gaps(arguments)
    table = pif.average_effect(system, source, name if state is ... else {name: state}, **options)
    return table, lambda: pif.plot.effect(table)


def _compare(arguments: Namespace, system: System) -> Answer:
    options = {"given": conditions(arguments.given, system), **resampling(arguments, gaps=True)}
    if arguments.message:
        options["message"] = variables(arguments.message, system.variables)
    if arguments.sweep_lags is None:
        table = pif.compare(*pair(arguments, system), **options)
        return table, lambda: pif.plot.comparison(table)
    table = pif.sweep_lags(*pair(arguments, system), range(1, arguments.sweep_lags + 1), **options)
    return table, lambda: pif.plot.sweep(table)


def _information(arguments: Namespace, system: System) -> Answer:
    options = {"given": conditions(arguments.given, system), **resampling(arguments)}
    return _single(pif.mutual_information(*pair(arguments, system), **options))


def _transfer(arguments: Namespace, system: System) -> Answer:
    names = ("source_history", "target_history", "delay", "theiler")
    options = {name: getattr(arguments, name) for name in names} | resampling(arguments)
    given = conditions(arguments.given, system)
    return _single(pif.transfer_entropy(*pair(arguments, system), given=given, **options))


def _granger(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    result = pif.granger(
        *pair(arguments, system),
        given=variables(arguments.given, system.variables),
        pooled=arguments.pooled or None,
        plain=arguments.plain,
        n_resamples=arguments.resamples,
        rng=arguments.seed,
    )
    return _single(result)


def _pairwise(arguments: Namespace, system: System) -> Answer:
    options = {"conditional": arguments.conditional, **resampling(arguments, gaps=True)}
    table = pif.pairwise(system, arguments.measure, bands=_bands(arguments), **options)
    return table, lambda: (pif.plot.spectrum if "frequency" in table else pif.plot.heatmap)(table)


def _edges(arguments: Namespace, system: System) -> Answer:
    table = pif.edge_flows(system, **resampling(arguments, gaps=True))
    return table, lambda: pif.plot.graph(system.measured_graph, table)


def _message(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    message, signal, given = (
        variables(texts, system.variables)
        for texts in (arguments.message, arguments.signal, arguments.given)
    )
    options = resampling(arguments)
    if signal:
        table = pif.message_information(system, message, signal, given=given, **options)
    elif given:
        raise InfoFlowError("--given needs --signal; without it the conditions are searched")
    else:
        if arguments.max_given is not None:
            options["max_given"] = arguments.max_given
        table = pif.message_flow(system, message, **options)
    return table, lambda: pif.plot.message(table)


def _bands(arguments: Namespace) -> dict[str, tuple[float, float]]:
    found = {}
    for text in arguments.bands:
        try:
            name, ends = assignment(text, "--bands")
            start, end = map(float, ends.split(":"))
        except ValueError:
            raise InfoFlowError(
                f"--bands takes NAME=LOW:HIGH, as in alpha=8:12, not {text!r}"
            ) from None
        found[name] = start, end
    return found


def _spectrum(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    table = pif.spectral_granger(
        *pair(arguments, system),
        given=variables(arguments.given, system.variables),
        bands=_bands(arguments),
        n_resamples=arguments.resamples,
    )
    return table, lambda: pif.plot.spectrum(table)


def _feature(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    ask = partial(
        pif.feature_transfer,
        system,
        variables(arguments.message, system.variables),
        *pair(arguments, system)[1:],
        max_delay=arguments.max_delay,
        n_resamples=arguments.resamples,
        rng=arguments.seed,
    )
    table = ask(by_delay=arguments.by_delay)
    return table, lambda: pif.plot.feature(table if arguments.by_delay else ask(by_delay=True))


def _check(arguments: Namespace, system: pif.Observations) -> Answer:
    table = pif.check_graph(system, **resampling(arguments))
    return table, lambda: pif.plot.check(table)


def _identify(arguments: Namespace) -> Answer:
    from ..files.graphs import load_graph

    if bool(arguments.graph) == bool(arguments.graph_file):
        raise InfoFlowError(
            "identify takes one graph: a file, or edges such as 'X -> M -> Y; X <-> Y'"
        )
    graph = load_graph(arguments.graph or arguments.graph_file)
    target, do = (variables(texts, graph.nodes) for texts in (arguments.target, arguments.do))
    found = pif.identify(graph, target, do=do)
    text = found.to_latex() if arguments.latex else f"{found}\nMethod: {found.method}"
    if arguments.json:
        text = json.dumps(
            {"formula": str(found), "latex": found.to_latex(), "method": found.method}
        )
    return text, lambda: pif.plot.graph(graph, do=do)


def _reproduce(arguments: Namespace) -> Answer:
    from ..plot.papers import figures

    return pif.papers.reproduce(), figures


def _policy(arguments: Namespace, system: System) -> SourceDistribution | None:
    texts = arguments.source_distribution
    if arguments.source_sd is not None:
        from scipy.stats import norm

        if texts or not arguments.source_sd > 0:
            raise InfoFlowError("--source-sd takes a positive number, and no --source-distribution")
        return norm(0, arguments.source_sd)
    if not texts or texts == ["uniform"]:
        return "uniform" if texts else None
    if len(arguments.source) > 1:
        raise InfoFlowError("for several sources, --source-distribution can only be uniform")
    policy = {}
    for text in texts:
        typed, probability = assignment(text, "--source-distribution")
        (state,) = conditions([f"{arguments.source[0]}={typed}"], system).values()
        try:
            policy[state] = float(probability)
        except ValueError:
            raise InfoFlowError(f"{probability!r} in the policy is not a probability") from None
    return policy


def _resampling(arguments: Namespace) -> Keywords:
    """These measures run in one process."""
    options = resampling(arguments, gaps=True)
    del options["n_jobs"]
    return options


def _sensitivity(arguments: Namespace, system: System) -> Answer:
    table = pif.sensitivity(
        *pair(arguments, system),
        do=conditions(arguments.do, system),
        strengths=arguments.strengths,
        benchmark=variables(arguments.benchmark, system.variables),
        **limit_on_gaps(arguments),
    )
    # JSON and CSV hold rows alone, so there the robustness values are columns.
    for name in ("robustness", "robustness_significant") * bool(arguments.json or arguments.output):
        table[name] = table.attrs[name]
    return table, lambda: pif.plot.sensitivity(table)


def _attribute(arguments: Namespace, system: System) -> Answer:
    _, sources, target = pair(arguments, system)
    table = pif.attribute(system, target, sources or None, **_resampling(arguments))
    return table, lambda: pif.plot.shares(table)


def _decompose(arguments: Namespace, system: System) -> Answer:
    table = pif.decompose(
        *pair(arguments, system),
        do=conditions(arguments.do, system),
        redundancy=arguments.redundancy,
        **_resampling(arguments),
    )
    return table, lambda: pif.plot.shares(table)


def _capacity(arguments: Namespace, system: System) -> Answer:
    do = conditions(arguments.do, system)
    result = pif.causal_capacity(*pair(arguments, system), do=do, **_resampling(arguments))
    return result, lambda: pif.plot.estimate(result)


def _question(arguments: Namespace, system: Data) -> Keywords:
    _, source, target = pair(arguments, system)
    held = {name: conditions(getattr(arguments, name), system) for name in ("do", "given")}
    asked = {"source": source, "target": target, "measure": arguments.measure}
    return asked | held | resampling(arguments)


def _discover(arguments: Namespace, system: Data) -> Answer:
    if arguments.graph:
        raise InfoFlowError("discover finds the graph, so it takes no --graph; --use picks columns")
    if arguments.save_graph:
        require_writable(arguments.save_graph, [arguments.file])
    table = pif.discover(
        system, max_lag=arguments.max_lag, alpha=arguments.alpha, **resampling(arguments)
    )
    if arguments.save_graph:
        text = repr(as_causal_graph(table.attrs["graph"]))
        write_output(arguments.save_graph, text + "\n", [arguments.file])
    return table, lambda: pif.plot.links(table)


def _delays(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    asked = range(arguments.min_delay, arguments.max_delay + 1)
    table = pif.sweep_delays(system, delays=asked, **_question(arguments, system))
    return table, lambda: pif.plot.delays(table)


def _windows(arguments: Namespace, system: pif.TimeSeries) -> Answer:
    question = _question(arguments, system)
    table = pif.sweep_windows(system, width=arguments.width, step=arguments.step, **question)
    return table, lambda: pif.plot.windows(table)


def _contrast(arguments: Namespace, system: Data) -> Answer:
    by = matched(arguments.by, system.data.columns)
    table = pif.contrast(system, by=by, **_question(arguments, system))
    return table, lambda: pif.plot.groups(table)


COMMANDS: dict[str, Callable[..., Answer]] = {
    "flow": _flow,
    "effect": _effect,
    "compare": _compare,
    "information": _information,
    "transfer": _transfer,
    "granger": _granger,
    "pairwise": _pairwise,
    "edges": _edges,
    "discover": _discover,
    "delays": _delays,
    "windows": _windows,
    "contrast": _contrast,
    "message": _message,
    "spectrum": _spectrum,
    "feature": _feature,
    "check": _check,
    "identify": _identify,
    "reproduce": _reproduce,
    "sensitivity": _sensitivity,
    "attribute": _attribute,
    "decompose": _decompose,
    "capacity": _capacity,
}
