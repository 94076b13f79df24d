"""Rolls Deployments of 3 replicas on a real one-node Kubernetes, under load, and counts the requests that fail."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))

import plot  # noqa: E402
import report  # noqa: E402
from real_world.kubernetes import cluster, rollout  # noqa: E402
from real_world.paths import EXAMPLES  # noqa: E402
from real_world.sandbox import Sandbox  # noqa: E402
from scenario import ROWS, Outcome, Row  # noqa: E402


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench deploy", description=__doc__)
    option = parser.add_argument
    option("--drainit", type=Path, required=True, help=argparse.SUPPRESS)
    option("--updates", type=int, default=20, metavar="N", help="for a row that should lose none; default: 20")
    option("--other-updates", type=int, default=4, metavar="N", help="for each other row; default: 4")
    option("--jobs", type=int, default=2, metavar="N", help="rows rolled at once; default: 2")
    option("--plot", type=Path, metavar="PATH", help="also write an SVG")
    options = parser.parse_args()
    if min(options.updates, options.other_updates, options.jobs) < 1:
        parser.error("each number must be at least 1")
    return options


def measure(deployments: rollout.Deployments, row: Row, count: int) -> Outcome:
    name = f"row-{ROWS.index(row)}"
    deployments.create(name, row.app.image, [row.init.program, "--", *row.app.command.split()], **row.init.settings)
    updates = []
    for _ in range(count):
        updates.append(deployments.roll(name, row.client, row.app.pause_ms))
        print(f"{row.init.label} | {row.app.label} | {row.client} | {updates[-1]}", file=sys.stderr)
    deployments.delete(name)
    return Outcome(row, updates)


def measure_all(box: Sandbox, options: argparse.Namespace) -> list[Outcome]:
    box.isolate_network()
    deployments = rollout.Deployments(box)
    deployments.images.add_borrowing("slow:1", rollout.SLOW_APPS, options.drainit)
    deployments.images.add_borrowing("example:1", EXAMPLES / "node", options.drainit)
    counts = (options.updates if row.headline else options.other_updates for row in ROWS)
    pool = ThreadPoolExecutor(options.jobs)
    box.cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
    return list(pool.map(lambda row, count: measure(deployments, row, count), ROWS, counts))


def main() -> None:
    options = parse_options()
    # Listing the real-world tests installs the programs that the pods run.
    subprocess.run([ROOT / "scripts/real-world", "--list"], stdout=subprocess.DEVNULL, check=True)
    cluster.install()
    box = Sandbox()
    with box.cleanup:
        try:
            outcomes = measure_all(box, options)
        finally:
            print(box.log(), end="", file=sys.stderr)
    print(f"Kubernetes {cluster.VERSION}, 3 replicas, and 100 requests a second of about 300 ms, with no retries.")
    print(f"\n{report.table(outcomes)}\n\n{report.findings(outcomes)}")
    if options.plot:
        options.plot.write_text(plot.svg(outcomes))


if __name__ == "__main__":
    main()
