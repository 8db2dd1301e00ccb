"""Static files, answered before Django sees the request.

With no build step, a page is some sixty small files. Django's way from ASGI to a synchronous
middleware and back costs several threads' turns for each, which was most of the server's share of
a page load.
"""

from typing import Any

from whitenoise.middleware import WhiteNoiseMiddleware

from dashboard.middleware import CONTENT_SECURITY_POLICY

_SAFEGUARDS = [
    ("Content-Security-Policy", CONTENT_SECURITY_POLICY),
    ("X-Content-Type-Options", "nosniff"),
]


class StaticFiles:
    """WhiteNoise finds the files and makes their answers: types, tags, ranges and all."""

    def __init__(self, application: Any) -> None:
        self.application = application
        self.files = WhiteNoiseMiddleware().files

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        file = self.files.get(scope["path"].removeprefix(scope.get("root_path", "")))
        if file is None:
            await self.application(scope, receive, send)
            return
        asked = {
            "HTTP_" + name.decode("latin-1").upper().replace("-", "_"): value.decode("latin-1")
            for name, value in scope["headers"]
        }
        answer = file.get_response(scope["method"], asked)
        body = b""
        if answer.file:
            with answer.file:
                body = answer.file.read()
        headers = [
            (name.lower().encode(), value.encode())
            for name, value in (*answer.headers, *_SAFEGUARDS)
        ]
        await send({"type": "http.response.start", "status": answer.status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
