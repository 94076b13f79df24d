"""What `drainit --explain` says of a container with another PID 1 is what that PID 1 then does."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..checks import expect
from ..namespace import Namespace
from ..paths import PEERS
from ..sandbox import Sandbox
from . import explained, places, trial
from .comparison import AT_ONCE
from .entry import SEED, Entry, app_command, generate
from .layer import Layer
from .wrappers import npm_start

SAMPLE = 40


def with_no_init(box: Sandbox, _: Path, command: list[str]) -> Namespace:
    return Namespace(box, command)


def common_entries() -> list[Entry]:
    def layers(app: list[str]) -> list[Layer]:
        return [Layer("no launcher", app), Layer("shell form", ["sh", "-c", " ".join(app)]), npm_start(app)]

    return [
        Entry(0, kind, needs, (layer,), drains=False)
        for kind, needs in (("server", 0.3), ("job", 2))
        for layer in layers(app_command(kind, needs))
    ]


def check(init: Path, place: places.Place, box: Sandbox) -> None:
    common = common_entries()
    entries = common + [generate(SEED, number) for number in range(SAMPLE)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes = list(pool.map(lambda entry: trial.run(entry, init, place, explains=True), entries))
    complaints = []
    for entry, outcome in zip(entries, outcomes, strict=True):
        wrong = explained.wrong(entry, outcome)
        if entry in common and not explained.claims(entry, outcome):
            wrong = ["it has nothing definite to say of so common a case"]
        if wrong:
            complaints.append(f"{entry.title()}: {wrong}\n{entry.listing()}exit {outcome.code}\n{outcome.log}")
    expect(not complaints, "".join(complaints))


# With no init, PID 1 is a shell, npm, a wrapper or the app itself.
PID_1 = {name: (path, places.ordinary) for name, path in PEERS.items()} | {"no-init": (Path(), with_no_init)}
