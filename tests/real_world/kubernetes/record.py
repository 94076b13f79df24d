"""What happens to each pod, and when, as the API server, containerd and the kernel tell it."""

import json
import re
import time
from dataclasses import dataclass

from ..checks import wait_until
from .cluster import Cluster

# Version 0 is whatever the API server has cached. It cannot ask this old etcd whether that is the latest.
WATCH = "/api/v1/pods?watch=true&resourceVersion=0&timeoutSeconds=86400"


@dataclass(frozen=True)
class Stop:
    """The end of one pod. Times are in seconds from its deletion."""

    code: int
    seconds: float  # Until its first container exited.
    routed: float  # Until kube-proxy stopped sending it new connections.


class Record:
    def __init__(self, cluster: Cluster) -> None:
        self.pods: dict[str, dict] = {}
        self.deleted: dict[str, float] = {}  # By the pod's name.
        self.exits: dict[str, tuple[float, int]] = {}  # By the container's id.
        self.last_rule: dict[str, float] = {}  # By the pod's address: when a rule for it was last added or removed.
        cluster.follow(cluster.command("get", f"--raw={WATCH}"), self.take_pod)
        cluster.follow([*cluster.ctr, "events", 'topic=="/tasks/exit"'], self.take_exit)
        cluster.follow(["stdbuf", "--output=L", "xtables-monitor", "--event"], self.take_rule)

    def take_pod(self, line: str) -> None:
        pod = json.loads(line)["object"]
        name = pod["metadata"]["name"]
        if "deletionTimestamp" in pod["metadata"]:
            self.deleted.setdefault(name, time.monotonic())
        else:
            self.pods[name] = pod

    def take_exit(self, line: str) -> None:
        event = json.loads(line[line.index("{") :])
        self.exits[event["id"]] = time.monotonic(), event.get("exit_status", 0)

    def take_rule(self, line: str) -> None:
        if target := re.search(r"--to-destination ([\d.]+):", line):
            self.last_rule[target[1]] = time.monotonic()

    def living(self, app: str) -> list[dict]:
        """The pods with that `app` label which have not been deleted."""
        pods = dict(self.pods).items()
        return [pod for name, pod in pods if pod["metadata"]["labels"]["app"] == app and name not in self.deleted]

    def is_routed(self, pod: dict) -> bool:
        return pod["status"].get("podIP") in self.last_rule

    def stop_of(self, pod: dict) -> Stop:
        name, status = pod["metadata"]["name"], pod["status"]
        container = status["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        deleted = wait_until(lambda: self.deleted.get(name), f"{name} to be deleted")
        ended, code = wait_until(lambda: self.exits.get(container), f"{name} to end")
        if self.is_routed(pod):
            wait_until(lambda: self.last_rule[status["podIP"]] > deleted, f"kube-proxy to forget {name}")
        return Stop(code, round(ended - deleted, 2), round(self.last_rule.get(status["podIP"], deleted) - deleted, 2))
