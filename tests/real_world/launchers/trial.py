"""Stops one case under one init, with work in flight, and applies the pass rule.

A complaint's words up to the first colon are its cell in the comparison table.
"""

import json
import re
import shlex
import subprocess
import time
from collections import Counter

from ..checks import expect, expect_equal, happens
from ..namespace import descendants, state

# Stands for the platform's timeout: twice Docker's, to allow for a busy machine.
TIMEOUT = 20


def prepare(box, case, code):
    box.copy_in()
    box.env |= case.env | {"CODE": str(code)}
    box.write("entry.sh", case.entry)
    box.write("package.json", json.dumps({"name": "app", "version": "1.0.0", "scripts": case.scripts}))
    if case.setup:
        box.run(["sh", "-c", case.setup])
    if case.backend:
        box.start(["node", "server.js", "--name", "backend", "--port", "8081"])
        box.wait_for("^backend ready")


def send_hup(box, container):
    before = descendants(container.pid)
    container.send("HUP")
    happens(lambda: box.find("^app signal HUP") or container.ended(), TIMEOUT)
    expect(box.find("^app signal HUP"), "HUP did not reach the app")
    time.sleep(0.3)  # Time for a launcher that was hit too to die of it.
    expect(all(state(pid) not in (None, "Z") for pid in before), "HUP ended a launcher")


def stop(box, container, case):
    """Stops the container, and lets the work end `case.hold` seconds after the app was told."""
    if case.hup:
        send_hup(box, container)
    if case.stop == "Ctrl-C":
        container.type("\x03")
    else:
        container.send(case.stop)
    if not case.told_late:
        happens(lambda: len(box.find(case.told)) >= len(case.signals) or container.ended(), TIMEOUT)
    happens(container.ended, case.hold)
    box.write("release", "")


def judge(box, container, case, client, code):
    if client:
        happens(lambda: client.poll() is not None, TIMEOUT)
        expect(client.returncode == 0 and "done" in client.stdout.read(), "request lost")
    if case.signals:
        expect(happens(lambda: box.find(case.told), TIMEOUT if case.told_late else 0), "app never told")
    happens(lambda: box.find(case.cleaned) or container.ended(), TIMEOUT)
    ended = happens(container.ended, case.prompt or TIMEOUT)
    expect(not box.find("^next command started"), "next command ran")
    expect(ended, "slow to exit")

    expect_equal(tuple(box.find(case.told)), case.signals, "wrong signals")
    others = Counter(box.find("^(helper|sidecar) signal"))
    expect(max(others.values(), default=0) <= 1, f"wrong signals: a second one for {others}")
    expect(not (case.never and box.find(case.never)), "helper signalled")
    for line in (case.cleaned, *case.also):
        expect(box.find(line), f"clean-up cut short: no /{line}/")
    in_order = re.search("(?s:.*)".join(case.then), box.log(), re.MULTILINE)
    expect(in_order, f"step missing or out of order: {case.then}")
    expect_equal(container.exit_code(), case.reported or code, "wrong exit code")


def put_to_work(box, container, case):
    """Returns the client, once its request is in flight."""
    began = time.monotonic()
    for line in case.ready:
        container.wait_for(line)
    if case.matures:
        time.sleep(2 * (time.monotonic() - began))
    client = case.client and box.start(["sh", "-c", f"exec env {case.client}"], stdout=subprocess.PIPE, text=True)
    if case.in_flight:
        container.wait_for(case.in_flight)
    return client


def run(start, case, code, box):
    """`start(box, command, terminal)` puts the command under an init, and returns the container."""
    prepare(box, case, code)
    container = start(box, shlex.split(case.command), case.stop == "Ctrl-C")
    client = put_to_work(box, container, case)
    stop(box, container, case)
    judge(box, container, case, client, code)
