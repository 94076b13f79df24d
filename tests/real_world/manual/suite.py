"""The Dockerfile fragments of the README and the manual, built as they are written."""

import platform
import re

from ..checks import expect, wait_until
from ..containers import builds, images, podman
from ..paths import DOCS, DRAINIT, EXAMPLES, ROOT
from ..runner import tests_in
from ..sandbox import listening


def fragments(page):
    return re.findall(r"^```dockerfile\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prepare(box):
    """A Node project, with the binary beside it as a download leaves it: not executable."""
    box.copy_in(EXAMPLES / "node")
    (box.dir / f"drainit-{platform.machine()}").write_bytes(DRAINIT.read_bytes())


def build(box, fragment):
    return podman.build_from_text(box, f"FROM {images.node(box)}\nCOPY package.json server.js /\n{fragment}")


def test_the_readme_stops_npm_start(box):
    prepare(box)
    [fragment] = fragments(ROOT / "README.md")
    container = podman.Container(box, build(box, fragment))
    wait_until(lambda: listening(8080) or container.ended(), "the app to listen")
    builds.stop_with_a_request_in_flight(box, container)


def test_every_fragment_builds(box):
    prepare(box)
    found = [fragment for page in sorted(DOCS.glob("*.md")) for fragment in fragments(page)]
    expect(found, "the manual has no Dockerfile fragment")
    # In one build, since each takes seconds. A line that is not valid fails it wherever it stands.
    build(box, "".join(found))


TESTS = tests_in("manual", globals())
