"""Whether the steps of a plan are still legal, on the cluster as it is now."""

import time
from collections.abc import Sequence

from msgspec import Struct

from placement.cluster.mirror import View
from placement.cluster.records import Pod
from placement.fit.verdicts import Reason
from placement.planning.proposal import Step
from placement.planning.stage import Conduct, Stage, strays
from placement.planning.words import counted

CHANGED = "changed"


class Finding(Struct):
    #: How many of the steps have been judged, the refused one apart.
    judged: int
    refusal: Reason | None = None
    #: The cluster is already as the steps would leave it.
    needless: bool = False


def rehearse(
    view: View,
    conduct: Conduct,
    steps: Sequence[Step],
    *,
    empties: Sequence[str] = (),
    cordoned: Sequence[str] = (),
    judged: int = 0,
    seconds: float = float("inf"),
) -> Finding:
    """Take the first `judged` steps as legal, and judge as many more as `seconds` allow.

    The `cordoned` nodes must be so already, and the `empties` empty at the end.
    """
    for name in cordoned:
        if name in view.nodes and not view.nodes[name].cordoned:
            return Finding(judged, Reason(CHANGED, f"Someone has uncordoned {name}."))
    stage, made = Stage(view, conduct), dict[int, Pod]()
    deadline = None
    for index, step in enumerate(steps):
        if index >= judged:
            deadline = deadline or time.monotonic() + seconds
            if index > judged and time.monotonic() > deadline:
                return Finding(index)
        if refusal := _take(stage, step, made, judge=index >= judged):
            return Finding(index, Reason(refusal.rule, f"Step {step.number}: {refusal.message}"))
    for node in empties:
        if left := strays(stage.view, node):
            message = f"{node} has {counted(len(left), 'pod')} that the plan has no place for."
            return Finding(len(steps), Reason(CHANGED, message))
    return Finding(len(steps), needless=not stage.steps)


def _take(stage: Stage, step: Step, made: dict[int, Pod], *, judge: bool) -> Reason | None:
    if (node := stage.view.nodes.get(step.node)) is None:
        return Reason(CHANGED, f"The node {step.node} is gone.")
    if step.kind == "move":
        return _move(stage, step, made, judge=judge)
    if step.kind != "set-resource":
        stage.cordon(step.node, step.kind == "cordon")
    for change in step.slots:
        if node.capacity.get(change.resource) not in (change.before, change.after):
            return Reason(CHANGED, f"Someone has changed {change.resource} on {step.node}.")
        stage.set_slots(step.node, change.resource, change.after)
    return None


def _move(stage: Stage, step: Step, made: dict[int, Pod], *, judge: bool) -> Reason | None:
    name = f"{step.namespace}/{step.pod}"
    pod = made.get(step.follows) if step.follows else stage.view.pod(step.namespace, step.pod)
    if pod is None or step.uid not in ("", pod.uid):
        return Reason(CHANGED, f"The pod {name} is gone.")
    if pod.node and not step.source:
        return None  # The scheduler has placed it, which is what the room was made for.
    if pod.node != step.source:
        return Reason(CHANGED, f"The pod {name} is no longer on {step.source}.")
    stage.slots = frozenset(change.resource for change in step.slots)
    stage.no_downtime = not step.downtime
    outcome = stage.move(pod, step.node) if judge else stage.assume(pod, step.node)
    if isinstance(outcome, Reason):
        return Reason(outcome.rule, f"{name} cannot move as planned. {outcome.message}")
    made[step.number] = outcome
    return None
