"""Runs tests side by side, each in a sandbox and a thread of its own."""

import re
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from .checks import Failure
from .sandbox import Sandbox


@dataclass
class Test:
    name: str
    body: Callable
    needs_registry: bool = False
    needs: tuple = ()  # Functions that install what it runs. See provide.py.
    slow: bool = False  # Too slow for every change, so it runs only when a name selects it.
    alone: bool = False  # It needs the machine to itself.


def slug(title):
    """A title as part of a test's name, which needs no quoting in a shell."""
    return re.sub(r"[^\w=:]+", "-", title).strip("-")


def tests_in(part, module_globals, **options):
    """One test for each function named test_*."""
    return [
        Test(f"{part}/{name.removeprefix('test_').replace('_', '-')}", body, **options)
        for name, body in module_globals.items()
        if name.startswith("test_")
    ]


def attempt(test):
    """Returns what went wrong, or None, and the test's log."""
    box, log = Sandbox(), ""
    try:
        with box.cleanup:
            try:
                if not test.needs_registry:
                    box.isolate_network()
                test.body(box)
            finally:
                log = box.log()
    except Exception as error:
        return error, log
    return None, log


def describe(test, error, log, seconds, verbose):
    lines = [f"{'FAIL' if error else 'ok  '} {test.name} ({seconds:.1f} s)"]
    if error:
        why = str(error) if isinstance(error, Failure) else "".join(traceback.format_exception(error))
        lines += [f"     {line}" for line in why.splitlines()]
    if error or verbose:
        lines += [f"     | {line}" for line in log.splitlines()[0 if verbose else -25 :]]
    return "\n".join(lines) + "\n"


def run(tests, jobs, verbose, out):
    """Returns each test's error by its name: None for a pass."""
    # A test whose thread dies must not count as passed.
    errors = {test.name: RuntimeError("did not finish") for test in tests}
    assert len(errors) == len(tests), "two tests have the same name"
    slots = threading.Semaphore(jobs)

    def share(test):
        return jobs if test.alone else 1

    def work(test):
        try:
            start = time.monotonic()
            error, log = attempt(test)
            errors[test.name] = error
            out.write(describe(test, error, log, time.monotonic() - start, verbose))
            out.flush()
        finally:
            slots.release(share(test))

    for install in dict.fromkeys(install for test in tests for install in test.needs):
        install()
    # No pool: a thread keeps the network namespace of the test that it ran.
    for test in sorted(tests, key=lambda test: test.alone):
        for _ in range(share(test)):
            slots.acquire()
        threading.Thread(target=work, args=[test]).start()
    for _ in range(jobs):
        slots.acquire()
    return errors
