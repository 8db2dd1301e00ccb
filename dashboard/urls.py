from django.urls import URLPattern, URLResolver, path

from dashboard.api import api, openapi
from dashboard.views import grid, health, sign_in

urlpatterns: list[URLPattern | URLResolver] = [
    path("", grid.home, name="home"),
    path("clusters/<str:cluster>/", grid.grid, name="grid"),
    path("sign-in", sign_in.sign_in, name="sign-in"),
    path("sign-in/link", sign_in.by_link, name="sign-in-link"),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("api/v1/docs", openapi.docs, name="api-docs"),
    path("api/v1/", api.urls),
]
