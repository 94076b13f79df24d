"""Podman with runc, on a store that lasts for one run of the suite and uses no registry."""

import atexit
import contextlib
import functools
import shutil
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

from ..checks import BUILD_TIMEOUT
from ..namespace import Namespace

# Health checks are run by the tests, so Podman need not ask systemd for a timer.
ENV = {"DISABLE_HC_SYSTEMD": "true"}


def once(function):
    """Makes something that tests share, the first time that one of them asks for it."""
    lock, made = threading.Lock(), []

    @functools.wraps(function)
    def shared(*arguments):
        with lock:
            if not made:
                made.append(function(*arguments))
        return made[0]

    return shared


@once
def store():
    folder = Path(tempfile.mkdtemp(prefix="drainit-podman-"))
    atexit.register(remove_store, folder)
    return folder


def remove_store(folder):
    subprocess.run(["umount", "--quiet", folder / "root/overlay"], check=False)
    shutil.rmtree(folder)
    for pattern in (f"{folder.name}/*", folder.name, f"*/{folder.name}/*", f"*/{folder.name}"):
        for cgroup in Path("/sys/fs/cgroup").glob(pattern):
            with contextlib.suppress(OSError):
                cgroup.rmdir()


def command(*arguments):
    folder = store()
    # An overlay cannot be stacked on an overlay, as /tmp is inside a container.
    nested = subprocess.check_output(["stat", "-fc%T", folder], text=True).startswith("overlay")
    return [
        "podman", "--root", folder / "root", "--runroot", folder / "run", "--tmpdir", folder / "tmp",
        "--storage-driver", "vfs" if nested else "overlay", "--cgroup-manager", "cgroupfs",
        "--events-backend", "none", "--runtime", "runc", *arguments,
    ]


def podman(box, *arguments, **options):
    return box.run(command(*arguments), env=ENV, **options)


def build(box, tag, context, *options):
    podman(box, "build", "--quiet", "--pull-never", "--isolation", "chroot", "--format", "docker",
           "--layers=false", "--tag", tag, *options, context, timeout=BUILD_TIMEOUT)
    return tag


def build_from_text(box, dockerfile):
    """Builds with the sandbox as the context."""
    box.write("Dockerfile", dockerfile)
    return build(box, f"localhost/{uuid.uuid4().hex}", box.dir)


def run_command(box, image, options, argv):
    return [
        "run", "--pull", "never", "--cgroup-parent", f"/{store().name}",
        "--ulimit", "nofile=1024:1024", "--ulimit", "nproc=1024:1024",
        # The "host" is the test's own network namespace.
        "--network", "host", "--no-hosts", *options, image, *argv,
    ]


def output_of(box, image, options=(), argv=(), code=0):
    return podman(box, *run_command(box, image, ["--rm", *options], argv), code=code).strip()


class Container(Namespace):
    """`podman run`, attached: its output is the container's, and so is its exit code."""

    LAUNCHER = []

    def __init__(self, box, image, options=(), argv=(), terminal=False):
        self.name = box.dir.name
        options = ["--name", self.name, *(["-it"] if terminal else []), *options]
        super().__init__(box, command(*run_command(box, image, options, argv)), terminal, env=ENV)
        box.cleanup.callback(self.remove)

    def remove(self):
        # In the middle of a stop, `rm --force` forgets a container but leaves it running.
        if not self.ended():
            self.box.start(command("kill", self.name), env=ENV).wait()
            self.exit_code()
        podman(self.box, "rm", "--force", "--ignore", self.name)

    def inspect(self, field):
        return podman(self.box, "inspect", "--format", "{{" + field + "}}", self.name).strip()

    @property
    def pid(self):
        return int(self.inspect(".State.Pid"))

    def send(self, name):
        """Sends a signal with `podman kill`, or for "stop", begins a `podman stop`."""
        if name == "stop":
            self.box.start(command("stop", "--time", "60", self.name), env=ENV, stdout=subprocess.DEVNULL)
        else:
            podman(self.box, "kill", "--signal", name, self.name)

    def exec(self, argv, options=(), **streams):
        return self.box.start(command("exec", *options, self.name, *argv), env=ENV, **streams)
