"""A Celery app. Its broker is a folder."""

from celery import Celery
from events import SANDBOX, hold_request, note

folders = {name: f"{SANDBOX}/queue" for name in ("data_folder_in", "data_folder_out")}
app = Celery(broker="filesystem://", broker_transport_options=folders | {"polling_interval": 0.05})


@app.task
def held():
    hold_request()
    note("job cleaned up")
