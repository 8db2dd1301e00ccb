"""Serving under the path of PODYARD_URL, whether or not the proxy in front strips that path."""

from typing import Any


class Prefixed:
    def __init__(self, application: Any, prefix: str) -> None:
        self.application = application
        self.prefix = prefix

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        path = scope["path"]
        if path == self.prefix:
            path += "/"
        elif not path.startswith(f"{self.prefix}/"):
            path = self.prefix + path
        await self.application({**scope, "path": path, "root_path": self.prefix}, receive, send)
