"""Signing in and out."""

from django.contrib import auth
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import get_script_prefix
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from dashboard.callers import REFERENCE_KEY, address
from dashboard.middleware import failure
from placement.access import links
from placement.audit.log import record


@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    return failure(request, 401, "Open the sign-in link that Podyard printed.")


@never_cache
@require_GET
def by_link(request: HttpRequest) -> HttpResponse:
    with transaction.atomic():
        user = links.redeem(request.GET.get("key", ""))
        if user is None:
            return failure(request, 403, "This link has been used or has expired.")
        auth.login(request, user)
        request.session[REFERENCE_KEY] = user.reference
        record(
            action="sign-in",
            outcome="succeeded",
            actor=user.name,
            after={"address": address(request)},
        )
    return redirect(get_script_prefix())
