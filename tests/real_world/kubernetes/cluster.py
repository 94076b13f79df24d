"""A real Kubernetes of one node, with no registry and no way out. It lives as long as its sandbox."""

import json
import os
import resource
import secrets
import threading
from collections.abc import Callable
from pathlib import Path

from .. import provide
from ..containers.host import Host
from ..paths import CACHE
from ..sandbox import Sandbox, listening

# From 1.35 on, the kubelet refuses cgroup v1.
VERSION = "1.34.3"
PROGRAMS = CACHE / "kubernetes/bin"
NODE_ADDRESS, PODS, SERVICES = "10.244.0.1", "10.244.0.0/16", "10.96.0.0/16"
PAUSE_IMAGE = "localhost/pause:1"
PLUGINS = "/var/lib/kubelet/volume-plugins"


def install() -> None:
    provide.debian("containerd", "containernetworking-plugins", "iptables", "openssl")
    parts = (f"kubernetes-{part}={VERSION}" for part in ("server", "node", "client"))
    provide.conda("kubernetes", *parts, "etcd=3.4.16")


class Cluster:
    def __init__(self, box: Sandbox) -> None:
        self.box, self.host = box, Host(box)
        self.kubeconfig, self.socket = box.dir / "kubeconfig", box.dir / "containerd.sock"
        self.ctr = ["ctr", "--address", self.socket, "--namespace", "k8s.io"]
        self.make_network()
        self.start_runtime()
        self.start_control_plane()
        self.start_node()

    def configure(self, name: str, settings: dict) -> Path:
        return self.box.write(name, json.dumps(settings))

    def make_network(self) -> None:
        # With no fixed MAC, a bridge takes one from whichever pods are there, and ARP caches go stale.
        self.box.run(["ip", "link", "add", "pods", "address", "02:00:0a:f4:00:01", "up", "type", "bridge"])
        self.box.run(["ip", "address", "add", f"{NODE_ADDRESS}/16", "dev", "pods"])
        self.box.run(["ip", "route", "add", SERVICES, "dev", "pods"])
        addresses = {"type": "host-local", "subnet": PODS}
        bridge = {"type": "bridge", "bridge": "pods", "isDefaultGateway": True, "ipam": addresses}
        self.configure("cni/pods.conflist", {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})

    def start_runtime(self) -> None:
        settings = f"""
            version = 2
            grpc.address = "{self.socket}"
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{PAUSE_IMAGE}"
            disable_apparmor = true
            restrict_oom_score_adj = true
            cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{self.box.dir}/cni"}}
        """
        self.host.start("containerd", "--config", self.box.write("containerd.toml", settings))

    def start_control_plane(self) -> None:
        token, key = secrets.token_hex(), self.box.dir / "accounts.key"
        self.box.run(["openssl", "genrsa", "-out", key])
        server = {"server": f"https://{NODE_ADDRESS}:6443", "certificate-authority": "tls/apiserver.crt"}
        self.configure(self.kubeconfig.name, {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        })  # fmt: skip
        self.host.start(PROGRAMS / "etcd", "--data-dir=/var/lib/etcd")
        self.host.wait_until(lambda: listening(2379), "etcd")
        self.host.start(
            PROGRAMS / "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={NODE_ADDRESS}",
            f"--service-cluster-ip-range={SERVICES}",
            "--cert-dir=tls",
            f"--token-auth-file={self.box.write('tokens', f'{token},test,test,system:masters')}",
            "--service-account-issuer=test",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--kubelet-preferred-address-types=InternalIP",
        )
        self.host.wait_until(lambda: listening(6443) and self.succeeds("get", "--raw=/readyz"), "the API server")
        alone = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self.host.start(PROGRAMS / "kube-scheduler", *alone)
        self.host.start(
            PROGRAMS / "kube-controller-manager",
            *alone,
            "--root-ca-file=tls/apiserver.crt",
            f"--flex-volume-plugin-dir={PLUGINS}",
        )

    def start_node(self) -> None:
        # Asking for more than the caller has would take CAP_SYS_RESOURCE.
        oom_score = int(Path("/proc/self/oom_score_adj").read_text())
        settings = self.configure("kubelet.json", {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{self.socket}",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "oomScoreAdj": oom_score,
            "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
            "volumePluginDir": PLUGINS,
            "resolvConf": "",
            "failSwapOn": False,
            # However full the machine is, no pod is evicted and no image is removed.
            "evictionHard": {"memory.available": "0%"},
            "imageGCHighThresholdPercent": 100,
        })  # fmt: skip
        access = f"--kubeconfig={self.kubeconfig}"
        self.host.start(PROGRAMS / "kubelet", access, f"--config={settings}", f"--node-ip={NODE_ADDRESS}")
        self.host.wait_until(lambda: self.succeeds("wait", "--for=condition=Ready", "node/node"), "the node")
        # The size of the conntrack table belongs to the whole machine, and 0 leaves it alone.
        self.host.start(PROGRAMS / "kube-proxy", access, "--conntrack-max-per-core=0", f"--oom-score-adj={oom_score}")
        self.host.wait_until(lambda: self.succeeds("get", "serviceaccount/default"), "the default account")

    def command(self, *arguments: object) -> list:
        return [PROGRAMS / "kubectl", f"--kubeconfig={self.kubeconfig}", *arguments]

    def succeeds(self, *arguments: object) -> bool:
        return self.host.succeeds(self.command(*arguments))

    def kubectl(self, *arguments: object) -> str:
        return self.box.run(self.command(*arguments), timeout=None)

    def get(self, name: str) -> dict:
        return json.loads(self.kubectl("get", name, "--output=json"))

    def follow(self, argv: list, take: Callable[[str], None]) -> None:
        """Runs a command for as long as the cluster lives, and hands each of its lines to `take`."""
        reader, writer = os.pipe()
        self.box.start(argv, stdout=writer)
        os.close(writer)

        def read() -> None:
            with open(reader) as lines:
                for line in lines:
                    take(line)

        threading.Thread(target=read, daemon=True).start()
