"""Slowing down the guessing of passwords."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from placement.access.models import Attempt

WINDOW = timedelta(minutes=15)
# The tight limit is on the pair, so that a stranger cannot lock a user out with five requests.
MOST_BY_PAIR = 5
MOST_BY_NAME = 50
MOST_BY_ADDRESS = 50


class Throttled(Exception):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = int(wait.total_seconds()) + 1
        super().__init__(f"Too many wrong passwords. Try again in {-(-self.seconds // 60)} min.")


def attempt(name: str, address: str) -> None:
    """Count a try before its password is checked, so that parallel tries all count."""
    now, name = timezone.now(), _masked(name)
    Attempt.objects.filter(time__lt=now - WINDOW).delete()
    mine = Attempt.objects.create(name=name, address=address, time=now)
    for same, most in (
        (Q(name=name, address=address), MOST_BY_PAIR),
        (Q(name=name), MOST_BY_NAME),
        (Q(address=address), MOST_BY_ADDRESS),
    ):
        if over := Attempt.objects.filter(same).order_by("-time")[most : most + 1].first():
            mine.delete()
            raise Throttled(over.time + WINDOW - now)


def forgive(name: str, address: str) -> None:
    Attempt.objects.filter(name=_masked(name), address=address).delete()


def _masked(name: str) -> str:
    # People type their password into the field for the name.
    return salted_hmac("throttle", name.casefold(), algorithm="sha256").hexdigest()
