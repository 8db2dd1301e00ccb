"""Putting moves in an order in which each is legal when its turn comes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from placement.cluster.mirror import View
from placement.cluster.records import Node, Pod
from placement.fit.rules import node_affinity, node_selector, taints
from placement.fit.verdicts import Reason
from placement.planning.problem import Group, Shift
from placement.planning.stage import CROWDED, Stage

# Up to this many moves, every order is tried before a detour: 2 ** 7 states at most.
_EVERY_ORDER = 7
_DETOUR_PODS, _DETOUR_NODES = 12, 6
_PAST_LIMIT = Reason("limit", "The detour that it needs would pass the plan's limit on moves.")


class Errand(NamedTuple):
    pod: Pod
    target: str


Stuck = list[tuple[Errand, Reason]]


def errands_of(view: View, shift: Shift) -> list[Errand]:
    """Which pod goes where. Pods that want a node come last, when their room has been made."""
    leaving: dict[Group, list[Pod]] = defaultdict(list)
    wanted: dict[Group, list[str]] = defaultdict(list)
    for (group, node), count in sorted(shift.items(), key=lambda item: item[0][1]):
        if count < 0:
            leaving[group] += group.pods[node][:-count]
        else:
            wanted[group] += [node] * count
    errands = []
    for group, pods in leaving.items():
        targets, spec = wanted[group], group.successor.spec
        keys = {each.topology_key for each in spec.spread}
        keys.update(each.topology_key for each in spec.anti_affinity)
        # A move inside a zone can never upset the spread over zones, so those are paired first.
        for key in sorted(keys) if not group.waiting else ():
            for pod in list(pods):
                home = view.nodes[pod.node].labels.get(key)
                if near := next((t for t in targets if view.nodes[t].labels.get(key) == home), ""):
                    errands.append(Errand(pod, near))
                    pods.remove(pod)
                    targets.remove(near)
        errands += map(Errand, pods, targets)
    return sorted(errands, key=lambda errand: not errand.pod.node)


def arrange(
    stage: Stage, errands: Sequence[Errand], spare: Collection[str], most: float = float("inf")
) -> Stuck:
    """Make the moves on the stage, through `spare` nodes where need be. Gives those left over.

    No detour is taken that would make it more than `most` moves in all.
    """
    placings = [errand for errand in errands if not errand.pod.node]
    moves = [errand for errand in errands if errand.pod.node]
    start = stage.mark()
    stuck = _sweep(stage, moves)
    if stuck and len(moves) <= _EVERY_ORDER:
        stage.rewind(start)
        stuck = (
            []
            if _any_order(stage, frozenset(range(len(moves))), moves, set())
            else _sweep(stage, moves)
        )
    while stuck:
        mark = stage.mark()
        if (fewer := _detour(stage, stuck, spare)) is None:
            break
        if len(stage.steps) - start[0] + len(placings) > most:
            stage.rewind(mark)
            still = {errand.pod.key for errand, _ in fewer}
            stuck = [(each, why if each.pod.key in still else _PAST_LIMIT) for each, why in stuck]
            break
        stuck = fewer
    return stuck + _sweep(stage, placings)


def _sweep(stage: Stage, errands: Sequence[Errand]) -> Stuck:
    """A move that the old pod crowds into a stop-first waits until nothing else can go."""
    left = list(errands)
    while True:
        tried = [(errand, stage.move(*errand, patient=True)) for errand in left]
        stuck = [(errand, why) for errand, why in tried if isinstance(why, Reason)]
        if stuck and len(stuck) == len(left):
            stuck = _give_in(stage, stuck)
        if len(stuck) in (0, len(left)):
            return stuck
        left = [errand for errand, _ in stuck]


def _give_in(stage: Stage, stuck: Stuck) -> Stuck:
    for index, (errand, why) in enumerate(stuck):
        if why.rule == CROWDED:
            if not isinstance(outcome := stage.move(*errand), Reason):
                return stuck[:index] + stuck[index + 1 :]
            stuck[index] = errand, outcome
    return stuck


def _any_order(
    stage: Stage, left: frozenset[int], errands: list[Errand], dead: set[frozenset[int]]
) -> bool:
    for index in sorted(left):
        mark, rest = stage.mark(), left - {index}
        if rest not in dead and not isinstance(stage.move(*errands[index]), Reason):
            if _any_order(stage, rest, errands, dead):
                return True
            dead.add(rest)
            stage.rewind(mark)
    return not left


def _detour(stage: Stage, stuck: Stuck, spare: Collection[str]) -> Stuck | None:
    """Park one pod on a third node, if that lets it and another reach their targets."""
    errands = [errand for errand, _ in stuck]
    wanted = {errand.target for errand in errands}
    # Those that sit where another wants to go are the likeliest to be in the way.
    for errand in sorted(errands, key=lambda each: each.pod.node not in wanted)[:_DETOUR_PODS]:
        others = [each for each in errands if each is not errand]
        for node in _parking(stage, errand, spare) if others else ():
            mark = stage.mark()
            if isinstance(parked := stage.move(errand.pod, node), Reason):
                continue
            stage.steps[-1].detour = True
            left = _sweep(stage, [*others, Errand(parked, errand.target)])
            if all(each.pod is not parked for each, _ in left):
                return left
            stage.rewind(mark)
    return None


def _parking(stage: Stage, errand: Errand, spare: Collection[str]) -> list[str]:
    view, pod = stage.view, errand.pod
    needs = {name: n for name, n in pod.requests.items() if name not in stage.slots} | {"pods": 1}

    def room(node: str) -> float:
        offered, used = view.nodes[node].allocatable, view.requested(node)
        return min((offered.get(name, 0) - used.get(name, 0)) / n for name, n in needs.items())

    rooms = {node: room(node) for node in spare if node not in (pod.node, errand.target)}
    open_to_it = [
        node
        for node in sorted(rooms, key=lambda node: -rooms[node])
        if rooms[node] >= 1 and _admits(view.nodes[node], pod)
    ]
    return open_to_it[:_DETOUR_NODES]


def _admits(node: Node, pod: Pod) -> bool:
    """A quick first look, so that the few nodes which are tried are not all of another pool."""
    spec = pod.spec
    chosen = node_selector.allows(spec, node) and node_affinity.allows(spec, node)
    return chosen and not taints.untolerated(spec, node)
