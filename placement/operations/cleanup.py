"""Clearing what no running operation accounts for: after a lost database, or a late write."""

import uuid

from placement.access.actors import SYSTEM
from placement.audit import log as audit
from placement.cluster.mirror import View
from placement.cluster.records import Pod
from placement.cluster.selectors import Requirement, Selector
from placement.kube import leftovers, marks
from placement.kube.api import Api
from placement.kube.errors import KubeError
from placement.kube.leftovers import Leftover
from placement.live.questions import question
from placement.operations import writer
from placement.operations.models import Operation


@question
def marked_pods(view: View) -> list[tuple[str, str]]:
    """The namespace and name of each pod that a move has released or gated."""
    marked = Selector((Requirement(marks.OPERATION, "Exists"),))
    found = (pod for name in view.namespaces_of(Pod) for pod in view.select(name, marked))
    return [pod.key for pod in found if not pod.terminating]


def sweep(cluster: str, api: Api) -> None:
    """Only the Lease's holder sweeps, so what another live installation has marked is safe."""
    try:
        writer.require(cluster, api)
    except writer.NotTheWriter:
        return
    # The marks first: an operation that made one of them is in the database by then.
    found = leftovers.find(api, cached=True)
    active = {str(pk) for pk in Operation.objects.active().values_list("pk", flat=True)}
    fenced = api.fenced(lambda: writer.require(cluster, api))
    for leftover in found:
        if leftover.operation not in active and not leftover.is_trial:
            _clear(cluster, fenced, leftover)


def _clear(cluster: str, api: Api, seen: Leftover) -> None:
    # An operation that has just ended can still show in what was listed.
    leftover = leftovers.refreshed(api, seen)
    if not (leftover.held or leftover.pods):
        return
    _record(cluster, leftover, "requested", f"Clear {leftover}, which no running operation has.")
    try:
        trouble = "" if leftovers.clear(api, leftover) else "Its ReplicaSet has not taken it back."
    except KubeError as error:  # One that cannot be cleared must not keep the rest.
        trouble = str(error)
    if trouble:
        _record(cluster, leftover, "failed", f"Could not clear {leftover} yet. {trouble}")
    else:
        _record(cluster, leftover, "succeeded", f"Cleared {leftover}.")


def _record(cluster: str, leftover: Leftover, outcome: str, message: str) -> None:
    try:
        operation = uuid.UUID(leftover.operation)
    except ValueError:  # Anyone who can label a pod can write this.
        operation = None
    pod = leftover.pods[0] if leftover.pods else None
    audit.record(
        action="clear-leftover",
        outcome=outcome,
        actor=SYSTEM.name,
        cluster=cluster,
        namespace=pod.namespace if pod else "",
        pod=pod.name if pod else "",
        message=message,
        before={"operation": operation},
    )
