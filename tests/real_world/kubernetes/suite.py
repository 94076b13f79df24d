"""Rolling updates and an eviction, on a real cluster. Each test starts one of its own."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ..checks import expect, expect_equal, wait_until
from ..containers.host import where_possible
from ..paths import DRAINIT, EXAMPLES, ROOT
from ..recipes import page
from ..recipes.runtimes import RUNTIMES
from ..runner import Test, slug
from . import cluster
from .rollout import KEPT_ALIVE, NEW, SLOW_APPS, Deployments, container

JOB = "A Kubernetes Job or batch script"
RECIPES = (JOB,)
ATTEMPTS = 3
# How long a request to an example stays in flight. The examples themselves answer at once.
PAUSE_MS = 50


def expect_no_loss(deployments, name, client, code, pause_ms=PAUSE_MS):
    """Losses on a node that was measurably overloaded say nothing of drainit, so such an update is repeated."""
    for _ in range(ATTEMPTS):
        update = deployments.roll(name, client, pause_ms)
        deployments.box.log_file.write(f"{name}, {client} connections: {update}\n".encode())
        if not (update.failures and update.overloaded):
            break
    expect(not update.failures, f"{name}, {client} connections: of {update.requests}, {update.failures} failed")
    expect_equal({stop.code for stop in update.stops}, {code}, f"the exit codes of {name}")
    return update


def no_flags(deployments):
    """Node with no handler dies at once on TERM, so only the drain can save its requests."""
    deployments.images.add_borrowing("slow:1", SLOW_APPS, DRAINIT)
    deployments.create("no-flags", "slow:1", ["drainit", "--", "node", "server.js"])
    expect_no_loss(deployments, "no-flags", NEW, 143, pause_ms=0)


def deployment_example(deployments, base):
    files = {"/app": EXAMPLES / "node", "/usr/local/bin/drainit": DRAINIT}
    command = page.command_in((ROOT / "Dockerfile.example").read_text())
    deployments.images.add("example:1", files, base, Entrypoint=command)
    deployments.apply(EXAMPLES / "kubernetes.yaml")
    expect(expect_no_loss(deployments, "example", KEPT_ALIVE, 0).reused, "no connection was kept alive")


def init_container_example(deployments, base):
    deployments.images.add("drainit:1", {"/drainit": DRAINIT}, WorkingDir="/")
    deployments.images.add("legacy:1", {"/app": SLOW_APPS}, base, Entrypoint=["npm", "start"])
    deployments.apply(EXAMPLES / "init-container.yaml")
    expect_no_loss(deployments, "legacy", NEW, 0, pause_ms=0)


def job_example(deployments, base):
    box, kubernetes, record = deployments.box, deployments.cluster, deployments.record
    files = {"/app": EXAMPLES / "job", "/usr/local/bin/drainit": DRAINIT}
    deployments.images.add("export:1", files, base, Entrypoint=page.command(JOB))
    deployments.apply(EXAMPLES / "job.yaml")
    [pod] = wait_until(lambda: [p for p in record.living("export") if p["status"]["phase"] == "Running"], "the Job")
    name = pod["metadata"]["name"]
    output = box.start(kubernetes.command("logs", "--follow", name), stdout=subprocess.PIPE, text=True).stdout
    expect(output.readline().startswith("exported"), "the Job did not start")

    request = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    eviction = kubernetes.configure("eviction.json", request)
    kubernetes.kubectl("create", f"--raw=/api/v1/namespaces/default/pods/{name}/eviction", "--filename", eviction)
    expect_equal(record.stop_of(pod).code, 143, "the evicted pod's exit code")
    expect("published" not in output.read(), "the evicted script went on to its next step")

    kubernetes.kubectl("wait", "--for=condition=Complete", "job/export", "--timeout=180s")
    expect(record.living("export"), "the evicted pod completed the Job")
    expect(kubernetes.kubectl("logs", "job/export").endswith("batch 20 of 20\npublished\n"), "the Job is half done")


def examples(box):
    deployments = Deployments(box)
    base = deployments.images.node_base()
    # The Job takes next to no CPU, and spends most of its time in Kubernetes' back-off.
    with ThreadPoolExecutor() as pool:
        job = pool.submit(job_example, deployments, base)
        no_flags(deployments)
        deployment_example(deployments, base)
        init_container_example(deployments, base)
        job.result()


def recipe(title, box):
    runtime, app = RUNTIMES[title], box.dir / "app"
    runtime.prepare(box, app)
    deployments = Deployments(box)
    deployments.images.add_borrowing("recipe:1", app, DRAINIT, runtime.env)
    started = {"exec": {"command": ["curl", "--silent", "127.0.0.1:8081"]}, "periodSeconds": 1, "failureThreshold": 60}
    backend = container("backend", "recipe:1", runtime.backend, restartPolicy="Always", startupProbe=started)
    deployments.create("recipe", "recipe:1", page.command(title), (backend,) if runtime.backend else ())
    expect_no_loss(deployments, "recipe", NEW, runtime.code)
    pooled = expect_no_loss(deployments, "recipe", KEPT_ALIVE, runtime.code)
    expect_equal(pooled.reused > 0, runtime.keeps_alive, "whether connections were kept alive")


def recipe_test(title):
    needs = (cluster.install, *RUNTIMES[title].needs)
    return Test(f"kubernetes/recipe-{slug(title.lower())}", partial(recipe, title), needs=needs, slow=True, alone=True)


TESTS = where_possible(
    "Kubernetes",
    [Test("kubernetes/examples", examples, needs=(cluster.install,), alone=True), *map(recipe_test, RUNTIMES)],
)
