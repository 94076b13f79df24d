"""Runs each recipe as PID 1, and stops it with a request in flight."""

import re
import subprocess
import time
from functools import partial
from importlib import import_module

import yaml

from ..checks import BUILD_TIMEOUT, PATIENCE, expect, expect_equal, happens, wait_until
from ..launchers import trial
from ..launchers.servers import POSTGRESQL
from ..namespace import Namespace
from ..paths import DRAINIT, EXAMPLES, SUITE
from ..runner import Test, slug, tests_in
from ..sandbox import listening
from ..upload import Upload, status
from . import page
from .runtimes import NODE, RUNTIMES

RECIPES = (*RUNTIMES, "PostgreSQL")


def launch(box, command, timeout):
    """Starts the command, once drainit agrees that its plan fits the platform's timeout."""
    box.link("drainit", DRAINIT)
    plan = box.run([command[0], "--explain", *command[1:]])
    needed = int(re.search(r"terminationGracePeriodSeconds\D*(\d+)", plan)[1])
    expect(needed <= timeout, f"the plan needs {needed} s, but the recipe allows {timeout} s")
    return Namespace(box, command)


def serve(box, runtime, command, timeout):
    for folder in runtime.folders:
        box.copy_in(folder)
    box.env |= runtime.env
    if runtime.build:
        box.run(["sh", "-c", runtime.build], timeout=BUILD_TIMEOUT)
    if runtime.backend:
        Namespace(box, runtime.backend)
        wait_until(lambda: listening(8081), "the backend to listen")
    container = launch(box, command, timeout)
    wait_until(lambda: listening(8080) or container.ended(), "the app to listen")
    Upload(box).finish()  # The first request is slow enough, on some runtimes, to pass for quiet.
    return container


def stop(box, runtime, container, drains, while_stopping=lambda: None, signal="TERM"):
    request = Upload(box)
    container.send(signal)
    late_traffic_ends = time.monotonic() + 1.5
    while drains and time.monotonic() < late_traffic_ends:
        Upload(box).finish()
        time.sleep(0.05)
    wait_until(lambda: box.find(runtime.told) if runtime.told else not listening(8080), "the app to be told", 120)
    expect(not happens(container.ended, 0.5), "PID 1 exited with the request in flight")
    while_stopping()
    request.finish()
    expect_equal(container.exit_code(), 0, "exit code")
    expect_equal(box.find("^drainit.*"), [], "drainit's complaints")


def check_recipe(title, box, signal="TERM"):
    command, runtime = page.command(title), RUNTIMES[title]
    container = serve(box, runtime, command, page.advised_timeout(title))
    stop(box, runtime, container, drains="--drain" in command, signal=signal)


def test_nginx_with_stopsignal_quit(box):
    check_recipe("nginx", box, "QUIT")


def test_kubernetes_manifest(box):
    deployment, _ = yaml.safe_load_all((EXAMPLES / "kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]["spec"]
    [spec] = pod["containers"]

    def probes():
        targets = (spec[probe]["httpGet"] for probe in ("readinessProbe", "livenessProbe"))
        return [status(target["port"], target["path"]) for target in targets]

    container = serve(box, NODE, spec["command"] + spec["args"], pod["terminationGracePeriodSeconds"])
    expect_equal(probes(), [200, 200], "probes while serving")
    stop(box, NODE, container, True, lambda: expect_equal(probes(), [503, 200], "probes during the stop"))


def test_postgresql(box):
    trial.prepare(box, POSTGRESQL, 0)
    box.run(["sh", "-c", """echo "unix_socket_directories = ''" >>data/postgresql.conf"""])
    container = launch(box, page.command("PostgreSQL"), page.advised_timeout("PostgreSQL"))
    query = trial.put_to_work(box, container, POSTGRESQL)
    idle = box.start(["psql", "-h", "127.0.0.1", "-U", "postgres", "-qAt"], stdin=subprocess.PIPE, bufsize=0)
    idle.stdin.write(b"SELECT 'idle session';\n")
    box.wait_for("^idle session")

    trial.stop(box, container, POSTGRESQL)
    expect_equal(query.communicate(timeout=PATIENCE)[0], "done\n", "the query's result")
    expect_equal(container.exit_code(), 0, "exit code")
    expect_equal(box.find(POSTGRESQL.told), ["smart", "fast"], "shutdown requests")
    expect(box.find(POSTGRESQL.cleaned), "no clean shutdown")


def test_every_recipe_is_run(_):
    """A suite names the recipes that it runs in RECIPES."""
    suites = [import_module(f"real_world.{path.parent.name}.suite") for path in SUITE.glob("*/suite.py")]
    run = {title for suite in suites for title in getattr(suite, "RECIPES", ())}
    expect_equal(sorted(set(page.sections()) - run), [], "recipes that no suite runs")


TESTS = [Test(f"recipes/{slug(title.lower())}", partial(check_recipe, title)) for title in RUNTIMES]
TESTS += tests_in("recipes", globals())
