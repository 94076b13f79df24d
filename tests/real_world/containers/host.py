"""A machine within the machine, for daemons that expect to own one: dockerd, containerd and the kubelet.

It has the sandbox's network, and namespaces and cgroups of its own. It can write only to the sandbox.
"""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ..checks import expect, happens, wait_until
from ..namespace import children
from ..runner import Test
from ..sandbox import Sandbox
from . import host_init

CGROUPS = host_init.CGROUPS
JOIN_CGROUPS = f'echo 0 | tee {CGROUPS}/*/cgroup.procs >/dev/null && exec "$@"'


def where_possible(part: str, tests: list[Test]) -> list[Test]:
    """The tests, if this machine can hold a Host. If not, none, and the run's last line says so."""
    if os.access(CGROUPS / "memory", os.W_OK):
        return tests
    reason = "they need root and a writable cgroup v1"
    atexit.register(print, f"*** NOT RUN ON THIS MACHINE: all {len(tests)} {part} tests, since {reason} ***")
    return []


def remove_cgroup(cgroup: Path) -> bool:
    """Fails while a process is left in it."""
    try:
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)
    except OSError:
        return False
    return True


class Host:
    def __init__(self, box: Sandbox) -> None:
        self.box = box
        self.daemons: dict[str, subprocess.Popen] = {}
        cgroups = [self.make_cgroup(name, path) for name, path in host_init.hierarchies().items()]
        init = box.start(
            ["setpriv", "--pdeathsig", "KILL", "unshare", "--pid", "--kill-child", "--mount", "--uts", "--ipc",
             sys.executable, "-B", host_init.__file__, box.dir, *cgroups],
            stdout=subprocess.PIPE,
        )  # fmt: skip
        expect(init.stdout.readline(), "the host did not start")
        [self.pid] = children(init.pid)

    def make_cgroup(self, hierarchy: str, parent: str) -> Path:
        """It lies below the caller's, so that the caller's limits still hold."""
        cgroup = CGROUPS / hierarchy.removeprefix("name=") / parent.lstrip("/") / self.box.dir.name
        cgroup.mkdir()
        self.box.cleanup.callback(wait_until, lambda: remove_cgroup(cgroup), f"{cgroup} to be empty")
        if hierarchy == "cpuset":
            for name in ("cpuset.cpus", "cpuset.mems"):
                (cgroup / name).write_text((cgroup.parent / name).read_text())
        if "cpu" in hierarchy.split(","):
            # The scheduler would otherwise weigh all of the daemons and containers as one process.
            (cgroup / "cpu.shares").write_text(str(8 * 1024))
            # This thread and its clients join them, since a starved client would fail its own requests.
            (cgroup / "tasks").write_text("0")
            self.box.cleanup.callback((cgroup.parent / "tasks").write_text, "0")
        return cgroup

    def start(self, program: str | Path, *arguments: object) -> None:
        """Starts a daemon, with a log of its own."""
        name = Path(program).name
        enter = ["nsenter", "--target", self.pid, "--pid", "--mount", "--uts", "--ipc", "--cgroup", "--wd"]
        with open(self.box.dir / f"{name}.log", "w") as log:
            argv = [*enter, "sh", "-c", JOIN_CGROUPS, "sh", program, *arguments]
            self.daemons[name] = self.box.start(argv, stdout=log, stderr=log)

    def succeeds(self, client: list) -> bool:
        return self.box.start(client, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        """Gives up as soon as a daemon has exited, and shows the daemons' last words."""

        def exited() -> list[str]:
            return [name for name, daemon in self.daemons.items() if daemon.poll() is not None]

        if not happens(lambda: exited() or condition(), 180) or exited():
            logs = [self.box.dir / f"{name}.log" for name in exited() or self.daemons]
            expect(False, f"waited in vain for {what}\n{self.box.run(['tail', '--verbose', *logs])}")
