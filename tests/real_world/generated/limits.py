"""The two ways in which drainit can be worse than tini, both where it cannot see. The manual states them.

Each is a second signal, and is excused only where tini loses the work altogether.
"""

from collections.abc import Callable

from .verdict import BY_A_WRAPPER, BY_THE_INIT, Outcome, signals_in

Limit = Callable[[Outcome], bool]
PATIENCE = 5


def signals(outcome: Outcome) -> list[str]:
    return [signal for life in outcome.lives().values() for signal in signals_in(life)]


def none(_: Outcome) -> bool:
    return False


def group_signal_passed_on(outcome: Outcome) -> bool:
    """With no /proc, what the child leaves is told as a group, and a wrapper in it may forward that."""
    return signals(outcome)[:1] == [BY_THE_INIT] and signals(outcome).count(BY_THE_INIT) == 1


def told_again_at_patience(outcome: Outcome) -> bool:
    """gVisor does not show that a script passed the signal on, so an app that outlasts patience is told."""
    return signals(outcome) == [BY_A_WRAPPER, BY_THE_INIT] and outcome.seconds > PATIENCE
