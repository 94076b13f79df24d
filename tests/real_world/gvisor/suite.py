"""gVisor, under Cloud Run and GKE Sandbox, shows no signal masks in /proc. drainit is no worse than tini there."""

from functools import partial

from ..checks import expect
from ..generated import checks, trial
from ..generated.comparison import unsaved
from ..generated.entry import Entry
from ..generated.layer import Layer
from ..generated.settings import GVISOR
from ..generated.wrappers import npm_start
from ..runner import Test
from ..sandbox import Sandbox
from . import runsc

SAMPLE = 40
SERVER = "./app server 300"
RAN = "trap ran"


def script(shell: str, text: str) -> Layer:
    return Layer(shell, [shell, "entry.sh"], {"entry.sh": f"{text}\n"}, traps=(RAN,) if RAN in text else ())


SCRIPTS = {
    "exec": f"exec {SERVER}",
    "no-trap": f"{SERVER}\necho done",
    "trap-that-forwards": f"trap 'kill $app; wait $app; echo {RAN}; exit' TERM\n{SERVER} & app=$!\nwait",
    "trap-that-exits": f"trap 'echo {RAN}; exit 143' TERM\n{SERVER} &\nwait",
    "trap-behind-the-server": f"trap 'echo {RAN}' TERM\n{SERVER}",
    "exit-trap": f"trap 'echo {RAN}' EXIT\n{SERVER}",
}


def check(layers: list[Layer], box: Sandbox) -> None:
    entries = [Entry(number, "server", 0.3, (layer,), drains=False) for number, layer in enumerate(layers)]
    lost = unsaved(checks.expect_never_worse(box, entries, GVISOR))
    expect(not lost, "".join(result.details() for result in lost))


BODIES = {
    "generated": partial(checks.expect_sample_never_worse, SAMPLE, GVISOR),
    "npm-start": partial(check, [npm_start(SERVER.split())]),
    "scripts": partial(check, [script(shell, text) for shell in ("dash", "bash") for text in SCRIPTS.values()]),
}
TESTS = [Test(f"gvisor/{name}", body, needs=(runsc.install, trial.build_app)) for name, body in BODIES.items()]
