"""The goal that undoes what a plan's run did, however far it came."""

from placement.operations import kinds
from placement.operations.models import Operation, Plan, State
from placement.operations.plans import record
from placement.planning.goals import ByHand, CordonEdit, MoveEdit, SlotEdit


def goal(plan: Plan, operation: Operation) -> ByHand:
    steps, children = record.proposal_of(plan).steps, record.children_of(operation)
    homeward: dict[str, MoveEdit] = {}
    cordons, slots, first_counts = [], {}, dict[tuple[str, str], int | None]()
    for step in steps:
        if (child := children.get(step.number)) is None:
            continue
        for change in step.slots:
            first_counts.setdefault((change.node, change.resource), change.before)
        if step.kind == "move":
            # Also after a failure: a stop-first can have left its pod on any node.
            if back := kinds.registry[child.kind].reverse(child):
                earlier = homeward.pop(child.request["uid"], None)
                homeward[back["uid"]] = MoveEdit(
                    namespace=step.namespace,
                    pod=back["pod"],
                    uid=back["uid"],
                    target=earlier.target if earlier else step.source,
                )
        elif child.state != State.SUCCEEDED:
            continue
        elif step.kind == "set-resource":
            key = step.node, step.slots[0].resource
            slots[key] = SlotEdit(node=key[0], resource=key[1], count=first_counts[key])
        else:
            cordons.append(CordonEdit(node=step.node, cordoned=step.kind == "uncordon"))
    return ByHand(
        goal="by-hand",
        moves=list(reversed(homeward.values())),
        slots=list(slots.values()),
        cordons=cordons,
        **{name: plan.goal[name] for name in ("resource", "carry_slots", "target", "alarm")},
    )
