"""What Podyard's account must be allowed for a move, beyond what the watcher reads."""

from placement.kube import marks
from placement.kube.reviews import Permission


def for_move(namespace: str = "") -> list[Permission]:
    """For a pod in that namespace or, without one, in any."""
    return [
        Permission("patch", "pods", namespace=namespace),
        Permission("delete", "pods", namespace=namespace),
        Permission("patch", "pods", "status", namespace),
        Permission("create", "pods", "binding", namespace),
        Permission("create", "pods", "eviction", namespace),
        *(
            Permission(verb, "jobs", namespace=marks.NAMESPACE, group="batch")
            for verb in ("create", "patch", "delete")
        ),
        *(
            Permission(verb, "placementholds", namespace=marks.NAMESPACE, group=marks.GROUP)
            for verb in ("create", "delete")
        ),
    ]
