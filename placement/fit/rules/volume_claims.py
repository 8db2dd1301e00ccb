"""Claims that keep a pod off every node: the pre-filter of the scheduler's VolumeBinding."""

from placement.cluster.records import Claim, StorageClass, Volume
from placement.fit import claims
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "volume-claim"


def check(case: Case) -> Findings:
    if not case.pod.claims:
        return
    if blind := case.unreadable(NAME, Claim):
        yield from case.everywhere(blind)
        return
    for name, claim in claims.claims_of(case.view, case.pod).items():
        if reason := _problem(case, name, claim):
            yield from case.everywhere(reason)


def _problem(case: Case, name: str, claim: Claim | None) -> Reason | None:
    def because(state: str, remedy: str = "") -> Reason:
        message = f"its claim {name} {state}"
        return Reason(NAME, message, gist=message, remedy=remedy, effort=2)

    if claim is None:
        return because("does not exist", f"creating the claim {name}")
    if claim.lost:
        return because(f"has lost its volume {claim.volume}")
    if claim.terminating:
        return because("is being deleted")
    if name not in case.pod.spec.claims and not (claim.owner and claim.owner.uid == case.pod.uid):
        return because("was made for another pod")
    if claim.bound:
        if case.view.get(Volume, claim.volume):
            return None
        return case.unreadable(NAME, Volume) or because(
            f"is bound to {claim.volume}, which is gone"
        )
    if blind := case.unreadable(NAME, StorageClass, Volume):
        return blind
    if claims.waiting_class(case.view, claim):
        return None
    if case.pod.planned and not claim.uid:
        message = f"its claim {name} will get a new volume, and where cannot be told beforehand"
        return Reason(NAME, message, certain=False, gist="a volume still to be made")
    return because("is not bound to a volume yet", f"a volume for the claim {name}")
