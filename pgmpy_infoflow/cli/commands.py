"""Running a command, and sending its answer to the screen and to files."""

from __future__ import annotations

import os
import sys
import warnings
from argparse import Namespace
from itertools import count

import pandas as pd

import pgmpy_infoflow as pif

from ..errors import InfoFlowError
from ..files.output import require_writable, table_to_csv, write_output
from .answers import COMMANDS
from .printing import as_json, as_text, printable
from .questions import save_overlap

_MOST_SWEPT_BINS = 100  # each count is an analysis, and 100 bins give a pair 10,000 cells


def run(arguments: Namespace) -> None:
    with warnings.catch_warnings():
        warnings.showwarning = _warn
        _run(arguments)


def _warn(message: Warning | str, *_: object, **__: object) -> None:
    print(printable(f"infoflow: {message}"), file=sys.stderr)


def _run(arguments: Namespace) -> None:
    if getattr(arguments, "sweep_bins", None) not in (None, *range(2, _MOST_SWEPT_BINS + 1)):
        raise InfoFlowError(f"--sweep-bins takes a number from 2 to {_MOST_SWEPT_BINS}")
    if arguments.command == "report" and not arguments.output:
        names = (f"report-{n}.html".replace("-1.", ".") for n in count(1))
        arguments.output = next(name for name in names if not os.path.lexists(name))
    inputs = [getattr(arguments, name, None) for name in ("file", "graph", "graph_file")]
    files = [getattr(arguments, name, None) for name in ("output", "plot", "overlap_plot")]
    output, picture, overlap = files
    # A mistake in a file name should not wait for the analysis.
    for path in filter(None, files):
        require_writable(path, inputs)
    if picture and overlap and os.path.realpath(picture) == os.path.realpath(overlap):
        raise InfoFlowError("--plot and --overlap-plot need different files")
    formats = (".html", ".htm") if arguments.command == "report" else (".csv", ".json")
    if output and not output.lower().endswith(formats):
        raise InfoFlowError(f"the name after --output must end in {' or '.join(formats)}")
    for path in filter(None, (picture, overlap)):
        from ..plot.export import picture_format

        picture_format(path)
    if arguments.command == "report":
        from .report import build_report

        page = build_report(arguments)
        write_output(arguments.output, page.html(), inputs)
        if picture and page.last_picture is not None:
            pif.plot.save(page.last_picture, picture, inputs)
        print(printable(f"Wrote {output}."))
        return

    if arguments.command in ("identify", "reproduce"):
        answer, draw = COMMANDS[arguments.command](arguments)
    else:
        from .inputs import load_inputs

        loaded = load_inputs(arguments)
        for note in loaded.notes:
            print(printable(note), file=sys.stderr if arguments.json else sys.stdout)
        if overlap:
            save_overlap(arguments, loaded.system)
        answer, draw = COMMANDS[arguments.command](arguments, loaded.system)
    # A link with no direction is a finding too.
    if isinstance(answer, pd.DataFrame) and arguments.command != "discover":
        _require_an_answer(answer)
    wants_states = getattr(arguments, "by_state", False)
    by_state = answer.by_state() if wants_states and isinstance(answer, pif.Result) else None
    _print(answer, by_state, arguments)
    if isinstance(answer, pif.Result) and answer.subjects and not arguments.json:
        print(printable("\n" + as_text(answer.by_subject().drop(columns="signed_bits"))))
    if output and not isinstance(answer, str):
        is_json = output.lower().endswith(".json")
        content = as_json(answer, by_state) if is_json else _as_csv(answer, by_state)
        write_output(output, content, inputs)
    if picture:
        pif.plot.save(draw(), picture, inputs)


def _require_an_answer(table: pd.DataFrame) -> None:
    """A table in which no row has a value is a refusal."""
    figures = [name for name in ("bits", "high") if name in table.columns]
    if "bits" in figures and len(table) and table[figures].isna().all(axis=None):
        raise InfoFlowError(f"no row has an answer: {table['note'].iloc[0]}")


def _print(
    answer: pif.Result | pd.DataFrame | str, by_state: pd.DataFrame | None, arguments: Namespace
) -> None:
    if isinstance(answer, str):
        print(printable(answer))
    elif arguments.json:
        print(as_json(answer, by_state))
        if summary := getattr(answer, "attrs", {}).get("summary"):
            print(printable(summary), file=sys.stderr)
    else:
        text = repr(answer) if isinstance(answer, pif.Result) else as_text(answer)
        if by_state is not None:
            text += "\n\n" + as_text(by_state)
        print(printable("\n" + text))


def _as_csv(answer: pif.Result | pd.DataFrame, by_state: pd.DataFrame | None) -> str:
    if by_state is not None:
        return table_to_csv(by_state)
    if isinstance(answer, pif.Result):
        from ..measures.rows import Row, table_of

        ends = {"source": [list(answer.source)], "target": [list(answer.target)]}
        return table_to_csv(table_of([Row.of(lambda: answer)], measure=[answer.measure], **ends))
    return table_to_csv(answer)
