"""r-nacos, an independent server for Nacos's protocol. Maven has Nacos's own client, but not its server."""

from pathlib import Path

from .. import provide
from ..checks import wait_until
from ..sandbox import Sandbox, listening

CRATE = "rnacos@0.8.8"
PORT = 8848
GRPC_PORT = PORT + 1000


def install() -> Path:
    # Not optimised, since building it is most of this suite's time.
    cargo = ["cargo", "install", "--quiet", "--locked", "--debug", "--config", "profile.dev.debug=false", "--root"]
    return provide.cached("rnacos", CRATE, lambda folder: provide.call(*cargo, folder, CRATE, cwd="/"))


def start(box: Sandbox) -> None:
    box.start([install() / "bin/rnacos"], {"RNACOS_DATA_DIR": str(box.dir / "rnacos"), "RUST_LOG": "warn"})
    wait_until(lambda: listening(PORT) and listening(GRPC_PORT), "r-nacos to listen")
