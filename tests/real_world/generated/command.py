"""`scripts/real-world --generated`: the comparison with tini, at any size."""

import argparse
from dataclasses import replace
from pathlib import Path

from ..gvisor import runsc
from ..paths import DRAINIT
from . import comparison, trial
from .entry import SEED, generate
from .settings import BY_NAME


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("generated entrypoints, under drainit and tini")
    group.add_argument("--generated", type=int, metavar="COUNT", help="compare the first COUNT entries")
    group.add_argument("--entry", type=int, nargs="+", metavar="N", help="compare these, and print scripts and logs")
    group.add_argument("--seed", type=int, default=SEED, help="(%(default)s)")
    group.add_argument("--init", type=Path, default=DRAINIT, metavar="PATH", help="the init to compare with tini")
    group.add_argument("--place", choices=BY_NAME, default="ordinary", help="where both inits run (%(default)s)")
    group.add_argument("--young", action="store_true", help="do not let a worker behind a trap run for a minute first")


def main(arguments: argparse.Namespace) -> int:
    trial.build_app()
    runsc.install()
    setting = replace(BY_NAME[arguments.place], init=arguments.init.resolve(), young=arguments.young)
    entries = [generate(arguments.seed, number) for number in arguments.entry or range(arguments.generated)]
    results = comparison.compare(entries, setting)
    unsaved = comparison.unsaved(results)
    for result in results:
        marks = {"WORSE": result.worse, "known limit": result.excused, "not saved": result in unsaved}
        mark = next((mark for mark, applies in marks.items() if applies), "")
        if mark:
            print(f"{mark}: {result.headline()}")
        for text in result.misexplained():
            mark = "MISEXPLAINED"
            print(f"{mark}: {result.entry.title()}: {text}")
        if arguments.entry or (mark and arguments.verbose):
            print(result.details())
    print(comparison.summary(results), end="")
    return 1 if any(result.worse or result.misexplained() for result in results) else 0
