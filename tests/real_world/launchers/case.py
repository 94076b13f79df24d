"""One way of starting an app, and what must come of stopping it."""

from dataclasses import dataclass, field

REQUEST = "curl --silent --show-error --fail http://127.0.0.1:8080/"


@dataclass(frozen=True)
class Case:
    name: str
    # The init's command. The sandbox holds apps/, and `entry.sh` and `package.json` as below.
    command: str
    entry: str = ""
    scripts: dict = field(default_factory=dict)
    setup: str = ""  # A shell command to run first, outside the namespace.
    env: dict = field(default_factory=dict)
    backend: bool = False  # For a proxy: the request is held by a server outside the namespace.
    drains: bool = False  # Keep drainit's default drain. It is off elsewhere, since it could hide a broken rule.

    ready: tuple = ("^app ready",)  # Log lines to wait for.
    client: str = REQUEST  # Must print "done". Empty: there is no request to make.
    in_flight: str = " request$"  # The log line that says the work has begun. Empty: the app is idle.
    matures: bool = False  # Before the stop, let the app run for longer than its script took to start it.
    hup: bool = False  # Send HUP before the stop.
    stop: str = "TERM"  # A signal for PID 1, or "Ctrl-C" on a terminal.
    hold: float = 0.7  # How long the work goes on after the app is told.
    told_late: bool = False  # The app cannot log its signal until the work ends.

    codes: tuple = (0, 7)  # Exit codes that the app is asked for, one run each.
    reported: int | None = None  # PID 1's exit code, where that is not the app's.
    told: str = r"^(?:app|job) signal (\w+)"  # The log line for a signal that reached the app,
    signals: tuple = ("TERM",)  # and all that it may capture.
    cleaned: str = "^app cleaned up"
    also: tuple = ()  # Further lines, in any order,
    then: tuple = ()  # and in this order.
    never: str = ""  # The line of a helper that was signalled, though its app stops it.
    prompt: float = 0  # If set, the most seconds from the app's clean-up to PID 1's exit.
