"""The files of scripts/release. Every change tests this machine's; `all-architectures` tests the whole release."""

import shutil
from dataclasses import replace
from functools import partial

from .. import provide
from ..cargo import callers_environment
from ..checks import BUILD_TIMEOUT, expect_equal
from ..paths import ROOT
from ..runner import Test, tests_in
from . import audit, packages
from .build import OF_THIS_MACHINE, WHOLE


def readers():
    provide.debian("binutils", "groff-base", "qemu-user-static")
    audit.validator()


def actionlint():
    provide.debian("shellcheck")
    return provide.conda("actionlint", "actionlint=1.7.12") / "bin/actionlint"


def workflow_passes_actionlint(box):
    box.run([actionlint(), ROOT / ".github/workflows/release.yml"])


def another_folder_gives_the_same_bytes(box):
    checkout = box.dir / "another/checkout"
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=shutil.ignore_patterns("target", "mutants.out*"))
    options = {"env": callers_environment(), "timeout": 4 * BUILD_TIMEOUT, "umask": 0o077}
    box.run([checkout / "scripts/release"], **options)
    first, second = (set((each / "SHA256SUMS").read_text().splitlines()) for each in (WHOLE.folder, checkout / "dist"))
    expect_equal(sorted(first ^ second), [], "files that differ")


def tests_of(release, part, **options):
    tests = tests_in(part, vars(packages) | vars(audit), needs=(readers, release.build), **options)
    return [replace(test, body=partial(test.body, release)) for test in tests]


TESTS = [
    *tests_of(OF_THIS_MACHINE, "release"),
    Test("release/workflow", workflow_passes_actionlint, needs=(actionlint,)),
    *tests_of(WHOLE, "all-architectures", slow=True),
    Test("all-architectures/reproducible", another_folder_gives_the_same_bytes,
         needs_registry=True, needs=(WHOLE.build,), slow=True),
]
