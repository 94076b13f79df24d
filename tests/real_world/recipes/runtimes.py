"""For each HTTP recipe: the app that it runs on, and what shows that it worked."""

from dataclasses import dataclass, field

from ..paths import DOTNET, EXAMPLES

GO_BUILD = "CGO_ENABLED=0 go build server.go"
# The framework comes with the SDK, so an empty folder does as the package source.
DOTNET_BUILD = "mkdir none && dotnet publish --source none --disable-build-servers --output out >&2"
DOTNET_ENV = {
    "DOTNET_ROOT": str(DOTNET),
    "DOTNET_NOLOGO": "1",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


@dataclass(frozen=True)
class Runtime:
    folders: tuple
    build: str = ""
    env: dict = field(default_factory=dict)
    backend: tuple = ()  # A server to run outside the namespace, on port 8081.
    told: str = ""  # The log line that says the app was told to stop. Empty: it closes its port.


NODE = Runtime((EXAMPLES / "node",))
RUNTIMES = {
    "Node": NODE,
    "gunicorn": Runtime((EXAMPLES / "python",), told="Handling signal: term"),
    "uvicorn": Runtime((EXAMPLES / "python",)),
    "Go": Runtime((EXAMPLES / "go",), GO_BUILD),
    "ASP.NET Core": Runtime((EXAMPLES / "aspnet",), DOTNET_BUILD, DOTNET_ENV),
    "A JVM server": Runtime((EXAMPLES / "jvm",), "javac Echo.java", told="^stopping"),
    "nginx": Runtime(
        (EXAMPLES / "nginx", EXAMPLES / "python"), backend=("gunicorn", "--bind", "127.0.0.1:8081", "echo:wsgi")
    ),
}
