"""Stops entrypoints under drainit and under tini, and says where drainit did worse."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..paths import DRAINIT, PEERS
from . import explained, limits, places, trial
from .entry import Entry
from .verdict import SECOND_SIGNAL, Outcome, beyond, faults, lost_work, saved

# Behind a trap, drainit takes a worker for a job until it is a minute old. Real workers are older than that.
OLD_AGE = 61
# Some scripts race with the end of their container, so one clean run does not show that tini is free of a fault.
TINI_RUNS = 3
# A trial spends nearly all of its time asleep.
AT_ONCE = 150

Measure = Callable[[Entry, Outcome], int]


@dataclass(frozen=True)
class Setting:
    init: Path = DRAINIT
    place: places.Place = places.ordinary
    limit: limits.Limit = limits.none
    young: bool = False  # Stop every worker at once.

    @property
    def explains(self) -> bool:
        """From outside, `--explain` would see more than an init that facts are hidden from."""
        return self.init == DRAINIT and self.place is places.ordinary

    def age(self, entry: Entry) -> float:
        return OLD_AGE if entry.kind == "worker" and entry.traps and not self.young else 0


@dataclass(frozen=True)
class Result:
    entry: Entry
    ours: Outcome
    tinis: Outcome
    worse: set[str]
    excused: bool  # It met the known limit of its place.

    def headline(self) -> str:
        return f"{self.entry.title()}: {', '.join(sorted(self.worse or faults(self.entry, self.ours))) or 'no fault'}"

    def misexplained(self) -> list[str]:
        return [text for outcome in (self.ours, self.tinis) for text in explained.wrong(self.entry, outcome)]

    def details(self) -> str:
        parts = [f"{self.entry.title()}\n{self.entry.listing()}"]
        for name, outcome in (("drainit", self.ours), ("tini", self.tinis)):
            end = "still running" if outcome.code is None else f"exit {outcome.code}"
            found = ", ".join(sorted(faults(self.entry, outcome))) or "no fault"
            parts.append(f"=== {name}: {end} after {outcome.seconds:.1f} s; {found}\n{outcome.log}")
            if explained.wrong(self.entry, outcome):
                parts.append(f"--explain said: {json.dumps(outcome.plan)}\n")
        return "".join(parts)


def compare_one(entry: Entry, setting: Setting) -> Result:
    ours = trial.run(entry, setting.init, setting.place, setting.age(entry), setting.explains)
    worse = faults(entry, ours)
    runs: list[Outcome] = []
    while not runs or (worse and len(runs) < TINI_RUNS):
        runs.append(trial.run(entry, PEERS["tini"], setting.place, explains=setting.explains))
        worse = beyond(entry, worse, runs[-1])
    excused = SECOND_SIGNAL in worse and setting.limit(ours) and lost_work(entry, runs[0])
    return Result(entry, ours, runs[0], worse - {SECOND_SIGNAL} if excused else worse, excused)


def compare(entries: list[Entry], setting: Setting) -> list[Result]:
    longest_first = sorted(entries, key=setting.age, reverse=True)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        results = pool.map(lambda entry: compare_one(entry, setting), longest_first)
        return sorted(results, key=lambda result: result.entry.number)


def services(results: list[Result]) -> list[Result]:
    return [result for result in results if result.entry.is_service]


def unsaved(results: list[Result]) -> list[Result]:
    return [result for result in services(results) if not saved(result.entry, result.ours)]


def summary(results: list[Result]) -> str:
    def row(title: str, among: list[Result], counts: Measure) -> str:
        ours = sum(counts(result.entry, result.ours) for result in among)
        tinis = sum(counts(result.entry, result.tinis) for result in among)
        return f"| {title}, in {len(among)} entries | {ours} | {tinis} |\n"

    def has(kind: str) -> Measure:
        return lambda entry, outcome: any(fault.startswith(kind) for fault in faults(entry, outcome))

    seen = (faults(result.entry, outcome) for result in results for outcome in (result.ours, result.tinis))
    kinds = {fault.partition(" (")[0] for found in seen for fault in found}
    rows = [row("Servers and workers saved", services(results), saved)]
    for kind in ("server", "worker"):
        rows.append(row(f"{kind.title()}s saved", [result for result in results if result.entry.kind == kind], saved))
    rows += [row(kind.capitalize(), results, has(kind)) for kind in sorted(kinds)]
    rows.append(row("Statements of `--explain` checked", results, lambda *stop: len(explained.claims(*stop))))
    rows.append(row("Statements of `--explain` that were wrong", results, lambda *stop: len(explained.wrong(*stop))))
    worse = sum(bool(result.worse) for result in results)
    excused = sum(result.excused for result in results)
    total = f"worse than tini in {worse} of {len(results)}, and in {excused} more by a known limit"
    return f"| | drainit | tini |\n|---|--:|--:|\n{''.join(rows)}\n{total}\n"
