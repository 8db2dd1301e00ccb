"""Changes to users and tokens. Each commits together with its audit record."""

import getpass
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from urllib.parse import urljoin

from django.contrib.auth.hashers import make_password
from django.db import IntegrityError, transaction
from django.urls import reverse

from placement.access import actors, links, names, tokens
from placement.access.errors import Unacceptable
from placement.access.grants import Grant, Role, loaded, stored
from placement.access.models import Token, User
from placement.audit.log import record

FIRST_USER = "admin"


def shell_user() -> str:
    """The actor of a command: whoever can run it can also read the database."""
    try:
        return f"shell:{getpass.getuser()}"
    except (KeyError, OSError):  # a container's user may have no name
        return "shell:unknown"


def startup_link(url: str, *, always: bool = False) -> str | None:
    """A one-time link for the first admin, who is made on the first start.

    Unless `always`, there is none once that admin has a password.
    """
    with transaction.atomic():
        if not User.objects.exists():
            create_user(FIRST_USER, [Grant(Role.ADMIN)], by=actors.SYSTEM.name)
        user = User.objects.filter(name=FIRST_USER, is_active=True, issuer="").first()
        if user is None or (user.has_usable_password() and not always):
            return None
        return sign_in_link(user, url, by=actors.SYSTEM.name)


@transaction.atomic
def sign_in_link(user: User, url: str, *, by: str) -> str:
    """`url` is where Podyard is served, such as http://127.0.0.1:8000."""
    key = links.issue(user)
    _record("create-link", by, f"Made a sign-in link for {user.name}.")
    return f"{urljoin(url, reverse('sign-in-link'))}?key={key}"


@transaction.atomic
def create_user(name: str, grants: Sequence[Grant], *, by: str) -> User:
    name = names.checked(name)
    taken = Unacceptable(f"There is already a user named {name}.")
    if User.objects.filter(name__iexact=name).exists():
        raise taken
    try:
        user = User.objects.create(name=name, grants=stored(grants), password=make_password(None))
    except IntegrityError as error:
        raise taken from error
    _record("create-user", by, f"Added {name} as {_worded(user.grants)}.", after=_state(user))
    return user


@transaction.atomic
def create_token(
    name: str, grants: Sequence[Grant], *, by: str, expires: datetime | None = None
) -> tuple[Token, str]:
    token, secret = tokens.create(name, grants, by=by, expires=expires)
    message = f"Made the token {token.name}, which is {_worded(token.grants)}."
    _record("create-token", by, message, after=_token_state(token))
    return token, secret


def _record(action: str, by: str, message: str, before: Any = None, after: Any = None) -> None:
    record(
        action=action, outcome="succeeded", actor=by, message=message, before=before, after=after
    )


def _worded(grants: object) -> str:
    return " and ".join(map(str, loaded(grants))) or "nothing"


def _state(user: User) -> dict[str, Any]:
    return {"user": user.name, "active": user.is_active, "grants": _worded(user.grants)}


def _token_state(token: Token) -> dict[str, Any]:
    return {
        "token": token.name,
        "id": token.pk,
        "state": token.state,
        "grants": _worded(token.grants),
        "expires": token.expires and token.expires.isoformat(timespec="seconds"),
    }
