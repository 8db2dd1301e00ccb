"""The nodes that the scenes share."""

from typing import Any

from placement.kube.api import Json
from placement.sandbox import manifests

ZONES = ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
ALLOCATABLE_GIB = 124
BATCH_TAINT = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}

# Options for a pod template.
BATCH: Json = {"tolerations": [BATCH_TAINT]}
EVERYWHERE: Json = {"tolerations": [{"operator": "Exists"}]}


def node(name: str, index: int, pool: str, **options: Any) -> Json:
    """64 cores and 128 GiB, less what the system reserves. Nodes take the zones in turn."""
    labels = {
        "pool": pool,
        "node.kubernetes.io/instance-type": "c6i.16xlarge",
        "topology.kubernetes.io/region": "eu-west-1",
    }
    return manifests.node(
        name,
        zone=ZONES[index % len(ZONES)],
        labels=labels,
        allocatable={"cpu": "63", "memory": f"{ALLOCATABLE_GIB}Gi"},
        **options,
    )
