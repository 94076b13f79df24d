"""Two instances of a Spring Boot service, with their registry, their Kafka and a caller. The old one is stopped."""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from .. import maven
from ..checks import PATIENCE, expect, expect_equal, happens, wait_until
from ..kafka import nodes
from ..kafka.nodes import LOOPBACK
from ..namespace import Namespace
from ..paths import PEERS
from ..recipes import page
from ..recipes.suite import launch
from ..runner import Test
from ..sandbox import Sandbox
from ..upload import Upload, status

RECIPE = "Spring Boot"
OLD, NEW, ACTUATOR = 8080, 8090, 8081
LISTS = r"^listed: (.*)"
FAILED_CALLS = r"^call to \d+: (?!200$).*"


@dataclass(frozen=True)
class Registry:
    profile: str  # In app/pom.xml.
    install: Callable[[], Path]
    start: Callable[[Sandbox], None]
    unhealthy_once_left: list[str]  # Components of /actuator/health.


def build(boot: str, registry: Registry) -> Path:
    project = Path(__file__).parent / "app"
    return maven.package(f"spring-{boot}-{registry.profile}", project, boot, registry.profile) / "app.jar"


def served(box: Sandbox, port: int) -> int:
    return len(box.find(rf"^call to {port}: 200$"))


def consumed(box: Sandbox, port: int) -> list[str]:
    return box.find(rf"^{port} consumed (\d+)")


def actuator(endpoint: str) -> Any:
    with closing(HTTPConnection(LOOPBACK, ACTUATOR, timeout=PATIENCE)) as connection:
        connection.request("GET", f"/actuator/{endpoint}")
        return json.load(connection.getresponse())


def unhealthy() -> list[str]:
    return [name for name, component in actuator("health")["components"].items() if component["status"] == "DOWN"]


def set_up(box: Sandbox, jar: Path, registry: Registry, start_old: Callable) -> tuple[Namespace, nodes.Writer]:
    """Returns just after the caller has filled its cache, which is the worst time for a stop."""
    (box.dir / "app.jar").symlink_to(jar)
    nodes.start_controller(box, LOOPBACK, roles="broker,controller")
    registry.start(box)
    nodes.wait_for_start(box, nodes.CONTROLLER)
    writer = nodes.Writer(box, [LOOPBACK], "orders", interval_ms=200)
    writer.settle("at first")

    old = start_old()
    box.start(["java", "-jar", jar, f"--server.port={NEW}"])
    wait_until(lambda: consumed(box, OLD) and consumed(box, NEW) or old.ended(), "both to consume", maven.START_TIMEOUT)
    wait_until(lambda: status(ACTUATOR, "/actuator/health") == 200 or old.ended(), "/actuator/health to answer 200")
    expect(not old.ended(), "the old instance failed to start")
    box.start(["java", "-jar", jar, "--spring.profiles.active=caller"])
    wait_until(lambda: served(box, OLD) and served(box, NEW), "calls to both", maven.START_TIMEOUT)
    return old, writer


def wait_for_the_caller_to_move(box: Sandbox) -> None:
    wait_until(lambda: box.find(r"^call to (\d+)")[-10:] == [str(NEW)] * 10, "the caller's cache to expire")


def report_calls(box: Sandbox) -> int:
    failed = len(box.find(FAILED_CALLS))
    box.log_file.write(f"{failed} of {len(box.find('^call to'))} calls failed\n".encode())
    return failed


def under_drainit(boot: str, registry: Registry, box: Sandbox) -> None:
    start = partial(launch, box, page.command(RECIPE), page.advised_timeout(RECIPE))
    old, writer = set_up(box, build(boot, registry), registry, start)
    request = Upload(box)
    lists_before = len(box.find(LISTS))
    old.send("TERM")

    wait_until(lambda: box.find(LISTS)[lists_before:], "the old instance to leave the registry")
    served_while_listed = served(box, OLD)
    wait_until(lambda: actuator("bindings")[0]["state"] == "stopped", "the consumer to stop")
    consumed_while_running = consumed(box, OLD)
    down = registry.unhealthy_once_left
    wait_until(lambda: unhealthy() == down, f"/actuator/health to have only {down} as down")
    expect_equal(status(ACTUATOR, "/actuator/health/liveness"), 200, "liveness during the drain")
    wait_for_the_caller_to_move(box)
    expect(served(box, OLD) > served_while_listed + 10, "the old instance got no calls once it had left the registry")

    wait_until(lambda: box.find("Commencing graceful shutdown"), "the app to be told")
    expect(not happens(old.ended, 1), "PID 1 exited with the request in flight")
    request.finish()
    expect_equal(old.exit_code(), 0, "exit code")

    report_calls(box)
    expect_equal(box.find(FAILED_CALLS), [], "failed calls")
    expect_equal(box.find(LISTS)[lists_before:], [f"[{NEW}]"], "the registry's lists since the stop began")
    expect_equal(consumed(box, OLD), consumed_while_running, "the old instance's messages")
    messages = {str(number) for number in range(writer.expect_nothing_lost())}
    wait_until(lambda: {*consumed(box, OLD), *consumed(box, NEW)} == messages, "every message to be consumed")
    expect_equal(box.find("^drainit.*"), [], "drainit's complaints")


def under_tini(boot: str, registry: Registry, box: Sandbox) -> None:
    """Spring gets TERM and stops gracefully, but at once."""
    recipe = page.command(RECIPE)
    start = partial(Namespace, box, [PEERS["tini"], *recipe[recipe.index("--") :]])
    old, _ = set_up(box, build(boot, registry), registry, start)
    old.send("TERM")
    expect_equal(old.exit_code(), 143, "exit code")
    expect(box.find("Graceful shutdown complete"), "Spring did not stop gracefully")
    wait_for_the_caller_to_move(box)
    expect(report_calls(box), "no call failed, so this deploy does not show what the recipe is for")


def tests(part: str, registry: Registry, quick: str = "") -> list[Test]:
    """All are slow but the one named `quick`. Each is five JVMs or more, so the slow ones take turns."""
    found = []
    for boot in ("boot-3", "boot-4"):
        needs = (nodes.install, registry.install, partial(build, boot, registry))
        for name, deploy in ((f"{part}/{boot}/recipe", under_drainit), (f"{part}/{boot}/tini", under_tini)):
            slow = name != quick
            found.append(Test(name, partial(deploy, boot, registry), needs=needs, slow=slow, alone=slow))
    return found
