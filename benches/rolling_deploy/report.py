"""The table of results, and what follows from it."""

from statistics import median

from scenario import DRAINIT, SLEEP, Outcome


def table(outcomes: list[Outcome]) -> str:
    lines = [
        "| Connections | App | Init | Updates | Failed | Requests | Median stop, s | Longest stop, s | SIGKILLs |",
        "|---|---|---|--:|--:|--:|--:|--:|--:|",
    ]
    for outcome in outcomes:
        row = outcome.row
        lines.append(
            f"| {row.client} | {row.app.label} | {row.init.label} | {len(outcome.updates)} | {outcome.failed:,} "
            f"| {outcome.requests:,} | {outcome.median_stop:.1f} | {max(outcome.stop_times):.1f} | {outcome.killed} |"
        )
    return "\n".join(lines)


def findings(outcomes: list[Outcome]) -> str:
    return f"- {_stop_ratios(outcomes)}\n- {_routing(outcomes)}"


def _stop_ratios(outcomes: list[Outcome]) -> str:
    asleep = {(each.row.app, each.row.client): each.median_stop for each in outcomes if each.row.init is SLEEP}
    ratios = (
        f"{each.median_stop / asleep[each.row.app, each.row.client]:.2f} ({each.row.app.label})"
        for each in outcomes
        if each.row.init is DRAINIT and each.row.headline
    )
    return f"drainit's median stop, as a share of the preStop sleep's: {', '.join(ratios)}."


def _routing(outcomes: list[Outcome]) -> str:
    """Tells a machine that was too busy from an init that was too early."""
    routed = [stop.routed for each in outcomes for update in each.updates for stop in update.stops]
    headline = [update for each in outcomes if each.row.headline for update in each.updates]
    overloaded = [update for update in headline if update.overloaded]
    return (
        f"kube-proxy routed to a deleted pod for a median of {median(routed):.1f} s, and {max(routed):.1f} s at most. "
        f"Of the {len(headline)} updates that should lose nothing, the node was overloaded in {len(overloaded)} "
        "(routing took over 1.5 s, or over 2 s together with the slowest request). "
        f"Those had {sum(sum(update.failures.values()) for update in overloaded)} of the failures."
    )
