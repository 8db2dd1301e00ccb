"""Probes. They need no sign-in, so they tell nothing of the cluster, not even why it is stale."""

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from placement.live import bus, clusters


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    return _say("ok")


@require_safe
@never_cache
def readyz(request: HttpRequest) -> HttpResponse:
    try:
        causes = [bus.staleness(name) for name in clusters.names()]
    except DatabaseError:
        return _say("The database cannot be reached.", 503)
    if None in causes:
        return _say("ok")
    for general in (bus.NO_WATCHER, bus.NO_REDIS):
        if all(cause == general for cause in causes):
            return _say(general, 503)
    return _say("The watcher has no current view of a cluster. Its log has the cause.", 503)


def _say(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain; charset=utf-8")
