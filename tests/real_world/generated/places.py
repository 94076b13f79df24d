"""Containers in which an init can see more or less of what it runs."""

import shlex
from collections.abc import Callable
from pathlib import Path

from ..namespace import Namespace
from ..sandbox import Sandbox

# Starts a container, with the init as its PID 1 and the command under that.
Place = Callable[[Sandbox, Path, list[str]], Namespace]

# As in a container with Docker's default capabilities: root cannot read another user's `fd` and `exe`.
WITHOUT_PTRACE = ["setpriv", "--bounding-set", "-sys_ptrace"]
AS_NOBODY = ["/usr/bin/setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups"]


def ordinary(box: Sandbox, init: Path, command: list[str]) -> Namespace:
    return Namespace(box, [init, "--", *command])


def all_as_another_user(box: Sandbox, init: Path, command: list[str]) -> Namespace:
    return Namespace(box, [*WITHOUT_PTRACE, init, "--", *AS_NOBODY, *command])


def app_as_another_user(box: Sandbox, init: Path, command: list[str]) -> Namespace:
    (box.dir / "app").rename(box.dir / "real-app")
    box.write("app", f'#!/bin/sh\nexec {shlex.join(AS_NOBODY)} ./real-app "$@"\n')
    return Namespace(box, [*WITHOUT_PTRACE, init, "--", *command])


def without_proc(box: Sandbox, init: Path, command: list[str]) -> Namespace:
    return Namespace(box, ["sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh", init, "--", *command])
