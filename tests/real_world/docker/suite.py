"""drainit under Docker's real engine. Each test starts one of its own."""

import re
import shutil
from pathlib import Path

from ..checks import PATIENCE, expect, expect_equal, happens, wait_until
from ..containers.host import where_possible
from ..containers.stops import NPM
from ..launchers import trial
from ..launchers.cases import APP
from ..paths import DRAINIT
from ..runner import tests_in
from .engine import Container, Engine, install

CODE = 7
# The launchers' app listens on loopback only. The "host" is the test's own network namespace.
ON_HOST_NETWORK = ["--network", "host"]


def test_init_flag_runs_drainit(box):
    engine = Engine(box)
    expect("init version: N/A" not in engine.docker("info"), "`docker info` cannot read the init's version")
    shown = re.findall(r"docker-init:\s+Version:\s+(\S+)", engine.docker("version"))
    expect_equal(shown, box.run(["docker-init", "--version"]).split()[2:3], "the init's version in `docker version`")

    trial.prepare(box, NPM, CODE)
    container = Container(engine, "node", ["--init", *ON_HOST_NETWORK], APP.split())
    client = trial.put_to_work(box, container, NPM)
    size = container.exec("node", "-p", "fs.readFileSync('/proc/1/exe').length")
    expect_equal(int(size), DRAINIT.stat().st_size, "the size of PID 1's program")
    trial.stop(box, container, NPM)
    trial.judge(box, container, NPM, client, CODE)


def test_stop_lets_an_app_with_no_handler_finish(box):
    engine = Engine(box)
    trial.prepare(box, NPM, CODE)
    shutil.copy(Path(__file__).with_name("no-handler.js"), box.dir)
    image = engine.build("plain", 'ENTRYPOINT ["drainit", "--"]\nCMD ["node", "no-handler.js"]')
    container = Container(engine, image, ["--publish", "127.0.0.1:8080:8080"])
    client = trial.put_to_work(box, container, NPM)
    container.send("stop")
    expect(not happens(lambda: client.poll() is not None, 0.3), "the stop cut the request")
    box.write("release", "")
    expect_equal(client.communicate(timeout=PATIENCE)[0], "done\n", "the reply")
    expect_equal(container.exit_code(), 143, "exit code")


def test_healthcheck_explain_and_stop_behind_npm(box):
    engine = Engine(box)
    trial.prepare(box, NPM, CODE)
    dockerfile = """
        HEALTHCHECK --interval=200ms --retries=2 CMD ["drainit", "--probe", "http://127.0.0.1:9000/ready"]
        ENTRYPOINT ["drainit", "--health", ":9000", "--"]
        CMD ["npm", "start"]
    """
    container = Container(engine, engine.build("checked", dockerfile), ON_HOST_NETWORK)
    client = trial.put_to_work(box, container, NPM)
    wait_until(lambda: container.inspect(".State.Health.Status") == "healthy", "the container to be healthy")

    explanation = container.exec("drainit", "--explain")
    box.log_file.write(explanation.encode() + b"\n")
    for fact in ("npm", APP, "8080"):
        expect(fact in explanation, f"--explain does not mention {fact}")

    # `docker stop` would end the checks, which `docker kill` does not.
    engine.docker("kill", "--signal", "TERM", container.NAME)
    wait_until(lambda: container.inspect(".State.Health.Status") == "unhealthy", "the container to be unhealthy")
    box.wait_for(NPM.told)
    box.write("release", "")
    trial.judge(box, container, NPM, client, CODE)


TESTS = where_possible("Docker", tests_in("docker", globals(), needs=(install,)))
