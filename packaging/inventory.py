"""Lists what is linked into drainit, as a CycloneDX file and as a folder of licences.

Usage: inventory.py FOLDER TARGET=SUPPLIER...    (the supplier of musl: rustup or zig)
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from os import environ
from pathlib import Path

from cyclonedx.model import HashAlgorithm, HashType
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.model.license import LicenseExpression
from cyclonedx.output.json import JsonV1Dot5
from packageurl import PackageURL

NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)


@dataclass
class Part:
    name: str
    version: str
    licence: str
    notices: list[Path]
    ecosystem: str = "generic"
    sha256: str | None = None

    def component(self, kind: ComponentType = ComponentType.LIBRARY) -> Component:
        purl = PackageURL(type=self.ecosystem, name=self.name, version=self.version)
        return Component(
            type=kind,
            name=self.name,
            version=self.version,
            purl=purl,
            bom_ref=str(purl),
            licenses=[LicenseExpression(self.licence)],
            hashes=[HashType(alg=HashAlgorithm.SHA_256, content=self.sha256)] if self.sha256 else [],
        )


def output(*argv: str) -> str:
    return subprocess.check_output(argv, text=True).strip()


def crates(targets: list[str]) -> list[Part]:
    """drainit first. `cargo metadata` alone would count what only tests and build scripts use."""
    tree = ["cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none"]
    lines = output(*tree, *(f"--target={target}" for target in targets))
    linked = dict.fromkeys(re.findall(r"^(\S+) v(\S+)", lines, re.MULTILINE))

    platforms = (f"--filter-platform={target}" for target in targets)
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", *platforms))
    packages = {(each["name"], each["version"]): each for each in metadata["packages"]}
    lock = tomllib.loads(Path("Cargo.lock").read_text())
    checksums = {(each["name"], each["version"]): each.get("checksum") for each in lock["package"]}

    def part(crate: tuple[str, str]) -> Part:
        folder = Path(packages[crate]["manifest_path"]).parent
        notices = [path for path in folder.iterdir() if NOTICE.match(path.name)]
        # Older crates write "MIT/Apache-2.0", which is not SPDX.
        licence = packages[crate]["license"].replace("/", " OR ")
        return Part(*crate, licence, notices, "cargo", checksums[crate])

    return [part(crate) for crate in linked]


def standard_library() -> Part:
    docs = Path(output("rustc", "--print", "sysroot"), "share/doc/rust")
    texts = [docs / f"licenses/{name}.txt" for name in ("MIT", "Apache-2.0", "Unicode-3.0", "LLVM-exception")]
    version = output("rustc", "--version").split()[1]
    return Part("rust-std", version, "(MIT OR Apache-2.0) AND Unicode-3.0", [docs / "COPYRIGHT-library.html", *texts])


def musl(suppliers: dict[str, str]) -> list[Part]:
    """One part for each version. rustup's copy comes without the licence, so Zig's stands for both."""
    source = Path(str(files("ziglang")), "lib/libc/musl")

    def version(target: str) -> str:
        if suppliers[target] == "zig":
            return (source / "src/internal/version.h").read_text().split('"')[1]
        archive = Path(output("rustc", "--print", "target-libdir", "--target", target), "self-contained/libc.a")
        [found] = set(re.findall(rb"\0(1\.\d+\.\d+)\0", archive.read_bytes()))
        return found.decode()

    return [Part("musl", each, "MIT", [source / "COPYRIGHT"]) for each in set(map(version, suppliers))]


def bill_of_materials(drainit: Part, linked: list[Part]) -> str:
    bom = Bom(components=[part.component() for part in linked])
    bom.metadata.component = drainit.component(ComponentType.APPLICATION)
    bom.register_dependency(bom.metadata.component, bom.components)
    # By default these two differ on every run.
    bom.metadata.timestamp = datetime.fromtimestamp(int(environ["SOURCE_DATE_EPOCH"]), UTC)
    bom.serial_number = uuid.uuid5(uuid.NAMESPACE_URL, f"{bom.metadata.component.purl} {bom.metadata.timestamp}")
    return JsonV1Dot5(bom).output_as_string(indent=2)


def copy_notices(part: Part, licences: Path) -> None:
    if not part.notices:
        sys.exit(f"inventory: {part.name} {part.version} comes with no licence file")
    folder = licences / f"{part.name}-{part.version}"
    folder.mkdir(parents=True)
    for notice in part.notices:
        shutil.copyfile(notice, folder / notice.name)


def main() -> None:
    folder = Path(sys.argv[1])
    suppliers = dict(argument.split("=") for argument in sys.argv[2:])
    drainit, *linked = [*crates(list(suppliers)), standard_library(), *musl(suppliers)]
    (folder / "drainit.cdx.json").write_text(bill_of_materials(drainit, linked))
    for part in (drainit, *linked):
        copy_notices(part, folder / "licenses")


main()
