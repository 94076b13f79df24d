"""A container on gVisor. Its root is this machine's, read-only, and its network is its own loopback."""

import json
from pathlib import Path

from .. import provide
from ..namespace import Namespace
from ..sandbox import Sandbox

NAME = "app"


def install() -> None:
    provide.debian("runsc")


def specification(box: Sandbox, argv: list) -> dict:
    return {
        "ociVersion": "1.0.0",
        "root": {"path": "/", "readonly": True},
        "process": {
            "args": [str(word) for word in argv],
            "cwd": str(box.dir),
            "env": [f"{name}={value}" for name, value in box.env.items()],
            "user": {"uid": 0, "gid": 0},
        },
        "mounts": [{"destination": str(box.dir), "source": str(box.dir), "type": "bind", "options": ["rbind", "rw"]}],
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount")]},
    }


class Container(Namespace):
    """`runsc run`, attached: its output and exit code are the container's, and the container dies with it."""

    LAUNCHER = []

    def __init__(self, box: Sandbox, init: Path, command: list[str]) -> None:
        self.runsc = ["runsc", "--root", box.dir / "runsc", "--platform=ptrace", "--network=none", "--ignore-cgroups"]
        box.write("config.json", json.dumps(specification(box, [init, "--", *command])))
        super().__init__(box, [*self.runsc, "run", NAME])

    def send(self, name: str) -> None:
        self.box.run([*self.runsc, "kill", NAME, name])
