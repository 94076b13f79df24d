"""On generated entrypoints drainit is never worse than tini, and saves nearly every server and worker."""

from functools import partial

from ..checks import expect
from ..runner import Test
from ..sandbox import Sandbox
from . import checks, comparison, other_inits, trial
from .comparison import Setting
from .entry import SEED, generate
from .settings import HIDING

COUNT, SAMPLE = 300, 60
SHARE_TO_SAVE = 0.97


def against_tini(box: Sandbox) -> None:
    results = checks.expect_never_worse(box, [generate(SEED, number) for number in range(COUNT)], Setting())
    wrong = "".join(f"{result.misexplained()}\n{result.details()}" for result in results if result.misexplained())
    expect(not wrong, f"--explain was wrong:\n{wrong}")
    unsaved = comparison.unsaved(results)
    share = 1 - len(unsaved) / len(comparison.services(results))
    expect(share >= SHARE_TO_SAVE, "\n".join([f"only {share:.1%} saved", *(result.headline() for result in unsaved)]))


BODIES = {"against-tini": against_tini} | {
    name: partial(checks.expect_sample_never_worse, SAMPLE, setting) for name, setting in HIDING.items()
}
BODIES |= {f"explain-under-{name}": partial(other_inits.check, *how) for name, how in other_inits.PID_1.items()}
TESTS = [Test(f"generated/{name}", body, needs=(trial.build_app,)) for name, body in BODIES.items()]
