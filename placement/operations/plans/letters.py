"""What a worker and its solver send each other."""

from typing import Any

from msgspec import Struct

from placement.operations.plans.conduct import Moves
from placement.planning.proposal import Proposal
from placement.planning.stage import Leave

# A solver waits this long for another plan, since plans come in runs and it takes a second to load.
IDLE_SECONDS = 600


class Order(Struct):
    snapshot: bytes
    goal: dict[str, Any]
    leave: Leave
    conduct: Moves


class Answer(Struct):
    """It has one of the three. `doing` is progress, and more follows it."""

    doing: str = ""
    proposal: Proposal | None = None
    impossible: str = ""
