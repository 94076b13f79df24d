"""Images as users build them: Dockerfile.example, and FROM scratch."""

import shutil

from ..checks import BUILD_TIMEOUT, expect, expect_equal, wait_until
from ..paths import DRAINIT, EXAMPLES, ROOT
from ..recipes.runtimes import GO_BUILD
from ..runner import Test, tests_in
from ..sandbox import listening
from ..upload import Upload, status
from . import images, podman

PASSWD = "app:x:1234:2345::/home/app:/none\n"
GROUP = "app:x:2345:\nstaff:x:50:other,app\nother:x:51:other\n"


def stop_with_a_request_in_flight(box, container):
    request = Upload(box)
    container.send("stop")
    wait_until(lambda: not listening(8080), "the app to stop listening")
    request.finish()
    expect_equal(container.exit_code(), 0, "exit code")


def dockerfile_example(box):
    bases = [f"--build-arg=RUST_IMAGE={images.rust(box)}", f"--build-arg=NODE_IMAGE={images.node(box)}"]
    box.isolate_network()
    image = podman.build(box, "localhost/example", ROOT, "--file", ROOT / "Dockerfile.example", *bases)
    container = podman.Container(box, image)
    wait_until(lambda: status(9000, "/ready") == 200 or container.ended(), "/ready to turn 200")
    podman.podman(box, "healthcheck", "run", container.name)
    with open(f"/proc/{container.pid}/status") as file:
        pid_1 = dict(line.split()[:2] for line in file if line.startswith(("Name:", "Uid:")))
    expect_equal(pid_1, {"Name:": "drainit", "Uid:": "1000"}, "PID 1")
    stop_with_a_request_in_flight(box, container)


def scratch_image(box, app="/bin/busybox", accounts=True):
    """An image that holds drainit, one static program and perhaps a list of users."""
    box.write("root/data/file", "")
    shutil.copy(DRAINIT, box.dir / "root/drainit")
    shutil.copy(app, box.dir / "root")
    if accounts:
        box.write("root/etc/passwd", PASSWD)
        box.write("root/etc/group", GROUP)
    return podman.build_from_text(box, 'FROM scratch\nCOPY root/ /\nENTRYPOINT ["/drainit"]\n')


def in_scratch(box, image, command, code=0):
    # Podman would otherwise add a passwd file of its own.
    return podman.output_of(box, image, ["--passwd=false", "--env", "WHO=a  b"], command.split(), code)


def identity(box, image, user):
    lines = in_scratch(box, image, f"--user {user} -- /busybox cat /proc/self/status").splitlines()
    rows = (line.split() for line in lines if line.startswith(("Uid", "Gid", "Groups")))
    fields = {name: set(map(int, numbers)) for name, *numbers in rows}
    return fields["Uid:"], fields["Gid:"], fields["Groups:"] - fields["Gid:"]


def test_scratch_user_by_name(box):
    image = scratch_image(box)
    expect_equal(identity(box, image, "app"), ({1234}, {2345}, {50}), "uid, gid and further groups")
    expect_equal(identity(box, image, "app:other")[:2], ({1234}, {51}), "uid and gid")
    expect("HOME=/home/app" in in_scratch(box, image, "--user app -- /busybox env").splitlines(), "wrong HOME")


def test_scratch_user_by_number(box):
    image = scratch_image(box, accounts=False)
    expect_equal(identity(box, image, "4321"), ({4321}, {4321}, set()), "uid, gid and further groups")
    expect_equal(identity(box, image, "4321:8765"), ({4321}, {8765}, set()), "uid, gid and further groups")


def test_scratch_unknown_user_runs_nothing(box):
    expect_equal(in_scratch(box, scratch_image(box), "--user ghost -- /busybox echo ran", code=125), "", "output")
    expect(box.find("^drainit: --user: no such user"), "the message does not say what is wrong")


def test_scratch_workdir(box):
    expect_equal(in_scratch(box, scratch_image(box), "--workdir /data -- /busybox pwd"), "/data", "directory")


def test_scratch_expand_env(box):
    image, command = scratch_image(box), "-- /busybox printf [%s] ${WHO} ${PORT:-8080}"
    expect_equal(in_scratch(box, image, f"--expand-env {command}"), "[a  b][8080]", "expanded")
    expect_equal(in_scratch(box, image, command), "[${WHO}][${PORT:-8080}]", "without the option")


def test_scratch_hooks_run_as_the_user(box):
    argv = ["--user", "app", "--post-stop", "/busybox id -u", "--", "/busybox", "true"]
    expect_equal(podman.output_of(box, scratch_image(box), argv=argv), "1234", "the hook's uid")


def test_scratch_server_has_a_staged_stop(box):
    box.copy_in(EXAMPLES / "go")
    box.run(["sh", "-c", GO_BUILD], timeout=BUILD_TIMEOUT)
    image = scratch_image(box, box.dir / "server", accounts=False)
    argv = ["--user", "65534", "--drain", "1s", "--health", "127.0.0.1:9000",
            "--pre-stop", "/drainit --probe http://127.0.0.1:9000/live", "--", "/server"]
    container = podman.Container(box, image, ["--read-only"], argv)
    wait_until(lambda: status(9000, "/ready") == 200, "/ready to turn 200")
    stop_with_a_request_in_flight(box, container)
    expect_equal(box.find("^drainit.*"), [], "drainit's complaints")


TESTS = [Test("containers/dockerfile-example", dockerfile_example, needs_registry=True)]
TESTS += tests_in("containers", globals())
