"""For each web recipe: the app that it runs on, and what shows that it worked."""

import shutil
from dataclasses import dataclass, field

from .. import provide
from ..checks import BUILD_TIMEOUT
from ..paths import CACHE, DOTNET, EXAMPLES, SEARCH_PATH

GO_BUILD = "CGO_ENABLED=0 go build server.go"
# The framework comes with the SDK, so an empty folder does as the package source.
DOTNET_BUILD = "mkdir none && dotnet publish --source none --disable-build-servers --output out >&2"
DOTNET_ENV = {
    "DOTNET_ROOT": str(DOTNET),
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


def install_nginx():
    """Debian's is too old for keepalive_min_timeout."""
    provide.conda("nginx", "nginx=1.30.0")


@dataclass(frozen=True)
class Runtime:
    examples: tuple
    build: str = ""
    env: dict = field(default_factory=dict)
    needs: tuple = ()
    backend: tuple = ()  # A server to run beside it, on port 8081.
    closed: str = ""  # The log line that says it takes no more requests. Empty: it closes its port.
    keeps_alive: bool = True
    code: int = 0  # After a clean stop.

    def prepare(self, box, folder):
        for name in self.examples:
            shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True)
        if self.build:
            box.run(["sh", "-c", self.build], env=self.env, cwd=folder, timeout=BUILD_TIMEOUT)


RUNTIMES = {
    "Node": Runtime(("node",)),
    "gunicorn": Runtime(("python",), closed="Handling signal: term", keeps_alive=False),
    "uvicorn": Runtime(("python",), code=143),
    "Go": Runtime(("go",), GO_BUILD),
    "ASP.NET Core": Runtime(("aspnet",), DOTNET_BUILD, DOTNET_ENV),
    "A JVM server": Runtime(("jvm",), "javac Echo.java", closed="^taking no more requests", code=143),
    "nginx": Runtime(
        ("nginx", "python"),
        env={"PATH": f"{CACHE}/nginx/sbin:{SEARCH_PATH}"},
        needs=(install_nginx,),
        backend=("gunicorn", "--bind", "127.0.0.1:8081", "echo:wsgi"),
    ),
}
