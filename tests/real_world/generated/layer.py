"""One script or wrapper between the init and the app."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Layer:
    name: str
    command: list[str]
    files: dict[str, str] = field(default_factory=dict)
    traps: tuple[str, ...] = ()  # The line that each of its traps logs as it ends.
    next_step: str = ""  # The line that it logs if it gets past its command.
    delay: float = 0  # Seconds that its trap spends before it passes the signal on.
    claims_success: str = ""  # The line of a trap after which the script exits with 0, whatever became of the app.
    signals_group: bool = False  # It signals a whole process group, and so may reach the app twice by itself.
