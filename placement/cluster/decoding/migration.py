"""The node affinity that an in-tree disk has once a CSI driver has taken it over.

It follows `translateTopologyFromInTreeToCSI` in k8s.io/csi-translation-lib.
"""

from msgspec.structs import replace

from placement.cluster.records import OLD_REGION_LABEL, OLD_ZONE_LABEL, REGION_LABEL, ZONE_LABEL
from placement.cluster.selectors import Labels, Requirement, Selector
from placement.cluster.specs import NodeTerm

# By the volume's field. Azure's and Portworx's disks keep the affinity that they have.
_ZONE_KEYS = {
    "awsElasticBlockStore": "topology.ebs.csi.aws.com/zone",
    "gcePersistentDisk": "topology.gke.io/zone",
    "cinder": "topology.cinder.csi.openstack.org/zone",
}


def affinity(
    fields: set[str], labels: Labels, terms: tuple[NodeTerm, ...]
) -> tuple[NodeTerm, ...] | None:
    """For a volume whose spec has these fields. None where migration changes nothing."""
    driver_key = next((key for source, key in _ZONE_KEYS.items() if source in fields), None)
    if driver_key is None:
        return None
    named = {key for term in terms for key in term.labels.keys}
    zone_key = next(
        (key for keys in (named, labels) for key in (ZONE_LABEL, OLD_ZONE_LABEL) if key in keys),
        None,
    )
    if zone_key is None:
        return None
    if zone_key not in named:
        zones = Requirement(zone_key, "In", tuple(labels[zone_key].split("__")))
        terms = tuple(
            replace(term, labels=term.labels.plus([zones])) for term in terms or (NodeTerm(),)
        )
    renamed = {zone_key: driver_key}
    if zone_key == OLD_ZONE_LABEL:
        renamed[OLD_REGION_LABEL] = REGION_LABEL
    return tuple(replace(term, labels=_rekeyed(term.labels, renamed)) for term in terms)


def _rekeyed(selector: Selector, keys: Labels) -> Selector:
    return Selector(
        tuple(replace(each, key=keys.get(each.key, each.key)) for each in selector.requirements)
    )
