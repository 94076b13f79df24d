"""What is compared: each init, with each app and kind of client."""

from dataclasses import dataclass, field
from statistics import median

from real_world.kubernetes.rollout import KEPT_ALIVE, NEW, Update

KILLED = 137


@dataclass(frozen=True)
class Init:
    label: str
    program: str
    settings: dict = field(default_factory=dict)  # Of the container.


@dataclass(frozen=True)
class App:
    label: str
    command: str
    image: str = "slow:1"
    pause_ms: int = 0  # For an app that answers at once, the client keeps each request in flight.


@dataclass(frozen=True)
class Row:
    init: Init
    app: App
    client: str
    headline: bool = False  # A claim of no loss takes many updates to back. A loss shows in a few.


@dataclass(frozen=True)
class Outcome:
    row: Row
    updates: list[Update]

    @property
    def requests(self) -> int:
        return sum(update.requests for update in self.updates)

    @property
    def failed(self) -> int:
        return sum(sum(update.failures.values()) for update in self.updates)

    @property
    def killed(self) -> int:
        return sum(stop.code == KILLED for update in self.updates for stop in update.stops)

    @property
    def stop_times(self) -> list[float]:
        return [stop.seconds for update in self.updates for stop in update.stops]

    @property
    def median_stop(self) -> float:
        return median(self.stop_times)


TINI = Init("tini", "tini")
SLEEP = Init("tini, 5 s preStop sleep", "tini", {"lifecycle": {"preStop": {"sleep": {"seconds": 5}}}})
DRAINIT = Init("drainit, no flags", "drainit")
INITS = (TINI, SLEEP, DRAINIT)

CLOSING = App("Node, server.close()", "node server.js --close")
EXAMPLE = App("Node, Connection: close", "node server.js", "example:1", pause_ms=300)
APPS = (
    CLOSING,
    App("Node, no handler", "node server.js"),
    App("npm start", "npm start"),
    App("gunicorn", "gunicorn --bind 0.0.0.0:8080 --threads 32 slow:wsgi"),
)

ROWS = [
    *(Row(init, app, NEW, headline=init is DRAINIT) for app in APPS for init in INITS),
    *(Row(init, CLOSING, KEPT_ALIVE) for init in INITS),
    *(Row(init, EXAMPLE, KEPT_ALIVE, headline=init is DRAINIT) for init in INITS),
]
