"""A cordoned node takes only pods that tolerate it: the scheduler's NodeUnschedulable."""

from placement.cluster.specs import Taint
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "cordon"
TAINT = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
_CORDONED = Reason(
    NAME, "the node is cordoned", gist="a cordon", remedy="uncordoning {node}", effort=1
)


def check(case: Case) -> Findings:
    if not any(each.tolerates(TAINT) for each in case.pod.spec.tolerations):
        yield from ((node.name, _CORDONED) for node in case.nodes if node.cordoned)
