"""On generated entrypoints drainit is never worse than tini, and saves nearly every server and worker."""

from functools import partial

from ..checks import expect
from ..runner import Test
from ..sandbox import Sandbox
from . import checks, comparison, places, trial
from .comparison import Setting
from .entry import SEED, generate

COUNT, SAMPLE = 300, 60
SHARE_TO_SAVE = 0.97


def against_tini(box: Sandbox) -> None:
    results = checks.expect_never_worse(box, [generate(SEED, number) for number in range(COUNT)], Setting())
    unsaved = comparison.unsaved(results)
    share = 1 - len(unsaved) / len(comparison.services(results))
    expect(share >= SHARE_TO_SAVE, "\n".join([f"only {share:.1%} saved", *(result.headline() for result in unsaved)]))


BODIES = {"against-tini": against_tini} | {
    name: partial(checks.expect_sample_never_worse, SAMPLE, Setting(place=place))
    for name, place in places.HIDING.items()
}
TESTS = [Test(f"generated/{name}", body, needs=(trial.build_app,)) for name, body in BODIES.items()]
