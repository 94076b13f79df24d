"""Runs drainit against real launchers, servers, inits and containers."""

import argparse
import importlib
import os
import sys

from . import install, runner
from .containers import builds, operation, stops
from .generated import command as generated
from .launchers import copying, matrix, table
from .paths import DRAINIT, SUITE

SUITES = [importlib.import_module(f"real_world.{path.parent.name}.suite") for path in sorted(SUITE.glob("*/suite.py"))]
# The long ones come first, so that no long one is left running alone at the end.
PARTS = [install, builds, *SUITES, copying, matrix, stops, operation]


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="scripts/real-world",
        description=__doc__,
        epilog="TEST_DRAINIT names the binary to test. The default is the one that scripts/dist writes.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the tests whose names contain one of these")
    parser.add_argument("--list", action="store_true", help="print the tests' names and stop")
    parser.add_argument("--compare", action="store_true", help="print the launcher matrix of drainit and its peers")
    parser.add_argument("-j", "--jobs", type=int, default=2 * os.cpu_count(), help="tests at a time (%(default)s)")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every test's whole log")
    generated.add_arguments(parser)
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def select(tests, names):
    for name in names:
        if not any(name in test.name for test in tests):
            sys.exit(f"real-world: no test's name contains {name!r}; see --list")
    return [test for test in tests if (any(name in test.name for name in names) if names else not test.slow)]


def main():
    arguments = parse_arguments()
    if arguments.generated or arguments.entry:
        return generated.main(arguments)
    everything = table.TESTS if arguments.compare else [test for part in PARTS for test in part.TESTS]
    tests = select(everything, arguments.names)
    if arguments.list:
        print(*(test.name for test in tests), sep="\n")
        return 0
    if not DRAINIT.is_file():
        sys.exit(f"real-world: {DRAINIT} is missing; run scripts/dist, or set TEST_DRAINIT")

    errors = runner.run(tests, arguments.jobs, arguments.verbose, sys.stderr if arguments.compare else sys.stdout)
    if arguments.compare:
        print(table.markdown(errors))
        errors = table.without_peers_misses(errors)
    if not arguments.names:
        for test in everything:
            if test.slow:
                print(f"not run, since it is slow and was not named: {test.name}")
    failed = [name for name, error in errors.items() if error]
    for name in failed:
        print(f"failed: {name}")
    print(f"{len(errors) - len(failed)} passed, {len(failed)} failed")
    return 1 if failed else 0


sys.exit(main())
