"""What went wrong in one stop. It is judged from what the entrypoint left behind, whichever the init was."""

import re
from collections import defaultdict
from dataclasses import dataclass

from .entry import Entry

WORK_LOST, OUTPUT_LOST, SECOND_SIGNAL, HANG = "work lost", "output lost", "second signal", "hang"
BY_THE_INIT, BY_A_WRAPPER = "told by the init", "told by a wrapper"


@dataclass(frozen=True)
class Outcome:
    log: str
    code: int | None  # None: it hung.
    seconds: float
    published: list[str]  # What each pipe's reader took for the whole of its input.
    plan: dict | None  # What `drainit --explain` said just before the stop, if it was asked.

    def lives(self) -> dict[int, list[str]]:
        """The events of each run of the app, by its pid. A loop may start it again."""
        events = defaultdict(list)
        for pid, event in re.findall(r"^app (\d+) (.*)", self.log, re.MULTILINE):
            events[int(pid)].append(event)
        return events

    def logged(self, line: str) -> bool:
        return line in self.log.splitlines()


def lost_work(entry: Entry, outcome: Outcome) -> bool:
    # A loop that goes on has always just begun another job, so only the one that the stop found counts.
    lives = list(outcome.lives().values())
    return any("finished" not in life for life in (lives if entry.is_service else lives[:1]))


def signals_in(life: list[str]) -> list[str]:
    return [event for event in life if event in (BY_THE_INIT, BY_A_WRAPPER)]


def told_twice(entry: Entry, life: list[str]) -> bool:
    signals = signals_in(life)
    # `timeout` and `kill 0` repeat a signal by themselves. An init that kills the app first only hides that.
    by_themselves = BY_THE_INIT not in signals and any(layer.signals_group for layer in entry.layers)
    return len(signals) > 1 and not by_themselves


def false_success(entry: Entry, outcome: Outcome) -> bool:
    """A 0 that a trap asked for is the script's own word, which an init is right to pass on."""
    if outcome.code != 0 or any(outcome.logged(line) for layer in entry.layers if (line := layer.claims_success)):
        return False
    # What follows a server in a script is not a step of its work.
    steps = [layer.next_step for layer in entry.layers if layer.next_step and entry.kind != "server"]
    return lost_work(entry, outcome) or not all(map(outcome.logged, steps))


def faults(entry: Entry, outcome: Outcome) -> set[str]:
    found = {
        WORK_LOST: lost_work(entry, outcome),
        OUTPUT_LOST: not outcome.logged("last row"),
        SECOND_SIGNAL: any(told_twice(entry, life) for life in outcome.lives().values()),
        "partial output published": any("last row" not in text for text in outcome.published),
        "false exit 0": false_success(entry, outcome),
        HANG: outcome.code is None,
    }
    found |= {f"trap skipped ({line.replace(' ran its', ':')})": not outcome.logged(line) for line in entry.traps}
    return {fault for fault, happened in found.items() if happened}


def beyond(entry: Entry, found: set[str], other: Outcome) -> set[str]:
    """Those of `found` that the other stop did not have."""
    others = faults(entry, other)
    # A job that ran on only because the stop never took effect was not saved by it, nor were its EXIT traps.
    if HANG in others and not entry.is_service:
        others |= {WORK_LOST, OUTPUT_LOST, *(fault for fault in found if "EXIT" in fault)}
    return found - others


def saved(entry: Entry, outcome: Outcome) -> bool:
    return not faults(entry, outcome) & {WORK_LOST, SECOND_SIGNAL}
