"""The watcher's process: find the cluster to follow, and follow it until told to stop."""

import contextlib
import logging
import threading

from django.utils.module_loading import autodiscover_modules

from placement.kube import config
from placement.kube.errors import BadConfig
from placement.live import bus, clusters, inventory  # noqa: F401 (declares this layer's questions)
from placement.live.watcher import Watcher

log = logging.getLogger(__name__)


def run(stopped: threading.Event) -> None:
    autodiscover_modules("questions", "listeners")
    if context := _await_context(stopped):
        Watcher(context).run(stopped)


def _await_context(stopped: threading.Event) -> str | None:
    """The current context. Until there is one, pages show why, under a stand-in name."""
    said = None
    try:
        while True:
            try:
                return config.current_context()
            except BadConfig as error:
                if str(error) != said:
                    said = str(error)
                    log.warning("%s", said)
            with contextlib.suppress(bus.RedisError):
                bus.report(clusters.UNNAMED, said)
            if stopped.wait(bus.HEARTBEAT_SECONDS):
                return None
    finally:
        if said:
            with contextlib.suppress(bus.RedisError):
                bus.withdraw(clusters.UNNAMED)
