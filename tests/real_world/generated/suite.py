"""On generated entrypoints drainit is never worse than tini, and saves nearly every server and worker."""

from ..checks import expect
from ..runner import tests_in
from ..sandbox import Sandbox
from . import comparison, trial
from .command import SEED
from .entry import generate

COUNT = 300
SHARE_TO_SAVE = 0.97


def expect_never_worse(box: Sandbox, count: int, setting: comparison.Setting) -> list[comparison.Result]:
    results = comparison.compare([generate(SEED, number) for number in range(count)], setting)
    box.log_file.write(comparison.summary(results).encode())
    worse = "".join(result.details() for result in results if result.worse)
    expect(not worse, f"worse than tini:\n{worse}")
    return results


def test_against_tini(box: Sandbox) -> None:
    results = expect_never_worse(box, COUNT, comparison.Setting())
    unsaved = comparison.unsaved(results)
    share = 1 - len(unsaved) / len(comparison.services(results))
    expect(share >= SHARE_TO_SAVE, "\n".join([f"only {share:.1%} saved", *(result.headline() for result in unsaved)]))


TESTS = tests_in("generated", globals(), needs=(trial.build_app,))
