"""Installing what a suite needs, once. A test names these in `needs`, and they run before any test does."""

import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .paths import CACHE

# Debian starts a server on installing it, unless this policy says no.
POLICY = Path("/usr/sbin/policy-rc.d")


def call(*argv: object, **options: object) -> None:
    subprocess.run([str(word) for word in argv], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr, **options)


def is_installed(package: str) -> bool:
    query = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}", package], capture_output=True, text=True)
    return query.stdout == "installed"


def debian(*packages: str) -> None:
    missing = [package for package in packages if not is_installed(package)]
    if not missing:
        return
    apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]
    policy_is_ours = not POLICY.exists()
    try:
        if policy_is_ours:
            POLICY.write_text("#!/bin/sh\nexit 101\n")
            POLICY.chmod(0o755)
        call(*apt, "update")
        env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        call(*apt, "install", "--no-install-recommends", *missing, env=env)
    finally:
        if policy_is_ours:
            POLICY.unlink()


def cached(name: str, wanted: str, fill: Callable[[Path], None]) -> Path:
    """Has `fill` make the cache's folder `name`, unless that already holds what `wanted` describes."""
    folder = CACHE / name
    # The path is part of it, since these installations cannot be moved.
    stamp, wanted = folder / ".installed", f"{folder} {wanted}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != wanted:
            print(f"real-world: installing {name}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            fill(folder)
            stamp.write_text(wanted)
    return folder


def conda(name: str, *packages: str) -> Path:
    create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]
    return cached(name, " ".join(packages), lambda folder: call(*create, folder, *packages))


def npm(name: str, *packages: str) -> Path:
    install = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel", "error", "--prefix"]
    env = os.environ | {"PATH": f"{CACHE}/conda/bin:{os.environ['PATH']}"}
    return cached(name, " ".join(packages), lambda folder: call(*install, folder, *packages, env=env))


def pypi(name: str, *packages: str) -> Path:
    def fill(folder: Path) -> None:
        call("/usr/bin/python3", "-m", "venv", folder)
        call(folder / "bin/pip", "install", "--quiet", *packages)

    return cached(name, " ".join(packages), fill)
