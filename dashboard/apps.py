from typing import TYPE_CHECKING, Any

from django.apps import AppConfig

if TYPE_CHECKING:
    from placement.audit.models import Event


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from placement.audit.log import recorded

        recorded.connect(_tell_viewers)


def _tell_viewers(event: "Event", **_: Any) -> None:
    from placement.live import notices
    from placement.live.models import Cluster

    # A refused request may have named a cluster that there is not.
    if event.cluster and Cluster.objects.filter(name=event.cluster).exists():
        notices.publish(event.cluster, "audit", {"id": event.id}, event.namespace or None)
