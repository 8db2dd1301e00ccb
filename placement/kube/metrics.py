"""Real usage, from the metrics API. A cluster need not have one."""

import msgspec

from placement.cluster.quantities import QuantityError, amount
from placement.kube import errors
from placement.kube.api import Api

_API = "/apis/metrics.k8s.io/v1beta1"

#: CPU in millicores, and memory in bytes.
Used = tuple[int, int]


class NoMetrics(errors.KubeError):
    """Usage is not known, which is not the same as none."""


class _Metadata(msgspec.Struct):
    name: str


class _Sample(msgspec.Struct):
    usage: dict[str, str] = {}


class _Node(_Sample, kw_only=True):
    metadata: _Metadata


class _Nodes(msgspec.Struct):
    items: list[_Node] | None = None


class _Pod(msgspec.Struct):
    containers: list[_Sample] | None = None


def of_nodes(api: Api) -> dict[str, Used]:
    """Nodes without a whole sample are left out."""
    body = _fetch(api, f"{_API}/nodes", "The cluster has no metrics API.")
    try:
        nodes = msgspec.json.decode(body, type=_Nodes).items or ()
    except msgspec.DecodeError as error:
        raise NoMetrics("The answer of the metrics API cannot be read.") from error
    return {node.metadata.name: used for node in nodes if (used := _used(node))}


def of_pod(api: Api, namespace: str, name: str) -> Used:
    absent = "The metrics API has no sample of this pod."
    body = _fetch(api, f"{_API}/namespaces/{namespace}/pods/{name}", absent)
    try:
        containers = msgspec.json.decode(body, type=_Pod).containers or ()
    except msgspec.DecodeError as error:
        raise NoMetrics("The answer of the metrics API cannot be read.") from error
    samples = [used for container in containers if (used := _used(container))]
    if not samples or len(samples) < len(containers):
        raise NoMetrics(absent)
    return sum(cpu for cpu, _ in samples), sum(memory for _, memory in samples)


def _fetch(api: Api, path: str, absent: str) -> bytes:
    try:
        return api.raw(path)
    except errors.NotFound as error:
        raise NoMetrics(absent) from error
    except errors.Forbidden as error:
        raise NoMetrics(f"Podyard may not read the metrics API: {error}") from error
    except errors.KubeError as error:
        raise NoMetrics(f"The metrics API is not answering: {error}") from error


def _used(sample: _Sample) -> Used | None:
    try:
        return amount("cpu", sample.usage["cpu"]), amount("memory", sample.usage["memory"])
    except (KeyError, QuantityError):
        return None
