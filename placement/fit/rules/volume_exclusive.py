"""A ReadWriteOncePod claim that another pod has: the scheduler's VolumeRestrictions."""

from placement.cluster.records import Claim
from placement.fit.case import Case, Findings

NAME = "volume-in-use"


def check(case: Case) -> Findings:
    namespace = case.pod.namespace
    for name in dict.fromkeys(case.pod.spec.claims):
        claim = case.view.get(Claim, name, namespace)
        if claim is None or "ReadWriteOncePod" not in claim.spec.access_modes:
            continue
        users = [
            pod
            for pod in case.view.pods_claiming(namespace, name)
            if name in pod.spec.claims and pod.node in case.view.nodes
        ]
        for node in case.nodes:
            rivals = users or [
                pod
                for pod in case.promised.get(node.name, ())
                if pod.namespace == namespace and name in pod.spec.claims
            ]
            if rivals:
                yield (
                    node.name,
                    case.about(
                        rivals[0],
                        NAME,
                        f"its claim {name} is ReadWriteOncePod, and {{pod}} has it",
                        gist=f"its claim {name} in use",
                        remedy=f"stopping the pod that has the claim {name}",
                    ),
                )
