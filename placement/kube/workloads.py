"""The one change that Podyard makes to a workload, and only where an admin has allowed it."""

from placement.kube.api import Api, Json


def patch(api: Api, kind: str, namespace: str, name: str, *, uid: str, change: Json) -> None:
    """A strategic merge patch. The UID cannot change, so naming it is a precondition."""
    path = f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s/{name}"
    api.patch(path, {"metadata": {"uid": uid}, **change}, "strategic")
