"""What a scanner or an auditor reads."""

import json
import re
import tarfile
import tomllib

from .. import provide
from ..checks import expect, expect_equal
from ..paths import ROOT
from .packages import MAN_PAGE

VALIDATE = """
import sys
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
sys.exit(JsonStrictValidator(SchemaVersion.V1_5).validate_str(open(sys.argv[1]).read()))
"""


def validator():
    return provide.pypi("cyclonedx", "cyclonedx-python-lib[json-validation]==11.14.0")


def components(release):
    bill = json.loads(release.file("drainit.cdx.json").read_text())
    return {each["name"]: each for each in (bill["metadata"]["component"], *bill["components"])}


def test_checksums(release, box):
    checked = re.findall(r"(.+): OK", box.run(["sha256sum", "--check", "--strict", "SHA256SUMS"], cwd=release.folder))
    expect_equal({*checked, "SHA256SUMS"}, {file.name for file in release.folder.iterdir()}, "the files checked")


def test_binaries(release, box):
    box.run([ROOT / "scripts/check-dist", *release.names], env={"DIST": str(release.folder)})


def test_bill_of_materials(release, box):
    box.run([validator() / "bin/python", "-c", VALIDATE, release.file("drainit.cdx.json")])
    listed = components(release)
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    expect_equal({"musl", "rust-std", *manifest["dependencies"]} - set(listed), set(), "linked, but not listed")
    expect("proptest" not in listed, "a crate that only the tests use is listed")
    expect_equal(f"drainit {listed['drainit']['version']}\n", release.says("--version"), "the version")


def test_licences(release, box):
    with tarfile.open(release.file("drainit.licenses.tar.gz")) as archive:
        archive.extractall(box.dir)
    for name, component in components(release).items():
        text = "".join(file.read_text() for file in (box.dir / f"licenses/{name}-{component['version']}").iterdir())
        expect(re.search("permission|redistribution", text, re.IGNORECASE), f"no licence's text for {name}")


def test_man_page(release, box):
    """The page that the package installs shows every option of --help, with no complaint from groff."""
    box.run(["dpkg", "--extract", next(release.folder.glob("*.deb")), box.dir / "root"])
    page = box.run(["zcat", box.dir / "root" / MAN_PAGE])
    shown = box.run(["groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", "-ww", box.write("drainit.1", page)])
    expect_equal(box.log(), "", "groff's complaints")

    def options(text):
        return set(re.findall(r"^ +(?:-\w, )*(--[\w-]+)", text, re.MULTILINE))

    expect("--grace" in options(shown), "the page lists no options")
    expect_equal(options(shown), options(release.says("--help")), "the options")
