"""Runs each behaviour on Debian's binary, and on drainit under each of that peer's names."""

import re
from functools import partial

from ..checks import expect_equal
from ..paths import DOCS, DRAINIT, PEERS
from ..runner import Test, slug
from .behaviours import BEHAVIOURS

NAMES = {
    "tini": ["tini", "tini-static", "docker-init"],
    "dumb-init": ["dumb-init"],
    "catatonit": ["catatonit", "podman-init"],
}


def check(behaviour, binary, name, wanted, box):
    box.copy_in()
    init = [box.link(name, binary)]
    for word in behaviour.settings.split():
        if re.match("[A-Z_]+=", word):
            box.env.update([word.split("=")])
        else:
            init.append(word)
    expect_equal(behaviour.observe(box, init), wanted, behaviour.name)


def check_migration_page(_):
    section = (DOCS / "install.md").read_text().partition("## What differs")[2].partition("\n## ")[0]
    listed = set(re.findall(r"^\| (.+?) \|", section, re.MULTILINE)[1:])
    tested = {behaviour.name for behaviour in BEHAVIOURS if behaviour.ours is not None}
    expect_equal(listed ^ tested, set(), "differences that are only listed or only tested")


def tests():
    for behaviour in BEHAVIOURS:
        ours = behaviour.theirs if behaviour.ours is None else behaviour.ours
        for peer in behaviour.peers:
            stem = f"drop-in/{peer}/{slug(behaviour.name)}"
            yield Test(f"{stem}/debian", partial(check, behaviour, PEERS[peer], peer, behaviour.theirs))
            for name in NAMES[peer]:
                yield Test(f"{stem}/as-{name}", partial(check, behaviour, DRAINIT, name, ours))
    yield Test("drop-in/migration-page", check_migration_page)


TESTS = list(tests())
