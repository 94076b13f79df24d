"""Starts one entrypoint under one init, and stops it."""

import json
import os
import select
import shutil
import subprocess
import threading
import time
from pathlib import Path

from .. import provide
from ..checks import PATIENCE, Failure, expect_equal, wait_until
from ..namespace import Namespace, descendants, state
from ..paths import CACHE, DRAINIT
from ..sandbox import Sandbox
from .entry import Entry
from .places import Place
from .verdict import Outcome

SOURCE = Path(__file__).with_name("app.c")
APP = CACHE / "generated/app"
# Docker's timeout. A stop has hung if it takes this much longer than the entrypoint itself needs.
TIMEOUT = 10
# Starting is the only part of a trial that keeps a core busy.
STARTING = threading.Semaphore(os.cpu_count())


def build_app() -> None:
    def fill(folder: Path) -> None:
        folder.mkdir()
        provide.call("gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", APP, SOURCE)

    provide.cached(APP.parent.name, SOURCE.read_text(), fill)


def ends(container: Namespace, within: float) -> bool:
    """Waits without polling, since hundreds of trials wait at once."""
    with open(os.pidfd_open(container.process.pid)) as pidfd:
        waiter = select.poll()
        waiter.register(pidfd, select.POLLIN)
        return bool(waiter.poll(max(within, 0) * 1000))


def start(box: Sandbox, entry: Entry, init: Path, place: Place, age: float) -> Namespace:
    """Returns once the app has run for `age` seconds, and every script has set its traps and is waiting."""
    with STARTING:
        box.isolate_network()
        shutil.copy(APP, box.dir)
        for name, text in entry.files.items():
            box.write(name, text)
        if not entry.drains:
            box.env["DRAINIT_DRAIN"] = "0"
        began = time.monotonic()
        container = place(box, init, entry.command)
        container.wait_for(r"^app \d+ ready")
    # Behind a trap it matters that the app has run for most of its script's life, however slow the start was.
    time.sleep(max(age, 0.3 + (2 * (time.monotonic() - began) if entry.traps else 0)))
    wait_until(lambda: all(state(pid) not in ("R", "D") for pid in descendants(container.process.pid)), "quiet")
    return container


def explain(box: Sandbox, container: Namespace) -> dict:
    """As `docker exec` would run it."""
    inside = ["nsenter", "--target", container.pid, "--pid", "--mount", "--net"]
    process = box.start([*inside, DRAINIT, "--explain", "--log-format", "json"], stdout=subprocess.PIPE)
    plan = json.loads(process.communicate(timeout=PATIENCE)[0])
    expect_equal(process.returncode, int(plan["loses_work"]), "the exit code of --explain")
    return plan


def stop(box: Sandbox, entry: Entry, container: Namespace, plan: dict | None) -> Outcome:
    container.send("TERM")
    began = time.monotonic()
    if not ends(container, entry.needs):
        box.write("release", "")
    ended = ends(container, TIMEOUT + sum(layer.delay for layer in entry.layers))
    published = [path.read_text() for path in box.dir.glob("*.published")]
    code = container.exit_code() if ended else None
    return Outcome(box.log(), code, time.monotonic() - began, published, plan)


def run(entry: Entry, init: Path, place: Place, age: float = 0, explains: bool = False) -> Outcome:
    box = Sandbox()
    with box.cleanup:
        try:
            container = start(box, entry, init, place, age)
            return stop(box, entry, container, explain(box, container) if explains else None)
        except Failure as failure:
            raise Failure(f"{entry.title()}, under {init}: {failure}\n{entry.listing()}{box.log()}") from None
