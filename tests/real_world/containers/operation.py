"""What else people do with a running container: exec, a terminal, deadlines."""

import fcntl
import struct
import termios
import time
from dataclasses import replace

from ..checks import expect, expect_equal, happens, wait_until
from ..launchers import trial
from ..launchers.cases import APP, HELPER
from ..namespace import children, descendants, state
from ..runner import tests_in
from ..upload import status
from .stops import LOCKED_DOWN, NPM, READ_ONLY, start

CODE = 7


def at_work(box, command, options=()):
    """A container whose app holds a request, and that request's client."""
    trial.prepare(box, NPM, CODE)
    container = start(options, "", box, command.split())
    return container, trial.put_to_work(box, container, NPM)


def stop_cleanly(box, container, client, **details):
    case = replace(NPM, **details)
    trial.stop(box, container, case)
    trial.judge(box, container, case, client, CODE)


def test_kill_at_the_grace_comes_before_podmans_own(box):
    container, _ = at_work(box, "drainit --grace 2s -- npm start")
    began = time.monotonic()
    container.send("stop")
    expect_equal(container.exit_code(within=30), 137, "exit code")
    expect(time.monotonic() - began >= 2, "killed before the grace was over")
    expect(box.find("KILL"), "the kill was not logged")


def test_exec_process_is_stopped_after_the_app(box):
    container, client = at_work(box, NPM.command)
    container.exec(HELPER.split())
    box.wait_for("^helper ready")
    stop_cleanly(box, container, client, then=("^app cleaned up", "^helper signal TERM", "^helper cleaned up"))


def test_exec_shell_does_not_hold_the_container(box):
    container, client = at_work(box, NPM.command)
    _, device = box.open_terminal()
    # An interactive bash ignores TERM.
    container.exec(["bash", "--norc"], ["-it", "--env", "PROMPT_COMMAND=echo prompt"], stdin=device, stdout=device)
    box.wait_for("prompt$")
    stop_cleanly(box, container, client, prompt=4.5)


def test_it_gives_bash_job_control(box):
    trial.prepare(box, NPM, CODE)
    container = start(["--env", "PROMPT_COMMAND=echo prompt"], "", box, ["drainit", "--", "bash", "--norc"], True)
    box.wait_for("prompt$")
    container.type(f"{APP}\n")
    box.wait_for("^app ready")
    [app] = descendants(children(container.pid)[0])

    container.type("\x1a")
    box.wait_for("Stopped")
    fcntl.ioctl(container.keyboard, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    container.type('until [ "$(stty size)" = "31 97" ]; do sleep 0.1; done; fg\n')
    wait_until(lambda: state(app) != "T", "the new size to arrive, and fg to resume the app")

    container.type("\x03")
    wait_until(lambda: state(app) is None, "the app to exit")
    container.type("exit\n")
    expect_equal(container.exit_code(), CODE, "exit code")
    expect_equal(box.find(NPM.told), ["INT"], "signals")


def test_quiet_drain_needs_no_privileges(box):
    command = "drainit --grace 600s --drain 300s --drain-quiet 300ms --health 127.0.0.1:9000 -- npm start"
    container, client = at_work(box, command, LOCKED_DOWN + READ_ONLY)
    expect_equal(status(9000, "/ready"), 200, "/ready before the stop")
    container.send("stop")
    wait_until(lambda: status(9000, "/ready") == 503, "/ready to turn 503")
    expect(not happens(lambda: box.find(NPM.told), 1.5), "the drain ended while a reply was owed")
    box.write("release", "")
    box.wait_for(NPM.told)
    trial.judge(box, container, NPM, client, CODE)


def test_nested_drainits_run_a_hook_once(box):
    hook = "DRAINIT_PRE_STOP=sh -c 'echo hook ran'"
    container, client = at_work(box, f"drainit -- {NPM.command}", ["--env", hook])
    stop_cleanly(box, container, client)
    expect_equal(box.find("^hook ran"), ["hook ran"], "hooks")


TESTS = tests_in("containers", globals())
