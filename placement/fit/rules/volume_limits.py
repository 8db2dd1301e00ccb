"""How many volumes a CSI driver can attach to a node: the scheduler's NodeVolumeLimits."""

from collections.abc import Iterator

from placement.cluster.mirror import View
from placement.cluster.records import Attachment, Claim, CSINode, Node, Pod, StorageClass, Volume
from placement.fit import claims
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "volume-limit"

#: A driver, and its name for a volume.
_Disk = tuple[str, str]


def _disk(view: View, claim: Claim | None) -> _Disk | None:
    if claim is None:
        return None
    if volume := view.get(Volume, claim.volume):
        return (volume.driver, volume.handle) if volume.driver else None
    storage_class = view.get(StorageClass, claim.spec.storage_class or "")
    if storage_class is None:
        return None
    return (storage_class.provisioner, f"{claim.namespace}/{claim.name}")


def _disks(view: View, pod: Pod) -> Iterator[_Disk]:
    return filter(None, (_disk(view, claim) for claim in claims.claims_of(view, pod).values()))


def check(case: Case) -> Findings:
    view = case.view
    wanted = set(_disks(view, case.pod))
    if not wanted:
        return
    # From 1.32 a volume counts until it is detached, also after its pod has gone.
    lingering = case.since(1, 32)
    if blind := case.unreadable(NAME, CSINode, *[Attachment] * lingering):
        yield from case.everywhere(blind)
        return
    drivers = sorted({driver for driver, _ in wanted})
    for node in case.nodes:
        csi_node = view.get(CSINode, node.name)
        for driver in drivers:
            if csi_node and (limit := csi_node.limits.get(driver)) is not None:
                yield from _check(case, node, driver, limit, wanted, lingering)


def _check(
    case: Case, node: Node, driver: str, limit: int, wanted: set[_Disk], lingering: bool
) -> Findings:
    view, waiting = case.view, case.promised.get(node.name, [])
    attachments = view.attachments_on(node.name) if lingering else ()
    # Most nodes are far from their limit, which shows without looking up a single volume.
    at_most = view.claims_on(node.name) + len(attachments) + sum(len(p.claims) for p in waiting)
    if at_most + len(wanted) <= limit:
        return
    pods = (*view.pods_on(node.name), *waiting)
    used = {disk for pod in pods if pod.claims for disk in _disks(view, pod) if disk[0] == driver}
    new = sum(disk[0] == driver for disk in wanted - used)
    used |= {
        (driver, volume.handle)
        for each in attachments
        if each.driver == driver and (volume := view.get(Volume, each.volume)) and volume.driver
    }
    if new and len(used) + new > limit:
        over = len(used) + new - limit
        yield (
            node.name,
            Reason(
                NAME,
                f"needs {new} more of {driver}'s volumes attached, "
                f"and the node has {len(used)} of {limit}",
                gist=f"the volume limit of {driver}",
                remedy=f"{over} fewer of {driver}'s volumes on {{node}}",
                effort=1.5,
            ),
        )
