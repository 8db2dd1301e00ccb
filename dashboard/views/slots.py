from django.http import Http404, HttpResponse
from django.shortcuts import render

from dashboard.callers import Request, page
from placement.access.grants import Role
from placement.live import clusters


@page
def slots(request: Request, cluster: str) -> HttpResponse:
    if cluster not in clusters.names():
        raise Http404
    held = (role for role in (Role.ADMIN, Role.OPERATOR) if request.auth.can(role, cluster))
    lines = clusters.lines(cluster).percents
    context = {"cluster": cluster, "role": next(held, Role.VIEWER), "lines": lines}
    return render(request, "slots.html", context)
