"""A template that names its node: the scheduler's NodeName."""

from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "node-name"


def check(case: Case) -> Findings:
    if pinned := case.pod.spec.node_name:
        reason = Reason(NAME, f"its template pins it to {pinned}", gist="a nodeName")
        yield from ((node.name, reason) for node in case.nodes if node.name != pinned)
