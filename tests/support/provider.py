"""A real OpenID Connect provider on loopback: Django OAuth Toolkit, in a process of its own.

Its sign-in page has a button for each person, in place of a password.
"""

import sys

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings
from django.core.management import call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import include, path

CLIENT_SECRET = "client-secret"
PEOPLE = {
    "ann": {"email": "ann@example.com", "groups": ["shop-devs", "everyone", "<b id=injected>"]},
    "bo": {"email": "bo@example.com", "groups": ["sales"]},
    "eve": {"email": "cto@example.com", "email_verified": False, "groups": ["platform"]},
}

urlpatterns = []


def sign_in(request):
    from django.contrib.auth import login, models

    if request.method == "POST":
        login(request, models.User.objects.get_or_create(username=request.POST["who"])[0])
        return HttpResponseRedirect(request.GET["next"])
    buttons = "".join(f"<button name=who value={name}>{name}</button>" for name in PEOPLE)
    return HttpResponse(f"<form method=post>{buttons}</form>")


def validator():
    from oauth2_provider.oauth2_validators import OAuth2Validator

    class Validator(OAuth2Validator):
        oidc_claim_scope = None

        def get_additional_claims(self, request):
            return {k: v for k, v in PEOPLE[request.user.username].items() if k != "groups"}

        # As at some providers, groups are only to be had from the userinfo endpoint.
        def get_userinfo_claims(self, request):
            return super().get_userinfo_claims(request) | PEOPLE[request.user.username]

    return Validator


def main(port, database):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    apps = ["auth", "contenttypes", "sessions"]
    settings.configure(
        SECRET_KEY="only for tests",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        LOGIN_URL="/sign-in",
        STATIC_URL="/static/",
        INSTALLED_APPS=[*(f"django.contrib.{app}" for app in apps), "oauth2_provider"],
        MIGRATION_MODULES=dict.fromkeys([*apps, "oauth2_provider"]),
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "OIDC_RSA_PRIVATE_KEY": key.decode(),
            "PKCE_REQUIRED": True,
            "SCOPES": dict.fromkeys(["openid", "email", "profile"], ""),
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Validator",
        },
    )
    django.setup()
    from oauth2_provider.models import Application

    globals()["Validator"] = validator()
    urlpatterns.extend([path("sign-in", sign_in), path("o/", include("oauth2_provider.urls"))])
    call_command("migrate", run_syncdb=True, verbosity=0)
    Application.objects.create(
        client_id="podyard",
        client_secret=CLIENT_SECRET,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        algorithm="RS256",
        redirect_uris="http://127.0.0.1/sign-in/oidc/callback",  # on loopback, at any port
        skip_authorization=True,
    )
    run("127.0.0.1", port, get_wsgi_application(), threading=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
