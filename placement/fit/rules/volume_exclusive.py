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
        # Nominated pods do not count: the scheduler skips this filter unless a placed pod does.
        for user in case.view.pods_claiming(namespace, name):
            if name in user.spec.claims and user.node in case.view.nodes:
                yield from case.everywhere(
                    case.about(
                        user,
                        NAME,
                        f"its claim {name} is ReadWriteOncePod, and {{pod}} has it",
                        gist=f"its claim {name} in use",
                        remedy=f"stopping the pod that has the claim {name}",
                    )
                )
                break
