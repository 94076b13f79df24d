"""Runs each recipe as PID 1, and stops it with a request in flight. kubernetes/ rolls them on a cluster."""

import http.client
import re
import subprocess
from functools import partial
from importlib import import_module

from ..checks import PATIENCE, expect, expect_equal, happens, wait_until
from ..launchers import trial
from ..launchers.servers import POSTGRESQL
from ..namespace import Namespace
from ..paths import DRAINIT, SUITE
from ..runner import Test, slug, tests_in
from ..sandbox import listening
from ..upload import BODY, Upload
from . import page
from .runtimes import RUNTIMES

RECIPES = (*RUNTIMES, "PostgreSQL")


def launch(box, command, timeout):
    """Starts the command, once drainit agrees that its plan fits the platform's timeout."""
    box.link("drainit", DRAINIT)
    plan = box.run([command[0], "--explain", *command[1:]])
    needed = int(re.search(r"terminationGracePeriodSeconds\D*(\d+)", plan)[1])
    expect(needed <= timeout, f"the plan needs {needed} s, but the recipe allows {timeout} s")
    return Namespace(box, command)


def serve(box, title):
    runtime = RUNTIMES[title]
    runtime.prepare(box, box.dir)
    box.dir.chmod(0o777)
    box.env |= runtime.env
    if runtime.backend:
        Namespace(box, runtime.backend)
        wait_until(lambda: listening(8081), "the backend to listen")
    box.link("drainit", DRAINIT)
    container = Namespace(box, page.command(title))
    wait_until(lambda: listening(8080) or container.ended(), "the app to listen")
    return container


def is_sent_away(connection):
    """Makes a request, and tells whether the reply says `Connection: close`."""
    try:
        connection.request("POST", "/", BODY)
        response = connection.getresponse()
    except ConnectionError:
        expect(False, "a kept-alive connection was closed with no warning")
    expect_equal((response.status, response.read()), (200, BODY), "the reply")
    return response.will_close


def check_recipe(title, signal, box):
    runtime, container = RUNTIMES[title], serve(box, title)
    pooled = http.client.HTTPConnection("127.0.0.1", 8080, timeout=PATIENCE)
    box.cleanup.callback(pooled.close)
    expect_equal(not is_sent_away(pooled), runtime.keeps_alive, "keep-alive before the stop")
    request = Upload(box)

    container.send(signal)
    if runtime.keeps_alive:
        wait_until(lambda: is_sent_away(pooled), "a reply with Connection: close")
    wait_until(lambda: box.find(runtime.closed) if runtime.closed else not listening(8080), "the app to close")
    expect(not happens(container.ended, 0.5), "PID 1 exited with the request in flight")
    request.finish()
    expect_equal(container.exit_code(), runtime.code, "exit code")
    expect_equal(box.find("^drainit.*"), [], "drainit's complaints")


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


def recipe_test(title, signal="TERM", suffix=""):
    name = f"recipes/{slug(title.lower())}{suffix}"
    return Test(name, partial(check_recipe, title, signal), needs=RUNTIMES[title].needs)


TESTS = [*map(recipe_test, RUNTIMES), recipe_test("nginx", "QUIT", "-with-stopsignal-quit")]
TESTS += tests_in("recipes", globals())
