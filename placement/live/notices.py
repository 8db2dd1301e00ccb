"""Word to a cluster's viewers that something of Podyard's own has changed."""

import asyncio
import functools
import json
import logging
import threading
from collections.abc import Mapping
from typing import Any

from channels.layers import get_channel_layer
from django.core.serializers.json import DjangoJSONEncoder

from placement.live import bus

log = logging.getLogger(__name__)

EVERYONE = "*"


def publish(
    cluster: str, type: str, payload: Mapping[str, Any], namespace: str | None = None
) -> None:
    """Send `{"type": type, **payload}` to the viewers who may read the namespace.

    Without one it goes to those who may read the whole cluster, and with `EVERYONE` to all.
    It may be lost, so the database must hold what it says, and pages fetch that after a gap.
    """
    text = json.dumps({**payload, "type": type}, cls=DjangoJSONEncoder)
    message = {"type": "notice", "text": text, "namespace": namespace or None}
    layer = get_channel_layer()
    assert layer is not None
    try:
        sending = layer.group_send(bus.group(cluster), message)
        asyncio.run_coroutine_threadsafe(sending, _loop()).result()
    except (bus.RedisError, OSError) as error:
        log.warning("A notice of the type %s was not sent: %s", type, error)


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    """The layer keeps its connections by loop, so a loop for each notice would dial each time."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="notices", daemon=True).start()
    return loop
