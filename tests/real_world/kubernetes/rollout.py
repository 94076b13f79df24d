"""Deployments, and rolling updates of them under load."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..checks import PATIENCE, expect, wait_until
from ..sandbox import Sandbox
from .cluster import Cluster
from .images import BORROWED, Images
from .record import Record, Stop

HERE = Path(__file__).parent
# Echo servers that take 250 to 350 ms over a request.
SLOW_APPS = HERE / "apps"
NEW, KEPT_ALIVE = "new", "kept-alive"
LEAST_DRAIN, LONGEST_DRAIN = 1.5, 2  # Seconds, of the default drain.


@dataclass(frozen=True)
class Update:
    requests: int
    reused: int  # Requests that went over an old connection.
    failures: dict[str, int]  # By the error or the wrong reply.
    slowest: float  # The longest that a successful request took, in seconds.
    stops: list[Stop]

    @property
    def overloaded(self) -> bool:
        """Whether kube-proxy, or it and the app together, fell further behind than the drain promises to cover."""
        routed = max(stop.routed for stop in self.stops)
        return routed > LEAST_DRAIN or routed + self.slowest > LONGEST_DRAIN


def container(name: str, image: str, command: list[str], **settings: object) -> dict:
    mounts = [{"name": f"host-{n}", "mountPath": path, "readOnly": True} for n, path in enumerate(BORROWED)]
    resources = {"requests": {"cpu": "50m"}}  # With none, a pod has next to no weight on a busy node.
    return {"name": name, "image": image, "command": command, "volumeMounts": mounts, "resources": resources} | settings


class Deployments:
    """A new cluster, and what it takes to roll Deployments on it. Each has a Service and an `app` label of its name."""

    def __init__(self, box: Sandbox) -> None:
        self.box, self.cluster = box, Cluster(box)
        self.images, self.record = Images(self.cluster), Record(self.cluster)

    def create(self, name: str, image: str, command: list[str], sidecars: tuple = (), **settings: object) -> None:
        """Three replicas of an image from `add_borrowing`, with Kubernetes' default strategy and grace period."""
        probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
        pod = {
            "initContainers": sidecars,
            "containers": [container("app", image, command, readinessProbe=probe, **settings)],
            "volumes": [{"name": f"host-{n}", "hostPath": {"path": path}} for n, path in enumerate(BORROWED)],
        }
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod}
        specs = {
            ("apps/v1", "Deployment"): {"replicas": 3, "selector": {"matchLabels": labels}, "template": template},
            ("v1", "Service"): {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]},
        }
        objects = (
            json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
            for (version, kind), spec in specs.items()
        )
        self.apply(self.box.write(f"{name}.json", "\n".join(objects)))

    def apply(self, manifest: Path) -> None:
        self.cluster.kubectl("apply", "--filename", manifest)

    def delete(self, name: str) -> None:
        self.cluster.kubectl("delete", f"deployment/{name}", f"service/{name}")

    def settle(self, name: str) -> list[dict]:
        """Waits until the Deployment's pods are all new, ready and routed to, and returns them."""
        if not self.cluster.succeeds("rollout", "status", f"deployment/{name}", f"--timeout={3 * PATIENCE}s"):
            for report in (["describe", "pods"], ["logs", "--all-containers"]):
                self.box.start(self.cluster.command(*report, f"--selector=app={name}")).wait()
            expect(False, f"the pods of {name} did not become ready")
        # A connection from before a Service's rules would leave a conntrack entry that fails later ones.
        wait_until(lambda: all(map(self.record.is_routed, self.record.living(name))), f"kube-proxy to learn of {name}")
        return self.record.living(name)

    def roll(self, name: str, client: str, pause_ms: int = 0) -> Update:
        """One rolling update, under load from before its first pod starts until its last has ended."""
        old_pods = self.settle(name)
        expect(old_pods, f"no pod of {name} was seen")
        address = self.cluster.get(f"service/{name}")["spec"]["clusterIP"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        load = self.box.start(["node", HERE / "load.js", address, client, pause_ms], **pipes)
        expect(load.stdout.readline(), "the load did not start")
        self.cluster.kubectl("rollout", "restart", f"deployment/{name}")
        self.settle(name)
        stops = [self.record.stop_of(pod) for pod in old_pods]
        return Update(**json.loads(load.communicate(timeout=PATIENCE)[0]), stops=stops)
