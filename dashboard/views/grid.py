"""The grid page. Its content arrives over the cluster's websocket."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from dashboard.callers import Request, page
from placement.access.grants import Role
from placement.live import clusters


@page
def home(request: Request) -> HttpResponse:
    """Leads to the first cluster that the user may see."""
    known = clusters.names()
    if cluster := next(filter(request.auth.sees, known), None):
        return redirect("grid", cluster)
    return render(request, "no_cluster.html", {"forbidden": bool(known)})


@page
def grid(request: Request, cluster: str) -> HttpResponse:
    if cluster not in clusters.names():
        raise Http404
    changes_nodes = request.auth.can(Role.OPERATOR, cluster)
    return render(request, "grid.html", {"cluster": cluster, "changes_nodes": changes_nodes})
