"""Where the comparison can run."""

from ..gvisor import runsc
from . import limits, places
from .comparison import Setting

GVISOR = Setting(place=runsc.Container, limit=limits.told_again_at_patience)
HIDING = {
    "all-as-another-user": Setting(place=places.all_as_another_user),
    "app-as-another-user": Setting(place=places.app_as_another_user),
    "without-proc": Setting(place=places.without_proc, limit=limits.group_signal_passed_on),
}
BY_NAME = {"ordinary": Setting(), "gvisor": GVISOR, **HIDING}
