from django.urls import URLPattern, URLResolver, path

from dashboard.views import grid

urlpatterns: list[URLPattern | URLResolver] = [
    path("", grid.home, name="home"),
]
