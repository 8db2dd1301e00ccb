"""From a cluster and a goal to a plan."""

from collections import Counter
from collections.abc import Iterator

from placement.cluster.mirror import View
from placement.cluster.quantities import MAX_COUNT, noun
from placement.cluster.records import Deployment
from placement.fit.case import Case
from placement.fit.judging import apply_rules
from placement.planning import aims, by_hand, linking, rollout_room
from placement.planning.blockers import Blockers
from placement.planning.goals import ByHand, Drain, Goal, Pack, Spread, title
from placement.planning.proposal import Impossible, Load, Proposal, Step
from placement.planning.search import Report, Search
from placement.planning.stage import Conduct, Leave, Stage, strays
from placement.planning.words import counted, listed, too_high

_MOST_BLOCKERS = 20
_MOST_PENDING = 20
# In a cluster up to this size, the loads of untouched nodes are given too, for comparison.
_ALL_LOADS = 60


def plan(
    view: View, goal: Goal, leave: Leave, conduct: Conduct, report: Report = lambda _: None
) -> Proposal:
    """Raises `Impossible`. `report` is told what is being done."""
    _require_own_slots(view, goal, leave)
    # A balance of slots is a balance against their counts, which must then stand still.
    slots = leave.slots - {goal.resource} if goal.carry_slots else frozenset()
    stage = Stage(view, conduct, slots=slots, no_downtime=goal.no_downtime)
    rolling = None
    if isinstance(goal, ByHand):
        blockers = by_hand.carry_out(stage, goal, leave)
        proven, nodes = False, sorted(view.nodes)
    else:
        report("Sorting the pods")
        aim = aims.aim(stage, goal, leave)
        search = Search(stage, aim, goal, report)
        search.improve()
        stage, proven = search.best.stage, search.proven
        for pod in aim.reserved:
            stage.view.remove(pod)
        rolling, blockers = aim.forecast_for, []
        if not rolling:
            blockers = Blockers(aim, goal, leave, search.best, search.out_of_time).find()
        nodes = [node for node in aim.problem.loads if node]
    empties = _emptied(stage, goal)
    if isinstance(goal, Pack) and goal.cordon:
        for node in empties:
            stage.cordon(node)
    warnings = [*_keep_counts(stage, goal, nodes)] if isinstance(goal, Spread) else []
    steps = _real_steps(stage)
    _require_settable(steps)
    if rolling:
        unplaced = [pod for pod in stage.view.pending() if pod.planned]
        after = stage.view.what_if(gone=unplaced)
        blockers, warnings = rollout_room.findings(after, rolling, changed=bool(steps))
    warnings += [*_past_alarm(view, stage.view, steps, goal), *_takers(stage, leave)]
    if len(blockers) > _MOST_BLOCKERS:
        blockers[_MOST_BLOCKERS:] = [f"And {len(blockers) - _MOST_BLOCKERS} more."]
    return Proposal(
        summary=_summary(goal, steps, empties, met=not blockers),
        steps=steps,
        met=not blockers,
        proven=proven,
        blockers=blockers,
        warnings=warnings,
        loads=_loads(view, stage, steps, nodes, goal.resource),
        empties=empties,
    )


def _require_own_slots(view: View, goal: Goal, leave: Leave) -> None:
    """The step would be refused, but only after the moves before it had been made."""
    named = {edit.resource for edit in goal.slots} if isinstance(goal, ByHand) else set()
    if isinstance(goal, Spread) and goal.keep_as:
        named = {goal.keep_as}
    for slot in sorted(named - leave.slots):
        if any(slot in node.capacity for node in view.nodes.values()):
            raise Impossible(
                f"Podyard does not manage {slot}, which may be a device's. An admin can adopt it "
                "on the Slots page."
            )


def _require_settable(steps: list[Step]) -> None:
    for change in (each for step in steps if step.kind == "set-resource" for each in step.slots):
        if change.after and change.after > MAX_COUNT:
            raise Impossible(too_high(change.node, change.resource, change.after, MAX_COUNT))


def _real_steps(stage: Stage) -> list[Step]:
    """The pods of a rollout to come were placed only to prove their room."""
    arrivals, steps, renumbered = {}, [], dict[int, int]()
    for step in stage.steps:
        arrival = stage.arrivals.get(step.number)
        if arrival and arrival.planned and not step.source:
            stage.view.remove(arrival)
            continue
        steps.append(step)
        renumbered[step.number], step.number = len(steps), len(steps)
        if step.follows:
            step.follows = renumbered[step.follows]
        if arrival:
            arrivals[step.number] = arrival
    linking.link(stage.view, steps, arrivals)
    return steps


def _emptied(stage: Stage, goal: Goal) -> list[str]:
    nodes = set(goal.nodes) if isinstance(goal, Drain) else set()
    if isinstance(goal, Pack):
        nodes = {step.source for step in stage.steps if not step.follows}
    return [node for node in sorted(nodes) if not strays(stage.view, node)]


def _keep_counts(stage: Stage, goal: Spread, nodes: list[str]) -> Iterator[str]:
    if not (slot := goal.keep_as):
        return
    view = stage.view
    pods = [pod for pod in aims.pods_of(view, goal.workload) if pod.node in view.nodes]
    each = max((pod.requests.get(slot, 0) for pod in pods), default=0)
    counts = Counter(pod.node for pod in pods)
    for node in (name for name in nodes if counts[name] or slot in view.nodes[name].capacity):
        others = view.requested(node).get(slot, 0) - sum(
            pod.requests.get(slot, 0) for pod in pods if pod.node == node
        )
        kept = counts[node] + goal.spare * bool(counts[node])
        stage.set_slots(node, slot, others + kept * (each or 1))
    if not each:
        yield (
            f"The workload does not ask for {slot} yet, so the slots hold nothing. The Slots page "
            "gives the patch that makes it ask."
        )
    workload = aims.find_workload(view, goal.workload)
    if isinstance(workload, Deployment) and not goal.spare and rollout_room.surge(workload):
        yield (
            "With no spare slot, a rollout has to stop a pod before it can start one, and with a "
            "maxUnavailable of 0 it never finishes."
        )


def _past_alarm(before: View, after: View, steps: list[Step], goal: Goal) -> Iterator[str]:
    for resource in aims.LINED:
        over = [
            node
            for node in sorted({step.node for step in steps if step.kind == "move"})
            if (used := after.requested(node).get(resource, 0))
            > before.requested(node).get(resource, 0)
            and 100 * used > goal.alarm * after.nodes[node].capacity.get(resource, 0)
        ]
        if over:
            yield f"This takes {listed(over)} past the alarm line for {noun(resource)}."


def _takers(stage: Stage, leave: Leave) -> Iterator[str]:
    """Freed room is not reserved, and a pending pod that takes it changes what was previewed."""
    freed = {step.source for step in stage.steps if step.source}
    waiting = [pod for pod in stage.view.pending() if not pod.planned][:_MOST_PENDING]
    takers = [
        f"{pod.namespace}/{pod.name}" if leave.sees(pod.namespace) else "one of another namespace"
        for pod in (waiting if freed else ())
        if any(each.fits for each in apply_rules(Case.open(stage.view, pod, freed)).values())
    ]
    if takers:
        yield f"The scheduler may give freed room to pending pods: {listed(sorted(set(takers)))}."


def _loads(
    before: View, stage: Stage, steps: list[Step], nodes: list[str], resource: str
) -> list[Load]:
    shown = {name for step in steps for name in (step.node, step.source) if name in before.nodes}
    return [
        Load(
            node,
            stage.view.nodes[node].capacity.get(resource, 0),
            before.requested(node).get(resource, 0),
            stage.view.requested(node).get(resource, 0),
        )
        for node in sorted(shown.union(nodes) if len(nodes) <= _ALL_LOADS else shown)
    ]


def _summary(goal: Goal, steps: list[Step], empties: list[str], *, met: bool) -> str:
    kinds = Counter[str](step.kind for step in steps)
    nouns = {
        "move": "move",
        "set-resource": "slot change",
        "cordon": "cordon",
        "uncordon": "uncordon",
    }
    parts = [counted(kinds[kind], word) for kind, word in nouns.items() if kinds[kind]]
    if isinstance(goal, Pack) and empties:
        parts.append(f"{counted(len(empties), 'node')} emptied")
    return f"{title(goal)}: {', '.join(parts) or ('nothing to do' if met else 'no step helps')}"
