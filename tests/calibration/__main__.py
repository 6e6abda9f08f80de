"""The calibration study: `python -m tests.calibration [--repeats N] [--only TEXT] [GROUP ...]`.

It prints a row for each design, and then a summary. A group is a module here
whose `cases()` yields `Case` objects.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from .study import study

HEADER = (
    "| Estimator | Design | Rows | Truth | Runs | Refused | Bias | Coverage | Rejected | Width |"
)


def row(case, repeats, found):
    return (
        f"| {case.estimator} | {case.design} | {case.n_rows:,} | {case.truth:.4f} "
        f"| {repeats or case.repeats} | {found.refused:.0%} | {found.bias:+.4f} "
        f"| {found.coverage:.1%} | {found.rejected:.1%} | {found.width:.1f} |"
    )


def summary(cases, found):
    coverage = [each.coverage for each in found]
    nulls = [each.rejected for case, each in zip(cases, found, strict=True) if case.truth < 1e-12]
    return (
        f"{len(cases)} designs. Coverage: mean {np.mean(coverage):.1%}, lowest {min(coverage):.1%}."
        f" False positives: mean {np.mean(nulls or [0]):.1%}, highest {max(nulls or [0]):.1%}."
    )


def main():
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("cases_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--repeats", type=int, help="data sets for each row")
    parser.add_argument("--only", default="", help="run the designs that contain this text")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    os.environ["TQDM_DISABLE"] = "1"
    modules = [import_module(f".cases_{group}", __package__) for group in arguments.groups]
    cases = [case for module in modules for case in module.cases() if arguments.only in case.design]
    print(HEADER + "\n" + "|---" * 10 + "|")
    work, found = (delayed(study)(case, arguments.repeats) for case in cases), []
    for case, each in zip(
        cases, Parallel(arguments.jobs, return_as="generator")(work), strict=True
    ):
        found.append(each)
        print(row(case, arguments.repeats, each), flush=True)
    print("\n" + summary(cases, found))


if __name__ == "__main__":
    main()
