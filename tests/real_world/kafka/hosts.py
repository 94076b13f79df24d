"""Hosts on a bridge in the test's own network, so that each container has its own ports."""

import contextlib
import ctypes
import os
from collections.abc import Iterator

from ..sandbox import CLONE_NEWNET, Sandbox

BRIDGE_ADDRESS = "192.0.2.254"
THIS_NETWORK = "/proc/thread-self/ns/net"


def join(network: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(network, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "cannot join a network namespace")


def configure(box: Sandbox, *commands: str) -> None:
    for command in commands:
        box.run(["ip", *command.split()])


def add_bridge(box: Sandbox) -> None:
    configure(box, "link add switch up type bridge", f"address add {BRIDGE_ADDRESS}/24 dev switch")


class Host:
    def __init__(self, box: Sandbox, number: int) -> None:
        self.address = f"192.0.2.{number}"
        self.outside = box.cleanup.enter_context(open(THIS_NETWORK)).fileno()
        box.isolate_network()
        self.inside = box.cleanup.enter_context(open(THIS_NETWORK)).fileno()
        outside = f"/proc/{os.getpid()}/fd/{self.outside}"
        configure(box, f"link add eth0 up type veth peer name host{number} netns {outside}")
        configure(box, f"address add {self.address}/24 dev eth0")
        join(self.outside)
        configure(box, f"link set host{number} up master switch")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Meanwhile this thread, and whatever it starts, is on the host."""
        join(self.inside)
        try:
            yield
        finally:
            join(self.outside)
