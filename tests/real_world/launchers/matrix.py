"""The launcher matrix as tests."""

from dataclasses import replace
from functools import partial

from ..namespace import Namespace
from ..paths import DRAINIT
from ..runner import Test, slug
from . import cases, servers, trial

GROUPS = {
    "No launcher": cases.DIRECT,
    "Node launchers": cases.NODE_LAUNCHERS,
    "Other launchers": cases.OTHER_LAUNCHERS,
    "Shells": cases.SHELLS,
    "Leftovers, order and npm's own work": cases.LEFTOVERS_AND_ORDER,
    "Wrappers on no list": cases.UNLISTED_WRAPPERS,
    "Servers with workers": servers.MASTERS,
    "Servers with their own stop signal": servers.OWN_SIGNAL,
    "Servers with a connection that never ends": servers.IDLE_CONNECTION,
    "Workers and pools": cases.WORKERS,
    "Other signals": cases.OTHER_SIGNALS,
}
ALSO_DRAINED = {
    "node", "npm start", "pnpm", "dash: shell form", "bash: trap that forwards and waits",
    "bash: trap behind a foreground server", "gunicorn behind a script", "nginx", "Celery behind a script",
}
GROUPS["With the default drain"] = servers.DROP_REQUESTS + [
    replace(case, name=f"{case.name}, drained", drains=True, codes=case.codes[-1:])
    for group in GROUPS.values()
    for case in group
    if case.name in ALSO_DRAINED
]
CASES = [case for group in GROUPS.values() for case in group]


def name_of(part, case, code):
    return f"{part}/{slug(case.name.lower().replace(':', ''))}/exit-{code}"


def start_under(init, box, command, terminal):
    return Namespace(box, [init, "--", *command], terminal)


def run(init, case, code, box):
    if not case.drains:
        box.env["DRAINIT_DRAIN"] = "0"
    trial.run(partial(start_under, init), case, code, box)


def tests_under(part, init):
    return [Test(name_of(part, case, code), partial(run, init, case, code)) for case in CASES for code in case.codes]


TESTS = tests_under("launchers", DRAINIT)
