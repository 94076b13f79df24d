"""An app with one child. Both log each signal, until real-time signal 50 ends the app."""

import os
import signal

from events import note

END_OF_APP, END_OF_CHILD = 50, 51
watched = signal.valid_signals() - {signal.SIGCHLD}
if "WATCH_CONT" not in os.environ:
    watched.remove(signal.SIGCONT)
signal.pthread_sigmask(signal.SIG_BLOCK, watched)


def log_signals(who, last):
    # The kernel hands out low numbers first, so `last` overtakes no signal that was sent before it.
    while (number := signal.sigwait(watched)) != last:
        if number != END_OF_APP:
            note(f"{who} got {signal.Signals(number).name[3:]}")


if child := os.fork():
    note("app ready")
    log_signals("app", END_OF_APP)
    os.kill(child, END_OF_CHILD)
    os.wait()
    note("app finished")
else:
    log_signals("child", END_OF_CHILD)
