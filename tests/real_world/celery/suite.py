"""A real Celery worker and its pool, on Redis, stopped in the middle of a task."""

from pathlib import Path

from .. import provide
from ..checks import expect, expect_equal, happens, wait_until
from ..namespace import Namespace
from ..recipes import page
from ..recipes.suite import launch
from ..runner import tests_in
from ..sandbox import listening

RECIPE = "A queue worker"
RECIPES = (RECIPE,)
PACKAGES = ("celery[redis]==5.7.0", "kombu==5.7.0", "billiard==4.3.2", "redis==8.2.1")
EVENTS = r"^\w+ (?:began|finished)$"


def install():
    provide.debian("redis-server")
    return provide.pypi("celery", *PACKAGES) / "bin/celery"


def enqueue(box, name):
    box.run(["celery", "--app", "tasks", "call", "tasks.hold", "--args", f'["{name}"]'])


def queued(box):
    return int(box.run(["redis-cli", "llen", "celery"]))


def start_with_a_task(box):
    box.copy_in(Path(__file__).parent / "app")
    box.link("celery", install())
    box.start(["redis-server", "--bind", "127.0.0.1", "--save", "", "--loglevel", "warning"])
    wait_until(lambda: listening(6379), "Redis to listen")
    worker = launch(box, page.command(RECIPE), page.advised_timeout(RECIPE))
    enqueue(box, "first")
    worker.wait_for("^first began")
    return worker


def test_finishes_its_task_and_takes_no_new_one(box):
    worker = start_with_a_task(box)
    worker.send("TERM")
    worker.wait_for("Warm shutdown")
    enqueue(box, "second")  # The pool has a process free for it.
    # Longer than any of drainit's 5 s defaults.
    expect(not happens(worker.ended, 6), "PID 1 exited in the middle of the task")
    (box.dir / "first").touch()
    expect_equal(worker.exit_code(), 0, "exit code")
    expect_equal(box.find(EVENTS), ["first began", "first finished"], "what the worker did")
    expect_equal(box.find(r"(\w+) shutdown \(MainProcess"), ["Warm"], "the stops that Celery saw")
    expect_equal(queued(box), 1, "tasks left for another worker")


def test_a_task_that_overruns_goes_to_the_next_worker(box):
    worker = start_with_a_task(box)
    worker.send("TERM")
    expect_equal(worker.exit_code(), 0, "exit code")
    (box.dir / "first").touch()
    Namespace(box, page.command(RECIPE)).wait_for("^first finished")
    expect_equal(box.find(EVENTS), ["first began", "first began", "first finished"], "what the workers did")


TESTS = tests_in("celery", globals(), needs=(install,))
