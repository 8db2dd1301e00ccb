"""A plan from the user's own moves and edits: only the order is Podyard's."""

from collections import Counter

from placement.cluster.quantities import MAX_COUNT
from placement.cluster.records import Pod
from placement.cluster.selectors import Selector
from placement.planning import ordering
from placement.planning.aims import require_nodes
from placement.planning.goals import ByHand
from placement.planning.grouping import kept_in_place
from placement.planning.ordering import Errand
from placement.planning.stage import Leave, Stage
from placement.planning.words import too_high


def carry_out(stage: Stage, goal: ByHand, leave: Leave) -> list[str]:
    """What opens room comes before the moves, and what closes it after. Gives the blockers."""
    require_nodes(stage.view, [e.node for e in goal.slots] + [e.node for e in goal.cordons])
    selector = Selector.parse(goal.node_selector)
    chosen = {name for name, node in stage.view.nodes.items() if selector.matches(node.labels)}
    errands, blockers = _errands(stage, goal, leave, chosen)
    counts = {(edit.node, edit.resource): edit.count for edit in goal.slots}
    for (node, resource), count in list(counts.items()):
        if count and count > MAX_COUNT:
            del counts[node, resource]
            blockers.append(too_high(node, resource, count, MAX_COUNT))
    cordons = {edit.node: edit.cordoned for edit in goal.cordons}
    for node, cordoned in cordons.items():
        if not cordoned:
            stage.cordon(node, cordoned=False)
    carried: Counter[tuple[str, str]] = Counter()
    for pod, target in errands:
        for resource, asked in stage.carried(pod).items() if pod.node else ():
            carried.update({(target, resource): asked, (pod.node, resource): -asked})
    for (node, resource), count in counts.items():
        has = stage.view.nodes[node].capacity.get(resource, -1)
        if count is not None and (first := min(count - carried[node, resource], MAX_COUNT)) > has:
            stage.set_slots(node, resource, first)
    spare = [name for name in sorted(chosen) if not cordons.get(name)]
    for (pod, _), why in ordering.arrange(stage, errands, spare, goal.max_moves):
        blockers.append(f"{pod.namespace}/{pod.name} stays. {why.message}")
    for (node, resource), count in counts.items():
        stage.set_slots(node, resource, count)
    for node, cordoned in cordons.items():
        stage.cordon(node, cordoned)
    return blockers


def project(stage: Stage, goal: ByHand, but: Pod) -> None:
    """Lay the edits on the stage unjudged, with one pod left where it is, to be judged there."""
    view = stage.view
    for (namespace, name), target in {(m.namespace, m.pod): m.target for m in goal.moves}.items():
        pod = view.pod(namespace, name)
        if pod and pod.key != but.key and target in view.nodes and target != pod.node:
            stage.assume(pod, target)
    for slot in goal.slots:
        if slot.node in view.nodes:
            stage.set_slots(slot.node, slot.resource, slot.count)
    for cordon in goal.cordons:
        if cordon.node in view.nodes and not cordon.cordoned:
            stage.cordon(cordon.node, cordoned=False)
    for resource, count in stage.carried(but).items() if but.node else ():
        for node in list(view.nodes.values()):
            if resource in node.capacity and node.name != but.node:
                stage.set_slots(node.name, resource, node.capacity[resource] + count)


def _errands(
    stage: Stage, goal: ByHand, leave: Leave, chosen: set[str]
) -> tuple[list[Errand], list[str]]:
    view, errands, blockers = stage.view, list[Errand](), list[str]()
    for edit in {(each.namespace, each.pod): each for each in goal.moves}.values():
        pod, name = view.pod(edit.namespace, edit.pod), f"{edit.namespace}/{edit.pod}"
        if name in goal.exclude:
            continue
        if pod is None or edit.uid not in ("", pod.uid):
            blockers.append(f"The pod {name} is gone.")
        elif pod.node == edit.target:
            continue
        elif edit.target not in view.nodes:
            blockers.append(f"{name} stays. There is no node named {edit.target}.")
        elif outside := {pod.node or edit.target, edit.target} - chosen:
            blockers.append(f"{name} stays. {min(outside)} is outside the node selector.")
        elif why := kept_in_place(view, pod, goal, leave):
            blockers.append(f"{name} stays. {why}")
        elif len(errands) >= goal.max_moves:
            blockers.append(f"{name} stays. The plan has as many moves as its limit allows.")
        else:
            errands.append(Errand(pod, edit.target))
    return errands, blockers
