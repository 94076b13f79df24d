"""A worker that listens on nothing, and hands its one job to a multiprocessing pool."""

import multiprocessing
import os
import signal
import sys

from events import hold_request, note

pool = multiprocessing.Pool(2)
signal.signal(signal.SIGTERM, lambda *_: note("job signal TERM"))
note("job ready")
pool.apply(hold_request)
pool.close()
pool.join()
note("job cleaned up")
sys.exit(int(os.environ["CODE"]))
