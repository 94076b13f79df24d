"""r-nacos, an independent server for Nacos's protocol. Maven has Nacos's own client, but not its server."""

from pathlib import Path

from .. import provide
from ..checks import PATIENCE, wait_until
from ..sandbox import Sandbox, listening

CRATE = "rnacos@0.8.8"
PORT = 8848
GRPC_PORT = PORT + 1000
# By default the client allows each of these 3 s, and on a busy machine its app then fails to start.
CLIENT_TIMEOUTS = ("server.check.timeout", "timeout", "health.timeout")


def install() -> Path:
    # Not optimised, since building it is most of this suite's time.
    cargo = ["cargo", "install", "--quiet", "--locked", "--debug", "--config", "profile.dev.debug=false", "--root"]
    return provide.cached("rnacos", CRATE, lambda folder: provide.call(*cargo, folder, CRATE, cwd="/"))


def start(box: Sandbox) -> None:
    for name in CLIENT_TIMEOUTS:
        box.env["JDK_JAVA_OPTIONS"] += f" -Dnacos.remote.client.grpc.{name}={PATIENCE * 1000}"
    box.start([install() / "bin/rnacos"], {"RNACOS_DATA_DIR": str(box.dir / "rnacos"), "RUST_LOG": "warn"})
    wait_until(lambda: listening(PORT) and listening(GRPC_PORT), "r-nacos to listen")
