"""Who is calling the API: a bearer token, or a browser's session with its CSRF token."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja.security import APIKeyCookie, HttpBearer
from ninja.utils import check_csrf

from dashboard.api.problems import Problem
from dashboard.callers import Request, admit, session_actor
from placement.access import tokens
from placement.access.actors import Actor, Denied

__all__ = ["BearerToken", "Request", "Session", "named"]


def named(run: Any) -> Callable[..., Any]:
    """Note the route's name for the audit: Django knows only that of the first on each path."""
    name = run.__self__.view_func.__name__

    def run_named(request: Request, **parameters: Any) -> Any:
        request.route_name = name
        return run(request, **parameters)

    return run_named


class BearerToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        try:
            actor = tokens.authenticate(token.strip())
        except Denied as error:
            raise Problem(401, str(error)) from error
        return admit(request, actor).auth


class Session(APIKeyCookie):
    param_name = settings.SESSION_COOKIE_NAME

    def __call__(self, request: HttpRequest) -> Actor | None:
        # Ninja would check CSRF first, and answer 403 to a caller who has only left out the token.
        return self.authenticate(request, None)

    def authenticate(self, request: HttpRequest, key: str | None) -> Actor | None:
        actor = session_actor(request.session)
        if actor is None:
            return None
        admit(request, actor)
        if check_csrf(request):
            raise Denied(
                "The request did not come from Podyard's own page (CSRF). Reload the page.", "csrf"
            )
        return actor
