"""Each way of installing drainit gives the released binary, and that does the main job."""

import hashlib
import io
import json
import tarfile
import uuid
import zlib

from ..checks import expect, expect_equal, wait_until
from ..containers import builds, images, podman
from ..install import check_works
from ..paths import EXAMPLES
from ..sandbox import listening
from .build import NATIVE

MAN_PAGE = "usr/share/man/man1/drainit.1.gz"


def expect_released(binary, release, architecture):
    expect(binary.read_bytes() == release.binary(architecture).read_bytes(), f"{binary} is another {architecture.name}")
    expect_equal(oct(binary.stat().st_mode & 0o7777), "0o755", f"the mode of {binary}")


def expect_installed(root, release, architecture):
    expect_released(root / "usr/bin/drainit", release, architecture)
    for pattern in (MAN_PAGE, "usr/share/doc/drainit/copyright", "usr/share/doc/drainit/licenses/musl-*/COPYRIGHT"):
        expect(any(root.glob(pattern)), f"the package has no {pattern}")


def stop_npm_start(box, install):
    """The main job, in a Node image that gets drainit from the Dockerfile line `install`."""
    box.copy_in(EXAMPLES / "node")
    lines = [f"FROM {images.node(box)}", install, "WORKDIR /app", "COPY package.json server.js ./",
             'ENTRYPOINT ["drainit", "--"]', 'CMD ["npm", "start"]']
    container = podman.Container(box, podman.build_from_text(box, "\n".join(lines)))
    wait_until(lambda: listening(8080) or container.ended(), "the app to listen")
    builds.stop_with_a_request_in_flight(box, container)


def test_deb(release, box):
    """dpkg installs it in an empty root, so it needs no other package."""
    for each in release.architectures:
        root = box.dir / each.name
        (root / "var/lib/dpkg").mkdir(parents=True)
        dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--path-include=*"]
        box.run([*dpkg, "--add-architecture", each.debian])
        box.run([*dpkg, "--install", release.file(f"*_{each.debian}.deb")])
        expect_equal(box.run([*dpkg, "--verify"]), "", "files that differ from the package's checksums")
        expect_installed(root, release, each)
    stop_npm_start(box, f"COPY {NATIVE.name}/usr/ /usr/")


def split_apk(package):
    """The description and the files: two gzip streams, of which the first has the checksum of the second."""
    stream = zlib.decompressobj(wbits=31)
    with tarfile.open(fileobj=io.BytesIO(stream.decompress(package.read_bytes()))) as control:
        lines = control.extractfile(".PKGINFO").read().decode().splitlines()
    return dict(line.split(" = ", 1) for line in lines if " = " in line), stream.unused_data


def test_apk(release, box):
    """Debian has no apk, so this checks what apk checks, and unpacks it. The release workflow runs the real one."""
    for each in release.architectures:
        info, data = split_apk(release.file(f"*_{each.name}.apk"))
        expect_equal((info["pkgname"], info["arch"], info.get("depend")), ("drainit", each.name, None), "the package")
        expect_equal(info["datahash"], hashlib.sha256(data).hexdigest(), "the checksum of the data")
        with tarfile.open(fileobj=io.BytesIO(data)) as files:
            for file in filter(tarfile.TarInfo.isfile, files):
                checksum = hashlib.sha1(files.extractfile(file).read()).hexdigest()
                expect_equal(file.pax_headers["APK-TOOLS.checksum.SHA1"], checksum, f"the checksum of {file.name}")
            files.extractall(box.dir / each.name)
        expect_installed(box.dir / each.name, release, each)
    stop_npm_start(box, f"COPY {NATIVE.name}/usr/ /usr/")


def test_wheel(release, box):
    environment = box.dir / "environment"
    box.run(["/usr/bin/python3", "-m", "venv", environment])
    install = [environment / "bin/pip", "install", "--no-index", "--find-links", release.folder, "drainit"]
    for each in release.architectures:
        for libc in ("manylinux_2_17", "musllinux_1_1"):
            target = box.dir / f"{libc}_{each.wheel}"
            box.run([*install, "--only-binary=:all:", "--platform", target.name, "--target", target])
            expect_released(target / "bin/drainit", release, each)
    box.run(install)
    expect_released(environment / "bin/drainit", release, NATIVE)
    expect((environment / "share/man/man1/drainit.1").is_file(), "the wheel has no man page")
    check_works(box, environment / "bin/drainit")


def pull(box, release, architecture):
    archive = f"oci-archive:{release.file('drainit.oci.tar')}"
    image = podman.podman(box, "pull", "--quiet", "--platform", architecture.platform, archive).strip()
    tag = f"localhost/{uuid.uuid4().hex}"
    podman.podman(box, "tag", image, tag)
    return tag


def test_image(release, box):
    for each in release.architectures:
        image = pull(box, release, each)
        [details] = json.loads(podman.podman(box, "image", "inspect", image))
        expect_equal(details["Architecture"], each.platform.split("/")[1], "the image's architecture")
        box.write("Dockerfile", f"FROM scratch\nCOPY --from={image} /drainit /\n")
        podman.build(box, f"{image}-copy", box.dir, "--platform", each.platform, "--output", box.dir / each.name)
        expect_released(box.dir / each.name / "drainit", release, each)

    image = pull(box, release, NATIVE)
    expect_equal(podman.output_of(box, image, argv=["--version"]), release.says("--version").strip(), "the entrypoint")
    stop_npm_start(box, f"COPY --from={image} /drainit /usr/local/bin/")
