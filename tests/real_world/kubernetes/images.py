"""Images for the cluster, made from this machine's files."""

import hashlib
import json
import platform
import tarfile
from pathlib import Path

from ..containers import images
from ..paths import CACHE, PEERS, SEARCH_PATH
from .cluster import PAUSE_IMAGE, Cluster

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
# A pod borrows its runtimes from these, which spares each image hundreds of megabytes.
BORROWED = ("/usr", "/etc/alternatives", "/etc/java-17-openjdk", str(CACHE))


class Images:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.folder = cluster, cluster.box.dir / "images"
        self.folder.mkdir()
        self.skeleton = self.folder / "skeleton.tar"
        images.write_root(self.skeleton.open("wb"), {})
        self.add(PAUSE_IMAGE, {"/pause": PEERS["catatonit"]}, Entrypoint=["/pause", "-P"])

    def node_base(self) -> Path:
        layer = self.folder / "node.tar"
        images.write_node_root(layer.open("wb"))
        return layer

    def add(self, tag: str, files: dict[str, Path], base: Path | None = None, **config: object) -> None:
        """Imports an image that has `files` on top of the layer `base`, or else of nothing."""
        folder = self.folder / tag.replace("/", "-")
        folder.mkdir()
        with tarfile.open(folder / "top.tar", "w", dereference=True) as top:
            for name, source in files.items():
                top.add(source, name)
        layers = [layer for layer in (base, folder / "top.tar") if layer]
        description = {
            "os": "linux",
            "architecture": ARCHITECTURE,
            "config": {"Env": [f"PATH={images.SEARCH_PATH}"], "WorkingDir": "/app"} | config,
            "rootfs": {"type": "layers", "diff_ids": [digest(layer) for layer in layers]},
        }
        manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": [layer.name for layer in layers]}]
        (folder / "config.json").write_text(json.dumps(description))
        (folder / "manifest.json").write_text(json.dumps(manifest))
        with tarfile.open(folder / "image.tar", "w") as archive:
            for part in (*layers, folder / "config.json", folder / "manifest.json"):
                archive.add(part, part.name)
        self.cluster.box.run([*self.cluster.ctr, "images", "import", folder / "image.tar"])

    def add_borrowing(self, tag: str, app: Path, drainit: Path, env: dict[str, str] | None = None) -> None:
        """An image with the app and drainit alone, for a pod that mounts BORROWED."""
        variables = {"PATH": SEARCH_PATH, "HOME": "/tmp", "npm_config_update_notifier": "false"} | (env or {})
        variables["PATH"] += ":/init"
        files = {"/app": app, "/init/drainit": drainit}
        self.add(tag, files, self.skeleton, Env=[f"{name}={value}" for name, value in variables.items()])


def digest(layer: Path) -> str:
    with layer.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
