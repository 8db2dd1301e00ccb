"""The grid page. Its content arrives over the cluster's websocket."""

from pathlib import Path

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from dashboard.callers import Request, page
from placement.access.grants import Role
from placement.live import clusters

_STATIC = Path(__file__).parent.parent / "static"
# Named in the page, so that a browser need not find them out one round trip an import at a time.
MODULES = [
    path.relative_to(_STATIC).as_posix()
    for folder in ("feed", "ui", "grid")
    for path in sorted((_STATIC / "js" / folder).rglob("*.js"))
]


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
    context = {"cluster": cluster, "changes_nodes": changes_nodes, "modules": MODULES}
    return render(request, "grid.html", context)
