"""Pages and the API over HTTP, and each cluster's feed over a websocket."""

import os

from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.asgi import get_asgi_application

from dashboard.body_limit import BodyLimit
from dashboard.prefix import Prefixed

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dashboard.settings")
http = BodyLimit(get_asgi_application())

from dashboard.consumers import routes  # noqa: E402 (needs the apps to be loaded)
from dashboard.static_files import StaticFiles  # noqa: E402

application = Prefixed(
    ProtocolTypeRouter({"http": StaticFiles(http), "websocket": URLRouter(routes)}),
    settings.FORCE_SCRIPT_NAME or "",
)
