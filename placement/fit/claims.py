"""A pod's PersistentVolumeClaims, as the volume rules need them."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from placement.cluster.mirror import View
from placement.cluster.records import Claim, Owner, Pod, StorageClass, Volume
from placement.cluster.specs import ClaimSpec

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def claims_of(view: View, pod: Pod) -> dict[str, Claim | None]:
    """By name, with None for one that is missing. A planned pod's include future ones."""
    found = {name: view.get(Claim, name, pod.namespace) for name in pod.claims}
    if not pod.planned:
        return found
    for volume in pod.spec.ephemeral_claims:
        name = f"{pod.name}-{volume.name}"
        found[name] = _new(view, pod, name, volume.spec)
    controller = view.controller_of(pod)
    for template in controller.claim_templates if controller else ():
        name = f"{template.name}-{pod.name}"
        found[name] = found.get(name) or _new(view, pod, name, template.spec)
    return found


def _new(view: View, pod: Pod, name: str, spec: ClaimSpec) -> Claim:
    defaults = [each for each in view.all(StorageClass) if each.default]
    if spec.storage_class is None and defaults:
        # Admission takes the newest of several defaults, and of those the first by name.
        defaults.sort(key=lambda each: each.name)
        newest = max(defaults, key=lambda each: each.created or _LONG_AGO)
        spec = replace(spec, storage_class=newest.name)
    return Claim(
        name=name, namespace=pod.namespace, spec=spec, owner=Owner("Pod", pod.name, pod.uid)
    )


def bound_volumes(view: View, pod: Pod) -> Iterator[tuple[Claim, Volume]]:
    for claim in claims_of(view, pod).values():
        if claim and claim.bound and (volume := view.get(Volume, claim.volume)):
            yield claim, volume


def waiting_class(view: View, claim: Claim) -> StorageClass | None:
    """The class of a claim that gets its volume only once a pod has a node."""
    if claim.volume:
        return None
    found = view.get(StorageClass, claim.spec.storage_class or "")
    return found if found and found.waits_for_consumer else None
