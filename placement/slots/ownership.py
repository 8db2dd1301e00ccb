"""Whose an extended resource is. Podyard changes only what it made or an admin adopted."""

from collections.abc import Collection, Iterable
from typing import Literal

from placement.operations.kinds import Note

Owner = Literal["podyard", "device-plugin", "other"]

# A node does not say who advertises a resource. These are the domains of well-known plugins and
# cloud controllers, protected even before any node has them.
_PLUGIN_DOMAINS = (
    *("nvidia.com", "amd.com", "intel.com", "habana.ai", "xilinx.com", "mellanox.com"),
    *("huawei.com", "google.com", "gke.io", "amazon.com", "amazonaws.com", "kubevirt.io", "rdma"),
)


def is_device(name: str) -> bool:
    domain = "." + name.partition("/")[0]
    return domain.endswith(tuple(f".{each}" for each in _PLUGIN_DOMAINS))


def owner(name: str, managed: Collection[str]) -> Owner:
    if name in managed:
        return "podyard"
    return "device-plugin" if is_device(name) else "other"


def refusals(
    names: Iterable[str], managed: Collection[str], advertised: Collection[str]
) -> list[Note]:
    """Why these may not be changed. A name that no node has is free to take."""
    notes = []
    for name in sorted(set(names).difference(managed)):
        if is_device(name):
            whose = "belongs to a device plugin, which would write its own count back"
        elif name in advertised:
            whose = "was not made by Podyard, and may belong to a device plugin"
        else:
            continue
        notes.append(Note("not-adopted", f"{name} {whose}. An admin can adopt it."))
    return notes
