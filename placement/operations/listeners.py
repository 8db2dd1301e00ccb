"""What the watcher does on the operations' behalf."""

from placement.kube import errors, lease
from placement.live import clusters
from placement.live.hooks import every
from placement.operations import dispatch, tasks, writer

LEFTOVER_SECONDS = 30

_writing: set[str] = set()


@every(lease.RENEW_SECONDS)
def keep_lease(cluster: str) -> None:
    try:
        held = writer.keep(cluster, clusters.api_for(cluster))
    except errors.Forbidden:
        return  # An account that may only read. The page says so.
    if not held:
        _writing.discard(cluster)
    elif cluster not in _writing and dispatch.send(tasks.CLEAR_LEFTOVERS, cluster):
        _writing.add(cluster)


@every(LEFTOVER_SECONDS)
def clear_leftovers(cluster: str) -> None:
    if cluster in _writing:
        dispatch.send(tasks.CLEAR_LEFTOVERS, cluster, expires=LEFTOVER_SECONDS)
