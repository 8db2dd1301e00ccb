"""Who is on a websocket, and for how long they may stay."""

import asyncio
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError
from django.http import parse_cookie

from dashboard.callers import session_actor
from placement.access import tokens
from placement.access.actors import Actor, Denied

# Asking the database, rather than waiting for a message, also notices expiry, and a revocation
# made while Redis was down.
RECHECK_SECONDS = 2.0
# A socket outlives a restart of the database, but not an outage that could hide a revocation.
_MOST_FAILED_CHECKS = 15


async def identify(scope: Mapping[str, Any]) -> Actor | None:
    """The bearer token's or the session's actor, or None if the handshake must be refused."""
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    actor: Actor | None = await database_sync_to_async(_identify)(headers)
    return actor


async def changed(scope: Mapping[str, Any], actor: Actor) -> None:
    """Return once the actor is revoked, expired or signed out, or has other grants."""
    failures = 0
    while failures < _MOST_FAILED_CHECKS:
        await asyncio.sleep(RECHECK_SECONDS)
        try:
            if await identify(scope) != actor:
                return
            failures = 0
        except DatabaseError:
            failures += 1


def _identify(headers: dict[str, str]) -> Actor | None:
    # A browser sends its cookies with a handshake from any site, but always says which.
    if "origin" in headers and not _is_ours(headers["origin"], headers.get("host", "")):
        return None
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        try:
            return tokens.authenticate(secret.strip())
        except Denied:
            return None
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    return session_actor(SessionStore(key)) if key else None


def _is_ours(origin: str, host: str) -> bool:
    """The port counts: cookies ignore it, and other programs serve pages on localhost too."""
    try:
        return origin in settings.CSRF_TRUSTED_ORIGINS or urlsplit(origin).netloc == host
    except ValueError:
        return False
