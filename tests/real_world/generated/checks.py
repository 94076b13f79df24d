"""The comparison's assertions."""

from itertools import count, islice

from ..checks import expect
from ..sandbox import Sandbox
from .comparison import Result, Setting, compare, summary
from .entry import SEED, Entry, generate


def expect_never_worse(box: Sandbox, entries: list[Entry], setting: Setting) -> list[Result]:
    results = compare(entries, setting)
    box.log_file.write(summary(results).encode())
    worse = "".join(result.details() for result in results if result.worse)
    expect(not worse, f"worse than tini:\n{worse}")
    return results


def expect_sample_never_worse(size: int, setting: Setting, box: Sandbox) -> None:
    """It leaves out the entries that must run for a minute first."""
    entries = (generate(SEED, number) for number in count())
    expect_never_worse(box, list(islice((entry for entry in entries if not setting.age(entry)), size)), setting)
