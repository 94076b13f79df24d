"""Real Kafka brokers behind a start script: rolled, restarted in place, stopped slowly, and cut short."""

import os
import signal

from ..checks import expect, expect_equal, happens, wait_until
from ..namespace import Namespace, descendants
from ..paths import DRAINIT, PEERS
from ..recipes import page
from ..recipes.suite import launch
from ..runner import tests_in
from ..upload import status
from . import hosts, nodes
from .nodes import LOOPBACK

RECIPES = RECIPE, IN_PLACE = "Kafka", "Kafka, restarted in place"
BROKERS = (1, 2, 3)

STOPPING = r"Beginning controlled shutdown"
HANDED_OVER = r"id=(\d+)\] The controller has asked us to exit controlled shutdown"
CLEAN_START = r"Skipping recovery of [1-9]\d* logs"
RECOVERY = r"Recovering [1-9]\d* logs"


def probes():
    return status(8081, "/ready"), status(8081, "/live")


def expect_live():
    expect_equal(probes(), (503, 200), "/ready and /live")


class Broker:
    def __init__(self, box, number, command):
        self.box, self.number, self.command = box, number, command
        self.host = hosts.Host(box, number)
        self.folder = box.dir / f"broker-{number}"
        nodes.lay_out(self.folder, number, "broker", self.host.address, hosts.BRIDGE_ADDRESS, len(BROKERS))
        self.start()

    def start(self):
        with self.host.entered():
            self.container = Namespace(self.box, self.command, cwd=self.folder)

    def replace(self, code):
        self.container.send("TERM")
        expect_equal(self.container.exit_code(), code, f"broker {self.number}'s exit code")
        self.start()

    def restart_in_place(self):
        stop_file = self.folder / self.command[self.command.index("--stop-file") + 1]
        with self.host.entered():
            expect_equal(probes(), (200, 200), "/ready and /live while serving")
            stop_file.touch()
            wait_until(lambda: probes() != (200, 200), "the stop to begin")
            wait_until(lambda: expect_live() or not descendants(self.container.pid), "the broker to exit")
            # Longer than an app may go without listening at any other time.
            restarted = happens(lambda: expect_live() or descendants(self.container.pid), 3)
            expect(not restarted, "the broker started again while the stop file was there")
            stop_file.unlink()
            wait_until(lambda: descendants(self.container.pid), "the broker to start again")
            expect_equal(status(8081, "/live"), 200, "/live while starting")


def roll(box, command, restart):
    """Has `restart` act on one broker at a time, under writes. Returns the brokers."""
    box.link("drainit", DRAINIT)
    hosts.add_bridge(box)
    nodes.start_controller(box, hosts.BRIDGE_ADDRESS, replicas=len(BROKERS))
    nodes.wait_for_start(box, nodes.CONTROLLER)
    brokers = [Broker(box, number, command) for number in BROKERS]
    for number in BROKERS:
        nodes.wait_for_start(box, number)
    writer = nodes.Writer(box, [broker.host.address for broker in brokers], "numbers", interval_ms=10)
    writer.settle("at first")
    for broker in brokers:
        restart(broker)
        nodes.wait_for_start(box, broker.number, times=2)
        writer.settle(f"after broker {broker.number}")
    writer.expect_nothing_lost()
    return brokers


def expect_stops(box, clean, unclean):
    expect_equal(box.find(HANDED_OVER), [str(number) for number in clean], "brokers that handed over their partitions")
    starts = len(box.find(CLEAN_START)), len(box.find(RECOVERY))
    expect_equal(starts, (len(clean), len(unclean)), "starts without and with a log recovery")


def test_roll(box):
    roll(box, page.command(RECIPE), lambda broker: broker.replace(code=0))
    expect_stops(box, clean=BROKERS, unclean=())
    expect_equal(box.find("^drainit.*"), [], "drainit's complaints")


def test_roll_under_tini(box):
    """TERM ends the script, and with it the container. Replication saves the messages."""
    roll(box, [PEERS["tini"], "--", *nodes.START], lambda broker: broker.replace(code=143))
    expect_stops(box, clean=(), unclean=BROKERS)


def test_roll_in_place(box):
    for broker in roll(box, page.command(IN_PLACE), Broker.restart_in_place):
        with broker.host.entered():
            expect_equal(probes(), (200, 200), f"broker {broker.number}'s /ready and /live")
    expect_stops(box, clean=BROKERS, unclean=())


def stop_with_the_controller_paused(box, command, meanwhile):
    """A broker waits for its controller's leave to go, so this stop is as slow as the test likes."""
    controller = nodes.start_controller(box, LOOPBACK)
    nodes.lay_out(box.dir, 1, "broker", LOOPBACK, LOOPBACK)
    nodes.wait_for_start(box, nodes.CONTROLLER)
    container = launch(box, command, page.advised_timeout(RECIPE))
    nodes.wait_for_start(box, 1)
    writer = nodes.Writer(box, [LOOPBACK], "numbers", interval_ms=100)
    writer.settle("at first")

    [jvm] = descendants(controller.pid)
    os.kill(jvm, signal.SIGSTOP)
    container.send("TERM")
    container.wait_for(STOPPING)
    meanwhile(container)
    os.kill(jvm, signal.SIGCONT)
    code = container.exit_code()

    Namespace(box, command)
    nodes.wait_for_start(box, 1, times=2)
    writer.settle("after the stop")
    writer.expect_nothing_lost()
    return code


def test_slow_stop(box):
    def stays_live(container):
        # Longer than any of drainit's 5 s defaults.
        expect(not happens(lambda: expect_live() or container.ended(), 7), "PID 1 did not wait for the broker")

    expect_equal(stop_with_the_controller_paused(box, page.command(RECIPE), stays_live), 0, "exit code")
    expect_stops(box, clean=[1], unclean=())


def test_grace_too_short(box):
    command = page.command(RECIPE)
    command[command.index("--grace") + 1] = "5s"
    expect_equal(stop_with_the_controller_paused(box, command, Namespace.exit_code), 137, "exit code")
    expect(box.find(r"^drainit(?=.*KILL)(?=.*grace).*java"), "no line names the SIGKILL, its cause and the process")
    expect_stops(box, clean=(), unclean=[1])


TESTS = tests_in("kafka", globals(), needs=(nodes.install,), slow=True, alone=True)
