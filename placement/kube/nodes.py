"""Reading and changing nodes.

Every change names the version that it was worked out from, so that it raises `Conflict` instead
of overwriting what somebody else wrote in between.
"""

from collections.abc import Mapping

from placement.cluster.kinds import NODES
from placement.cluster.records import Node
from placement.kube import errors
from placement.kube.api import Api, Json


def _path(name: str) -> str:
    return f"{NODES.path}/{name}"


def find(api: Api, name: str) -> Node | None:
    try:
        return NODES.decode(api.raw(_path(name)))
    except errors.NotFound:
        return None


def set_capacity(api: Api, node: Node, resource: str, count: int | None) -> None:
    """Advertise an extended resource, or with None withdraw it.

    Allocatable is the kubelet's to copy. A patch of the node itself would succeed and change
    nothing, and a merge patch spares the escaping of the slash that a JSON Patch needs.
    """
    body = {
        "metadata": {"resourceVersion": node.resource_version},
        "status": {"capacity": {resource: None if count is None else str(count)}},
    }
    stored = NODES.convert(api.patch(f"{_path(node.name)}/status", body))
    if stored.capacity.get(resource) != count:
        raise errors.Invalid(422, "The API server took the change, but stored another value.")


def set_cordoned(api: Api, node: Node, cordoned: bool) -> None:
    _patch(api, node, spec={"unschedulable": cordoned or None})


def set_labels(api: Api, node: Node, labels: Mapping[str, str | None]) -> None:
    """None removes a label. Those that are not named stay."""
    _patch(api, node, metadata={"labels": dict(labels)})


def set_taints(api: Api, node: Node, taints: Mapping[tuple[str, str], str | None]) -> None:
    """Values by key and effect, where None removes a taint. Those that are not named stay."""
    # The list is replaced whole, and a record lacks the `timeAdded` that the others must keep.
    present = api.get(_path(node.name))["spec"].get("taints") or []
    kept = [each for each in present if (each["key"], each["effect"]) not in taints]
    added = [
        {"key": key, "value": value, "effect": effect}
        for (key, effect), value in taints.items()
        if value is not None
    ]
    _patch(api, node, spec={"taints": kept + added})


def _patch(api: Api, node: Node, metadata: Json | None = None, **rest: Json) -> None:
    metadata = {"resourceVersion": node.resource_version, **(metadata or {})}
    api.patch(_path(node.name), {"metadata": metadata, **rest})
