"""Prometheus metrics, behind a token like everything else."""

import prometheus_client
from django.http import HttpResponse
from ninja import Router

from dashboard import metrics
from dashboard.callers import Request
from placement.live import clusters

router = Router(tags=["clusters"])


@router.get("/metrics", openapi_extra={"responses": {200: {"content": {"text/plain": {}}}}})
def get_metrics(request: Request) -> HttpResponse:
    """For each cluster that the caller may read as a whole."""
    readable = [name for name in clusters.names() if request.auth.can_read(name)]
    text = prometheus_client.generate_latest(metrics.Clusters(readable))
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
