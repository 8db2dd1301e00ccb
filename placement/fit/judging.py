"""Where a pod fits. The page, the API, moves and plans all ask here."""

from collections.abc import Iterable
from itertools import chain

from placement.cluster.mirror import View
from placement.cluster.records import Pod
from placement.fit.advice import load, preferences, shared_volume
from placement.fit.case import Case, Findings
from placement.fit.registry import RULES
from placement.fit.verdicts import BLOCKED, DEFAULT_LINES, UNKNOWN, Lines, Verdict


def judge(
    view: View, pod: Pod, nodes: Iterable[str] | None = None, lines: Lines = DEFAULT_LINES
) -> dict[str, Verdict]:
    """The verdicts, by node name, for this very pod if it had no node yet.

    Without `nodes`, all are judged. A name that is no node gets no verdict.
    """
    case = Case.open(view, pod, nodes)
    verdicts = apply_rules(case)
    rank(case, verdicts, lines)
    return verdicts


def apply_rules(case: Case) -> dict[str, Verdict]:
    """The verdicts, without advice or ranks."""
    verdicts = {node.name: Verdict(node.name) for node in case.nodes}
    obscure = {each.area for each in case.pod.spec.unknown}
    for rule in RULES:
        if obscure.isdisjoint(rule.reads):
            record(verdicts, rule.check(case))
    return verdicts


def record(verdicts: dict[str, Verdict], findings: Findings) -> None:
    for name, reason in findings:
        verdict = verdicts[name]
        reasons = verdict.reasons
        if not reasons:
            verdict.reasons = (reason,)
            verdict.verdict = BLOCKED if reason.certain else UNKNOWN
        elif reason not in reasons:
            verdict.reasons = (*reasons, reason)
            if reason.certain and not reasons[-1].certain:
                verdict.reasons = tuple(sorted(verdict.reasons, key=lambda each: not each.certain))
                verdict.verdict = BLOCKED


def rank(case: Case, verdicts: dict[str, Verdict], lines: Lines, but: str = "") -> None:
    """Give the nodes that fit their advice, and all `but` one a rank."""
    fitting = Case(case.view, case.pod, [n for n in case.nodes if not verdicts[n.name].reasons])
    costs = {node.name: 0.0 for node in fitting.nodes}
    if not costs:
        return
    for name, advice in chain(
        shared_volume.advise(fitting),
        load.advise(fitting, lines),
        preferences.taints(fitting),
        preferences.nodes(fitting),
        preferences.pods(fitting),
        preferences.spread(fitting),
    ):
        verdicts[name].advice += (advice,)
        costs[name] += advice.cost
    costs.pop(but, None)
    for position, name in enumerate(sorted(sorted(costs), key=costs.__getitem__), start=1):
        verdicts[name].rank = position
