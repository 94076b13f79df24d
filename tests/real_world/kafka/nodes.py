"""Real Kafka nodes in KRaft mode, and the client that writes to them."""

import re
import shutil
import subprocess
from pathlib import Path

from .. import maven
from ..checks import expect, wait_until
from ..namespace import Namespace
from ..paths import EXAMPLES
from ..sandbox import Sandbox

START = ["./start.sh", "server.properties"]
CONTROLLER = 100
LOOPBACK = "127.0.0.1"
ENVIRONMENT = maven.CHEAP_JVM | {"CLUSTER_ID": "ZHJhaW5pdC1rYWZrYS0wMQ"}


def install() -> Path:
    return maven.package("kafka", Path(__file__).parent / "java") / "libs"


def lay_out(folder: Path, node: int, roles: str, address: str, controller: str, replicas: int = 1) -> Path:
    """Fills `folder` with what a node's image would hold."""
    listeners = {"broker": f"PLAINTEXT://{address}:9092", "controller": f"CONTROLLER://{address}:9093"}
    settings = {
        "node.id": node,
        "process.roles": roles,
        "listeners": ",".join(listeners[role] for role in roles.split(",")),
        "controller.listener.names": "CONTROLLER",
        "controller.quorum.voters": f"{CONTROLLER}@{controller}:9093",
        "log.dirs": "data",
        "min.insync.replicas": replicas // 2 + 1,
        "offsets.topic.replication.factor": replicas,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        # The default is most of the small heap.
        "log.cleaner.dedupe.buffer.size": 2 << 20,
    }
    shutil.copytree(EXAMPLES / "kafka", folder, dirs_exist_ok=True)
    (folder / "libs").symlink_to(install())
    (folder / "server.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return folder


def start_controller(box: Sandbox, address: str, roles: str = "controller", replicas: int = 1) -> Namespace:
    box.env |= ENVIRONMENT
    return Namespace(box, START, cwd=lay_out(box.dir / "controller", CONTROLLER, roles, address, address, replicas))


def wait_for_start(box: Sandbox, node: int, times: int = 1) -> None:
    started = rf"nodeId={node}\] Kafka Server started"
    wait_until(lambda: len(box.find(started)) >= times, f"Kafka node {node} to start", maven.START_TIMEOUT)


class Writer:
    """See Writer.java."""

    def __init__(self, box: Sandbox, addresses: list[str], topic: str, interval_ms: int) -> None:
        self.box = box
        brokers = ",".join(f"{address}:9092" for address in addresses)
        command = ["java", "-cp", install() / "*", "Writer", brokers, topic, len(addresses), interval_ms]
        self.process = box.start(command, stdin=subprocess.PIPE, bufsize=0)

    def settle(self, occasion: str) -> None:
        self.process.stdin.write(f"{occasion}\n".encode())
        answer = f"^in sync: {re.escape(occasion)}$"
        wait_until(lambda: self.box.find(answer), f"the replicas to be in sync {occasion}", maven.START_TIMEOUT)

    def expect_nothing_lost(self) -> int:
        """Ends the writing, and returns how many messages there were."""
        self.process.stdin.close()
        [(sent, acknowledged, lost)] = self.box.wait_for(r"^sent (\d+), acknowledged (\d+), lost (\d+)")
        expect((acknowledged, lost) == (sent, "0"), f"of {sent} writes, {acknowledged} were taken and {lost} lost")
        return int(sent)
