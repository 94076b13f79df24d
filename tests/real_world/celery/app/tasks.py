"""A Celery app whose one task lasts until a file with the task's name appears."""

import os
import time

from celery import Celery

app = Celery(broker="redis://127.0.0.1")
app.conf.task_acks_late = True


def report(event: str) -> None:
    # Celery sends sys.stdout through its own log.
    os.write(1, f"{event}\n".encode())


@app.task
def hold(name: str) -> None:
    report(f"{name} began")
    while not os.path.exists(name):
        time.sleep(0.05)
    report(f"{name} finished")
