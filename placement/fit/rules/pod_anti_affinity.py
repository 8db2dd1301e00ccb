"""The pod's own required anti-affinity: part of the scheduler's InterPodAffinity."""

from placement.cluster.records import Namespace, Pod
from placement.cluster.specs import PodTerm
from placement.fit import topology
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "pod-anti-affinity"


def check(case: Case) -> Findings:
    for term in case.pod.spec.anti_affinity:
        if topology.needs_namespaces(term) and (blind := case.unreadable(NAME, Namespace)):
            yield from case.everywhere(blind)
        else:
            yield from _check(case, term)


def _check(case: Case, term: PodTerm) -> Findings:
    view, home, key = case.view, case.pod.namespace, term.topology_key
    taken = topology.domains(view, key, topology.selected(view, term, home))
    shunned = topology.matching(term.selector)

    def reason(other: Pod, value: str) -> Reason:
        where = topology.place(key, value)
        return case.about(
            other,
            NAME,
            f"must stay apart from pods{shunned}, and {{pod}} "
            + (f"runs {where}" if other.node else "is nominated to this node"),
            gist="its anti-affinity",
            remedy=f"moving the pods{shunned} {topology.leaving(key, value)}",
        )

    reasons: dict[str, Reason] = {}
    for node in case.nodes:
        if (value := node.labels.get(key)) is None:
            continue
        if value in taken:
            if value not in reasons:
                reasons[value] = reason(taken[value], value)
            yield node.name, reasons[value]
            continue
        for other in case.promised.get(node.name, ()):
            if topology.selects(view, term, home, other):
                yield node.name, reason(other, value)
                break
