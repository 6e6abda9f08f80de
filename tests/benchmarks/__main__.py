"""Time the package beside its peers: `python -m tests.benchmarks [GROUP ...]`.

A group is a module here whose `races()` yields `Race` objects.
"""

import sys
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from .race import run


def main(groups):
    groups = groups or sorted(path.stem[6:] for path in Path(__file__).parent.glob("races_*.py"))
    modules = [import_module(f".races_{group}", __package__) for group in groups]
    print("| Work | Our time | Peer | Peer's time | Ratio | Goal | Met |\n" + "|---" * 7 + "|")
    all_met = True
    for module in modules:
        for race in module.races():
            with threadpool_limits(1):
                row, met = run(race)
            print(row, flush=True)
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
