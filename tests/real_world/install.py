"""`cargo install` gives a drainit that works away from the checkout."""

import shutil
from functools import partial

from .cargo import cargo
from .checks import expect
from .launchers import matrix, trial
from .launchers.case import Case
from .launchers.cases import START
from .paths import ROOT
from .runner import Test


def install(box, *source):
    cargo(box, "install", "--quiet", "--locked", "--root", box.dir / "installed", *source)
    return box.dir / "installed/bin/drainit"


def check_works(box, drainit):
    box.isolate_network()
    expect(box.run([drainit, "--version"]).startswith("drainit "), "--version does not name drainit")
    trial.run(partial(matrix.start_under, drainit), Case("npm start", "npm start", scripts=START), 7, box)


def from_git(box):
    """This installs the last commit, not the working tree."""
    check_works(box, install(box, "--git", ROOT.as_uri(), "drainit"))


def from_the_packaged_crate(box):
    build = box.dir / "build"
    cargo(box, "package", "--quiet", "--allow-dirty", "--no-verify", "--target-dir", build, cwd=ROOT)
    [crate] = build.glob("package/drainit-*.crate")
    box.run(["tar", "--extract", "--file", crate, "--directory", build])
    drainit = install(box, "--path", build / crate.stem)
    shutil.rmtree(build)
    check_works(box, drainit)


TESTS = [
    Test("install/from-the-packaged-crate", from_the_packaged_crate, needs_registry=True),
    Test("install/from-git", from_git, needs_registry=True, slow=True),
]
