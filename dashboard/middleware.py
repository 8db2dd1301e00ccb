"""What holds for every response: one form of error, and a record of each refused change."""

from collections.abc import Callable
from http import HTTPStatus

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from dashboard import refusals
from dashboard.api.problems import CONTENT_TYPE, ProblemResponse
from placement.access.errors import Denied
from placement.audit import log

Handler = Callable[[HttpRequest], HttpResponseBase]

_DETAILS = {
    400: "The request is malformed.",
    404: "There is nothing at this address.",
    405: "This address does not take that method.",
    500: "Podyard failed. Its log has the cause.",
}


def failure(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    """A problem document for the API, and a page for a person."""
    if request.path_info.startswith("/api/"):
        return ProblemResponse(status, detail)
    context = {"title": HTTPStatus(status).phrase, "detail": detail, "status": status}
    response = render(request, "error.html", context, status=status)
    response.detail = detail  # type: ignore[attr-defined]
    return response


class Failures:
    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            request.get_host()
        except DisallowedHost:
            return failure(request, 400, "This host name is not in PODYARD_ALLOWED_HOSTS.")
        if "\0" in request.path:
            return failure(request, 404, _DETAILS[404])
        with log.collecting() as events:
            response = self.get_response(request)
        if response.status_code < 400:
            return response
        if request.path_info.startswith("/api/") and response.get("Content-Type") != CONTENT_TYPE:
            status, allowed = response.status_code, response.get("Allow")
            response = ProblemResponse(status, _DETAILS.get(status, response.reason_phrase))
            if allowed:
                response["Allow"] = allowed
        refusals.record_once(request, response, events)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return failure(request, 403, str(error)) if isinstance(error, Denied) else None
