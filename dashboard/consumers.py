"""A cluster's websocket. docs/feed.md describes what it carries."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any
from urllib.parse import parse_qs

import msgspec
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.security.websocket import WebsocketDenier
from django.urls import path, re_path

from dashboard import socket_access
from dashboard.callers import REQUESTS
from placement.access.actors import Actor
from placement.live import clusters, relay

log = logging.getLogger(__name__)

LARGEST_MESSAGE = 1024
# Each message costs a snapshot, and a healthy page sends none.
MOST_MESSAGES = 5
RATE_SECONDS = 10.0

POLICY_VIOLATION, TOO_BIG, SERVER_ERROR, TRY_AGAIN = 1008, 1009, 1011, 1013
SIGNED_OUT, FORBIDDEN = 4401, 4403


class FeedConsumer(AsyncWebsocketConsumer):
    # The process's relay is in the cluster's group for all its viewers, so they need no channel.
    channel_layer_alias = ""

    async def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._viewer: relay.Viewer | None = None
        self._asked: deque[float] = deque(maxlen=MOST_MESSAGES)
        with ExitStack() as self._cleanup:
            await super().__call__(*args, **kwargs)

    async def connect(self) -> None:
        cluster = self.scope["url_route"]["kwargs"]["cluster"]
        actor = await socket_access.identify(self.scope)
        # A handshake counts as a request, since it costs a snapshot as a message does.
        admitted = actor and not REQUESTS.wait(actor.reference)
        if not (actor and admitted and actor.sees(cluster)) or cluster not in await _names():
            await self.close()
            return
        await self.accept()
        only = parse_qs(self.scope["query_string"].decode("latin-1")).get("only")
        self._viewer = self._cleanup.enter_context(
            relay.join(cluster, partial(actor.can_read, cluster), wants_state=only != ["notices"])
        )
        self._start(self._forward(self._viewer))
        self._start(self._guard(actor, cluster))

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        now = time.monotonic()
        if self._viewer is None:
            return
        if len(text_data or bytes_data or "") > LARGEST_MESSAGE:
            await self._end(TOO_BIG, f"A message can have at most {LARGEST_MESSAGE} characters.")
        elif not _is_resync(text_data):
            await self._end(POLICY_VIOLATION, 'The only message is {"type": "resync"}.')
        elif len(self._asked) == MOST_MESSAGES and now - self._asked[0] < RATE_SECONDS:
            await self._end(POLICY_VIOLATION, "Too many messages.")
        else:
            self._asked.append(now)
            self._viewer.resync()

    async def _forward(self, viewer: relay.Viewer) -> None:
        async for frame in viewer.frames():
            await self.send(text_data=frame)

    async def _guard(self, actor: Actor, cluster: str) -> None:
        await socket_access.changed(self.scope, actor)
        now = await socket_access.identify(self.scope)
        if now is None:
            await self._end(SIGNED_OUT, "You are signed out. Sign in again.")
        elif not now.sees(cluster):
            await self._end(FORBIDDEN, "You no longer have a role on this cluster.")
        else:
            await self._end(TRY_AGAIN, "Your grants have changed. Connect again.")

    async def _end(self, code: int, reason: str) -> None:
        """Stop the feed first: closing waits for a viewer who has stopped reading."""
        if self._viewer is not None:
            self._viewer = None
            self._cleanup.close()
            await self.close(code, reason)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                await work
            except (OSError, RuntimeError):
                return  # The socket has closed, and the server will say so.
            except Exception:
                log.exception("A viewer's feed failed")
                await self._end(SERVER_ERROR, "Podyard failed. Its log has the cause.")

        task = asyncio.create_task(run())
        self._cleanup.callback(lambda: task is asyncio.current_task() or task.cancel())


_names = database_sync_to_async(clusters.names)


def _is_resync(text: str | None) -> bool:
    try:
        return bool(msgspec.json.decode(text or "") == {"type": "resync"})
    except (msgspec.DecodeError, RecursionError):
        return False


routes: list[Any] = [
    path("ws/v1/clusters/<str:cluster>", FeedConsumer.as_asgi()),  # type: ignore[arg-type]
    re_path("", WebsocketDenier.as_asgi()),  # type: ignore[arg-type]
]
