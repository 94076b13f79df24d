"""A release to test. It is written to the cache, since other tests are running what is in dist/."""

import os
import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .. import provide
from ..paths import CACHE, ROOT


@dataclass(frozen=True)
class Architecture:
    """What each ecosystem calls it. These are stated again here so that a slip in packaging/ shows."""

    name: str
    debian: str
    platform: str
    wheel: str


ARCHITECTURES = (
    Architecture("x86_64", "amd64", "linux/amd64", "x86_64"),
    Architecture("aarch64", "arm64", "linux/arm64", "aarch64"),
    Architecture("armv7", "armhf", "linux/arm/v7", "armv7l"),
    Architecture("riscv64", "riscv64", "linux/riscv64", "riscv64"),
    Architecture("ppc64le", "ppc64el", "linux/ppc64le", "ppc64le"),
    Architecture("s390x", "s390x", "linux/s390x", "s390x"),
)
[NATIVE] = (each for each in ARCHITECTURES if each.name == platform.machine())


@dataclass(frozen=True)
class Release:
    folder: Path
    architectures: tuple[Architecture, ...]

    @property
    def names(self):
        return [each.name for each in self.architectures]

    def build(self):
        provide.call(ROOT / "scripts/release", *self.names, env=os.environ | {"DIST": str(self.folder)})

    def file(self, pattern):
        [found] = self.folder.glob(pattern)
        return found

    def binary(self, architecture=NATIVE):
        return self.folder / f"drainit-{architecture.name}"

    def says(self, option):
        return subprocess.check_output([self.binary(), option], text=True)


OF_THIS_MACHINE = Release(CACHE / "release", (NATIVE,))
WHOLE = Release(CACHE / "release-whole", ARCHITECTURES)
