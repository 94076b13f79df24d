"""Debian's Docker engine, on a Host of its own and with no registry. It lives as long as its sandbox."""

import json
import subprocess

from .. import provide
from ..checks import BUILD_TIMEOUT, expect_equal
from ..containers import images
from ..containers.host import Host
from ..containers.stops import sharing
from ..namespace import Namespace
from ..paths import DRAINIT


def install():
    provide.debian("docker.io")


class Engine:
    """drainit is its `--init`. It starts with one image, `node`."""

    def __init__(self, box):
        self.box, host = box, Host(box)
        box.env["DOCKER_HOST"] = f"unix://{box.dir}/docker.sock"
        # The engine can read only tini's form of a version, which drainit prints under this name.
        init = box.link("docker-init", DRAINIT)
        settings = {"hosts": [box.env["DOCKER_HOST"]], "init-path": str(init), "deprecated-key-path": "/run/key"}
        host.start("dockerd", "--config-file", box.write("daemon.json", json.dumps(settings)))
        host.wait_until(lambda: host.succeeds(["docker", "version"]), "dockerd")
        importer = box.start(["docker", "import", "--change", images.PATH, "-", "node"], stdin=subprocess.PIPE)
        images.write_node_root(importer.stdin)
        expect_equal(importer.wait(BUILD_TIMEOUT), 0, "docker import")

    def docker(self, *arguments, **options):
        return self.box.run(["docker", *arguments], **options).strip()

    def build(self, tag, dockerfile):
        """Builds on `node`, with drainit on the PATH."""
        self.box.write("context/drainit", "").write_bytes(DRAINIT.read_bytes())
        self.box.write("context/Dockerfile", f"FROM node\nCOPY drainit /usr/local/bin/\n{dockerfile}\n")
        self.docker("build", "--quiet", "--tag", tag, "context", timeout=BUILD_TIMEOUT)
        return tag


class Container(Namespace):
    """`docker run`, attached, in the sandbox's folder. Its output is the container's, and so is its exit code."""

    LAUNCHER = []
    NAME = "app"

    def __init__(self, engine, image, options=(), argv=()):
        self.engine, box = engine, engine.box
        super().__init__(box, ["docker", "run", "--name", self.NAME, *sharing(box), *options, image, *argv])

    def inspect(self, field):
        return self.engine.docker("inspect", "--format", "{{" + field + "}}", self.NAME)

    def exec(self, *argv):
        return self.engine.docker("exec", self.NAME, *argv)

    def send(self, name):
        """Begins a `docker stop`, and returns once the engine has sent its signal."""
        expect_equal(name, "stop", "what to send")
        events = ["docker", "events", "--since", "1", "--filter", "event=kill"]
        kills = self.box.start(events, stdout=subprocess.PIPE).stdout
        self.box.start(["docker", "stop", "--time", "60", self.NAME], stdout=subprocess.DEVNULL)
        kills.readline()
