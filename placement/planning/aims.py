"""Turning each goal into a problem."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from placement.cluster.mirror import View
from placement.cluster.quantities import noun
from placement.cluster.records import (
    WORKLOADS,
    DaemonSet,
    Node,
    Pod,
    Workload,
)
from placement.cluster.selectors import Selector
from placement.planning import rollout_room
from placement.planning.goals import Balance, Drain, Goal, MakeRoom, Pack, Spread
from placement.planning.grouping import Grouping
from placement.planning.problem import NOWHERE, SUBJECT, Band, Group, Problem
from placement.planning.proposal import Impossible
from placement.planning.stage import Leave, Stage, belongs_to_node

#: The target and alarm lines are about these. Slots and the like are meant to be full.
LINED = ("memory", "cpu")
# A point past the alarm line outweighs any unevenness that one move could mend.
_ALARM_WEIGHT = 1000
# Between equal plans: the alarm line, then a slot that must be added, then the target line.
_PAST_ALARM, _NEW_SLOT = 100, 50


@dataclass
class Aim:
    problem: Problem
    #: By pod key, why a pod stays.
    pinned: dict[tuple[str, str], str]
    #: The nodes that may be given pods.
    targets: list[str]
    #: Sets of nodes that are made even among themselves.
    pools: list[list[str]] = field(default_factory=list)
    #: The workload whose rollout's forecast says whether the goal is met.
    forecast_for: Workload | None = None
    #: Made-up pods that keep the plan's moves out of room which the rollout needs.
    reserved: list[Pod] = field(default_factory=list)


def aim(stage: Stage, goal: Goal, leave: Leave) -> Aim:
    """It also sets the stage: a drain's cordons, and the pods of a rollout to come."""
    view, selector = stage.view, Selector.parse(goal.node_selector)
    chosen = [name for name, node in sorted(view.nodes.items()) if selector.matches(node.labels)]
    if not chosen:
        raise Impossible(f"No node matches {selector}." if view.nodes else "There are no nodes.")
    drained = sorted(set(goal.nodes)) if isinstance(goal, Drain) else []
    require_nodes(view, drained)
    for name in drained:
        stage.cordon(name)
    targets = [name for name in chosen if view.nodes[name].ready and not view.nodes[name].cordoned]
    nodes = targets if isinstance(goal, Balance | MakeRoom) else sorted({*chosen, *drained})
    pods = [pod for name in nodes for pod in view.pods_on(name)]
    rolling = _rolling(view, goal)
    stand_ins = rollout_room.stand_ins(view, rolling, targets) if rolling else []
    for pod in stand_ins:
        view.put(pod)
    waiting = [pod for pod in stand_ins if not pod.node]
    if isinstance(goal, MakeRoom) and goal.pod:
        waiting = _waiting(stage, goal.pod)
    is_subject = _subjects(view, goal)

    grouping = Grouping(stage, goal, leave, targets, is_subject)
    groups = grouping.groups([*pods, *waiting])
    loads = {name: {**view.requested(name), SUBJECT: 0} for name in nodes}
    loads[NOWHERE] = {SUBJECT: 0}
    for pod in filter(is_subject, (*pods, *waiting)):
        loads[pod.node][SUBJECT] += 1
    asked = {name for group in groups for name in group.needs} - {SUBJECT} - stage.slots
    ceilings = {name: _ceilings(view, view.nodes[name], goal, asked, waiting) for name in nodes}
    comforts = {name: _comforts(view.nodes[name], goal, stage, waiting) for name in targets}
    problem = Problem(
        groups, loads, {**ceilings, NOWHERE: {}}, {}, comforts, goal.max_moves, grouping.exact
    )
    result = Aim(problem, grouping.pinned, targets)
    if rolling and not rollout_room.goes_anywhere(rolling):
        result.forecast_for, result.reserved = rolling, [pod for pod in stand_ins if pod.node]
        # A DaemonSet's pods must be replaced where they are. For others that is only one way.
        problem.exact &= isinstance(rolling, DaemonSet) or not stand_ins
    match goal:
        case Balance():
            _balance(result, view, goal)
        case Spread():
            _spread(result, view, goal)
        case Drain():
            problem.bands = {name: [Band(SUBJECT, 0, 0)] for name in drained}
            able = sum(len(g.pods.get(name, ())) for g in groups if g.targets for name in drained)
            able = min(able, goal.max_moves)
            problem.floor = sum(loads[name][SUBJECT] for name in drained) - able, able
        case Pack():
            problem.bands = {name: [Band(SUBJECT, 0, 0, shape="any")] for name in nodes}
        case MakeRoom():
            problem.bands = {NOWHERE: [Band(SUBJECT, 0, 0)]}
    return result


def require_nodes(view: View, names: Iterable[str]) -> None:
    for name in names:
        if name not in view.nodes:
            raise Impossible(f"There is no node named {name}.")


def find_workload(view: View, key: str) -> Workload | None:
    namespace, kind, name = key.split("/")
    return view.get(WORKLOADS[kind], name, namespace) if kind in WORKLOADS else None


def pods_of(view: View, key: str) -> list[Pod]:
    """Also of a kind that is not watched, such as an operator's own."""
    namespace, kind, name = key.split("/")
    return [
        pod
        for pod in view.all(Pod, namespace)
        if not (pod.finished or pod.terminating)
        and (owner := view.top_owner(pod))
        and (owner.kind, owner.name) == (kind, name)
    ]


def _subjects(view: View, goal: Goal) -> Callable[[Pod], bool]:
    if goal.workload:
        own = {pod.key for pod in pods_of(view, goal.workload)}
        if not own:
            raise Impossible(f"There are no pods of {goal.workload}.")
        if isinstance(goal, Spread):
            return lambda pod: pod.key in own
    if isinstance(goal, MakeRoom):
        return lambda pod: not pod.node
    if isinstance(goal, Balance):
        return lambda pod: False
    return lambda pod: not (belongs_to_node(pod) or pod.terminating)


def _waiting(stage: Stage, key: str) -> list[Pod]:
    pod = stage.view.pod(*key.split("/"))
    if pod is None or pod.finished:
        raise Impossible(f"There is no pending pod {key}.")
    if belongs_to_node(pod) and not pod.node:
        # It can go to one node only, so it needs no step: the scheduler puts it there.
        pod = replace(pod, owner=None, planned=True)
        stage.view.put(pod)
    return [] if pod.node else [pod]


def _rolling(view: View, goal: Goal) -> Workload | None:
    if not (isinstance(goal, MakeRoom) and goal.rollout):
        return None
    if (workload := find_workload(view, goal.rollout)) is None:
        raise Impossible(f"There is no workload {goal.rollout}.")
    return workload


def _ceilings(
    view: View, node: Node, goal: Goal, asked: set[str], waiting: list[Pod]
) -> dict[str, int]:
    promised = [pod for pod in view.nominated().get(node.name, ()) if pod not in waiting]
    lines = dict.fromkeys(LINED, goal.alarm) if isinstance(goal, Balance | Pack) else {}
    if isinstance(goal, Balance):
        lines.pop(goal.resource, None)
    elif isinstance(goal, Pack) and goal.resource in LINED:
        lines[goal.resource] = goal.target
    ceilings = {}
    for name in asked:
        most = node.allocatable.get(name, 0) - sum(pod.requests.get(name, 0) for pod in promised)
        if name in lines:
            most = min(most, int(node.capacity.get(name, 0) * lines[name] / 100))
        # A node that is past a line may stay there.
        ceilings[name] = max(most, view.requested(node.name).get(name, 0))
    return ceilings


def _above(node: Node, resource: str, line: float, weight: int) -> list[Band]:
    whole = node.capacity.get(resource, 0)
    return [Band(resource, 0, int(whole * line), whole, weight)] if whole else []


def _comforts(node: Node, goal: Goal, stage: Stage, waiting: list[Pod]) -> list[Band]:
    bands = []
    if not isinstance(goal, Balance | Pack):
        for resource in LINED:
            bands += _above(node, resource, goal.alarm, _PAST_ALARM)
            bands += _above(node, resource, goal.target, 1)
    for slot in stage.carried(waiting[0]) if waiting else ():
        bands.append(Band(slot, 0, 100 * node.allocatable.get(slot, 0), weight=_NEW_SLOT))
    return bands


def _balance(result: Aim, view: View, goal: Balance) -> None:
    problem, resource = result.problem, goal.resource
    sizes = {n: size for n in result.targets if (size := view.nodes[n].capacity.get(resource, 0))}
    if not sizes:
        raise Impossible(f"No Ready, uncordoned node has any {noun(resource)}.")
    weighty = [group for group in problem.groups if resource in group.frees]
    result.pools = _pools(sizes, weighty)
    for pool in result.pools:
        used = sum(problem.loads[name].get(resource, 0) for name in pool)
        mean = 100 * used / sum(sizes[name] for name in pool)
        for name in pool:
            problem.bands[name] = [around(goal, mean, sizes[name])]
            if resource in LINED:
                problem.bands[name] += _above(view.nodes[name], resource, goal.alarm, _ALARM_WEIGHT)


def around(goal: Balance, mean: float, size: int) -> Band:
    """Where a node of this capacity should lie. `mean` is in per cent."""
    low, high = (round(size * (mean + way * goal.tolerance)) for way in (-1, 1))
    return Band(goal.resource, low, high, size, shape="convex")


def _pools(nodes: Iterable[str], groups: list[Group]) -> list[list[str]]:
    """Nodes between which no pod could pass have no mean in common."""
    pools = {name: {name} for name in nodes}
    linked: dict[frozenset[str], set[str]] = {}
    for group in groups:
        if group.targets:
            linked.setdefault(group.targets, set()).update(group.pods)
    for targets, sources in linked.items():
        distinct = {id(pools[name]): pools[name] for name in targets | sources if name in pools}
        joined = set().union(*distinct.values())
        pools.update(dict.fromkeys(joined, joined))
    return [sorted(pool) for pool in {id(pool): pool for pool in pools.values()}.values()]


def _spread(result: Aim, view: View, goal: Spread) -> None:
    problem = result.problem
    hosts = {name for name, load in problem.loads.items() if load[SUBJECT]}
    if goal.counts is not None:
        require_nodes(view, goal.counts)
        if outside := sorted(set(goal.counts) - set(problem.loads)):
            raise Impossible(
                f"The node {outside[0]} has a count, but is outside the node selector."
            )
        wanted = {name: (goal.counts.get(name, 0),) * 2 for name in hosts | set(goal.counts)}
        for group in problem.groups:
            group.targets = group.targets.intersection(wanted)
    else:
        able = set().union(*(group.targets for group in problem.groups))
        able |= hosts.intersection(result.targets)
        able = able or hosts
        total = sum(load[SUBJECT] for load in problem.loads.values())
        share = (total // len(able), -(-total // len(able))) if able else (0, 0)
        wanted = {name: share if name in able else (0, 0) for name in able | hosts}
    result.pools = [sorted(wanted)]
    for name, (low, high) in wanted.items():
        problem.bands[name] = [Band(SUBJECT, 100 * low, 100 * high, shape="convex")]
