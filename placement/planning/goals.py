"""What a plan is asked for: a goal, and limits on the way there."""

from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from placement.cluster.quantities import MAX_COUNT, is_extended, noun
from placement.cluster.selectors import Selector, check_key
from placement.planning.words import listed

MOST_MOVES = 1000
MOST_NODES = 5000  # Kubernetes' own limit

_NAME = r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?"


def _resource(name: str) -> str:
    if name not in ("cpu", "memory", "pods", "ephemeral-storage") and not is_extended(name):
        raise ValueError(
            "Name cpu, memory, pods, ephemeral-storage or an extended resource such as "
            "example.com/slot"
        )
    check_key(name)
    return name


def _slot(name: str) -> str:
    if not is_extended(name):
        raise ValueError("A slot is an extended resource, with a name such as example.com/slot")
    check_key(name)
    return name


def _selector(text: str) -> str:
    Selector.parse(text)
    return text


Name = Annotated[str, Field(max_length=253, pattern=f"^{_NAME}$")]
NamespaceName = Annotated[str, Field(max_length=63, pattern=f"^{_NAME}$")]
PodKey = Annotated[
    str, Field(max_length=320, pattern=f"^{_NAME}/{_NAME}$", description="namespace/name")
]
WorkloadKey = Annotated[
    str,
    Field(
        max_length=400, pattern=f"^{_NAME}/[A-Za-z0-9]+/{_NAME}$", description="namespace/Kind/name"
    ),
]
SlotName = Annotated[str, AfterValidator(_slot)]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Percent = Annotated[float, Field(ge=1, le=100)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class Limits(_Strict):
    resource: Annotated[str, AfterValidator(_resource)] = "memory"
    namespaces: Annotated[list[NamespaceName], Field(max_length=500)] = []
    workload: WorkloadKey | None = None
    node_selector: Annotated[str, AfterValidator(_selector)] = ""
    exclude: Annotated[list[PodKey], Field(max_length=MOST_MOVES)] = []
    max_moves: Annotated[int, Field(ge=1, le=MOST_MOVES)] = MOST_MOVES
    no_downtime: bool = False
    carry_slots: bool = True
    target: Percent = 80
    alarm: Percent = 90
    time_limit: Annotated[float, Field(ge=1, le=120)] = 5

    @model_validator(mode="after")
    def _lines_in_order(self) -> Self:
        if {"target", "alarm"} <= self.model_fields_set and self.target > self.alarm:
            raise ValueError("The target line cannot be above the alarm line")
        return self

    def default_lines(self, percents: dict[str, int]) -> None:
        """Take the cluster's lines where the asker gave none."""
        for name in percents.keys() - self.model_fields_set:
            setattr(self, name, percents[name])


class Balance(Limits):
    goal: Literal["balance"]
    #: Points of capacity, either side of the mean. Without some, no cluster is ever balanced.
    tolerance: Annotated[float, Field(ge=0, le=50)] = 5


class Spread(Limits):
    goal: Literal["spread"]
    workload: WorkloadKey
    counts: Annotated[dict[Name, Count], Field(max_length=MOST_NODES)] | None = None
    keep_as: SlotName | None = None
    spare: Annotated[int, Field(ge=0, le=100)] = 0


class Drain(Limits):
    goal: Literal["drain"]
    nodes: Annotated[list[Name], Field(min_length=1, max_length=500)]


class Pack(Limits):
    goal: Literal["pack"]
    cordon: bool = False


class MakeRoom(Limits):
    goal: Literal["make-room"]
    pod: PodKey | None = None
    rollout: WorkloadKey | None = None

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.pod is None) == (self.rollout is None):
            raise ValueError("Name either a pending `pod` or the workload of a `rollout`")
        return self


class MoveEdit(_Strict):
    namespace: NamespaceName
    pod: Name
    uid: Annotated[str, Field(max_length=64)] = ""
    target: Name


class SlotEdit(_Strict):
    node: Name
    resource: SlotName
    #: What the node has at the end, carried slots included. None removes the resource.
    #: A reverse can ask for any count that a node had. One past MAX_COUNT becomes a blocker.
    count: Annotated[int, Field(ge=0, lt=2**63)] | None


class CordonEdit(_Strict):
    node: Name
    cordoned: bool


class ByHand(Limits):
    goal: Literal["by-hand"]
    moves: Annotated[list[MoveEdit], Field(max_length=MOST_MOVES)] = []
    slots: Annotated[list[SlotEdit], Field(max_length=MOST_NODES)] = []
    cordons: Annotated[list[CordonEdit], Field(max_length=MOST_NODES)] = []


class Reverse(_Strict):
    """Becomes a plan by hand, from what the operation did."""

    goal: Literal["reverse"]
    operation: UUID


Goal = Annotated[Balance | Spread | Drain | Pack | MakeRoom | ByHand, Field(discriminator="goal")]
GOALS: TypeAdapter[Goal] = TypeAdapter(Goal)


def subjects(goal: Goal) -> set[str]:
    """The namespaces that a goal names."""
    keys = [*goal.namespaces, goal.workload]
    if isinstance(goal, MakeRoom):
        keys += [goal.pod, goal.rollout]
    elif isinstance(goal, ByHand):
        keys += [move.namespace for move in goal.moves]
    return {key.partition("/")[0] for key in keys if key}


def changes_nodes(goal: Goal) -> bool:
    """Whether it asks for more than moves."""
    match goal:
        case Drain() | Pack(cordon=True) | Spread(keep_as=str()):
            return True
        case ByHand():
            return bool(goal.slots or goal.cordons)
    return False


def title(goal: Goal) -> str:
    match goal:
        case Balance():
            return f"Balance {noun(goal.resource)}"
        case Spread():
            return f"Spread {goal.workload}"
        case Drain():
            return f"Drain {listed(sorted(set(goal.nodes)))}"
        case Pack():
            return f"Pack {noun(goal.resource)} up to {goal.target:g}%"
        case MakeRoom():
            return f"Make room for {goal.pod or f'a rollout of {goal.rollout}'}"
    return "Changes by hand"
