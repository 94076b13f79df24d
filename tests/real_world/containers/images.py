"""Base images made from this machine's own programs, to stand in for the official ones."""

import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

from ..cargo import cargo, rust_toolchain
from ..checks import BUILD_TIMEOUT, expect_equal
from ..paths import CACHE, DRAINIT, ROOT
from . import podman

SEARCH_PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
PATH = f"ENV PATH={SEARCH_PATH}"
USR_MERGE = {name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}
ACCOUNTS = {
    "/etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"
    "node:x:1000:1000::/home/node:/bin/sh\n",
    "/etc/group": "root:x:0:\nnogroup:x:65534:\nnode:x:1000:\n",
}


def with_libraries(*programs):
    """The programs, and the shared libraries that they load."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=False).stdout
    return [*map(str, programs), *map(os.path.normpath, re.findall(r"(/\S+) \(0x", listing))]


def placed(files, prefix=None):
    """Maps each file's path in the image to the file. What is under `prefix` moves to /usr/local."""

    def destination(file):
        if prefix and file.is_relative_to(prefix):
            return "/usr/local" / file.relative_to(prefix)
        return file.parent.resolve() / file.name

    return {str(destination(Path(file))): Path(file).resolve() for file in files}


def write_root(stream, files, texts=None, links=None):
    """Writes a root file system, as a tar archive."""
    with stream, tarfile.open(fileobj=stream, mode="w|") as tar:
        temporary = tarfile.TarInfo("tmp")
        temporary.type, temporary.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(temporary)
        for name, source in files.items():
            tar.add(source, name)
        for name, text in (ACCOUNTS | (texts or {})).items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
        for name, target in (USR_MERGE | (links or {})).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)


def write_node_root(stream):
    """Like node:slim: Node, npm, dash as sh and a user called node. It has nginx too."""
    conda = CACHE / "conda"
    programs = [conda / "bin/node", "/bin/sh", "/bin/bash", "/bin/env", "/bin/sleep", "/bin/stty", "/sbin/nginx"]
    files = placed(with_libraries(*programs), conda) | {"/usr/local/lib/npm": CACHE / "npm/node_modules/npm"}
    write_root(stream, files, links={"usr/local/bin/npm": "../lib/npm/bin/npm-cli.js"})


def import_image(box, tag, write):
    importer = box.start(podman.command("import", "--quiet", "--change", PATH, "-", tag), stdin=subprocess.PIPE)
    write(importer.stdin)
    expect_equal(importer.wait(BUILD_TIMEOUT), 0, "podman import")
    return tag


@podman.once
def node(box):
    return import_image(box, "localhost/node", write_node_root)


@podman.once
def node_with_drainit(box):
    base = node(box)
    (box.dir / "drainit").write_bytes(DRAINIT.read_bytes())
    return podman.build_from_text(box, f"FROM {base}\nCOPY --chmod=755 drainit /usr/local/bin/\n")


def rust(box):
    """Like rust:slim. A build has no network here, so the crates come with the image."""
    sysroot, host = rust_toolchain(box)
    cargo(box, "vendor", "--quiet", "--locked", box.dir / "crates", cwd=ROOT)
    packaged = box.run(["dpkg", "--listfiles", "gcc-12", "libgcc-12-dev", "libc6-dev", "libc6", "libgcc-s1"])
    linker_files = [file for file in packaged.split() if re.search(r"(\.(a|o|so[.\d]*)|collect2|lto-wrapper)$", file)]
    programs = [sysroot / "bin/cargo", sysroot / "bin/rustc", "/bin/sh", "/bin/cc", "/bin/ld"]
    files = placed([*with_libraries(*programs), *filter(os.path.isfile, linker_files)], sysroot)
    files |= {f"/usr/local/lib/rustlib/{host}": sysroot / "lib/rustlib" / host, "/crates": box.dir / "crates"}
    offline = '[source.crates-io]\nreplace-with = "image"\n[source.image]\ndirectory = "/crates"\n'
    texts = {"/root/.cargo/config.toml": offline}
    return import_image(box, "localhost/rust", lambda stream: write_root(stream, files, texts))
