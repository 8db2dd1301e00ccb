"""`spec.nodeSelector`: half of the scheduler's NodeAffinity."""

from functools import cache

from placement.cluster.records import Node
from placement.cluster.specs import PodSpec
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "node-selector"


def allows(spec: PodSpec, node: Node) -> bool:
    return spec.node_selector.items() <= node.labels.items()


def check(case: Case) -> Findings:
    @cache
    def reason(key: str, wanted: str, actual: str | None) -> Reason:
        has = "no such label" if actual is None else f"{key}={actual}"
        return Reason(
            NAME,
            f"needs the label {key}={wanted}, and the node has {has}",
            gist=f"no label {key}={wanted}",
            remedy=f"the label {key}={wanted} on {{node}}",
            effort=1.5 if actual is None else 3,
        )

    for key, wanted in case.pod.spec.node_selector.items():
        for node in case.nodes:
            if (actual := node.labels.get(key)) != wanted:
                yield node.name, reason(key, wanted, actual)
