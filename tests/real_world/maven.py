"""Building the suite's Java projects, and running them cheaply."""

import hashlib
import shutil
from pathlib import Path

from . import provide

# Several JVMs share two cores, and none lives long enough to repay the optimising compiler.
CHEAP_JVM = {"JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xmx320m"}
# For a JVM to start, among others that are starting too.
START_TIMEOUT = 300


def package(name: str, project: Path, *profiles: str) -> Path:
    """Builds a copy of `project` in the cache, again only if it has changed. Returns Maven's `target` folder."""
    sources = sorted(path for path in project.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(bytes(path) + path.read_bytes() for path in sources)).hexdigest()

    def fill(folder: Path) -> None:
        provide.debian("maven")
        shutil.copytree(project, folder)
        chosen = [f"--activate-profiles={profile}" for profile in profiles]
        provide.call("mvn", "--batch-mode", "--quiet", *chosen, "package", cwd=folder)

    return provide.cached(name, f"{digest} {profiles}", fill) / "target"
