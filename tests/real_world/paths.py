"""Where the suite finds drainit, its own files and the programs that it installed."""

import os
import platform
from pathlib import Path

SUITE = Path(__file__).resolve().parent
ROOT = SUITE.parent.parent
APPS = SUITE / "apps"
EXAMPLES = ROOT / "examples"
DOCS = ROOT / "docs"
CACHE = ROOT / "target/real-world"

DRAINIT = Path(os.environ.get("TEST_DRAINIT") or ROOT / f"dist/drainit-{platform.machine()}").resolve()
PEERS = {name: Path("/usr/bin", name) for name in ("tini", "dumb-init", "catatonit")}

BERRY = CACHE / "berry/node_modules/.bin"
OLDER = CACHE / "older/node_modules/.bin"
DOTNET = CACHE / "conda/lib/dotnet"

# The caller's PATH is left out, so that only the pinned programs are found.
SEARCH_PATH = ":".join(
    str(folder)
    for folder in (
        CACHE / "npm/node_modules/.bin",
        CACHE / "pip/bin",
        "/usr/lib/postgresql/15/bin",
        CACHE / "conda/bin",
        DOTNET,
        "/usr/sbin",
        "/usr/bin",
    )
)
