"""How often one caller may ask. Each web process counts for itself, so this works without Redis."""

import math
import threading
import time

_MOST_KEYS = 10_000


class TooFast(Exception):
    def __init__(self, what: str, per_minute: int, wait: float) -> None:
        self.seconds = math.ceil(wait)
        super().__init__(f"More than {per_minute} {what} a minute. Try again in {self.seconds} s.")


class Limit:
    """A token bucket that holds a minute's worth."""

    def __init__(self, what: str, per_minute: int) -> None:
        self.what = what
        self.per_minute = per_minute
        self._refilled: dict[str, float] = {}  # when each caller's bucket will be full again
        self._lock = threading.Lock()

    def spend(self, key: str) -> None:
        if wait := self.wait(key):
            raise TooFast(self.what, self.per_minute, wait)

    def wait(self, key: str) -> float:
        """Take one and return 0, or return the seconds until there is one."""
        now = time.monotonic()
        with self._lock:
            debt = max(self._refilled.pop(key, now) - now, 0) + 60 / self.per_minute
            wait = max(round(debt - 60, 6), 0)
            self._refilled[key] = now + debt - (60 / self.per_minute if wait else 0)
            if len(self._refilled) > _MOST_KEYS:
                del self._refilled[next(iter(self._refilled))]  # the one heard from longest ago
            return wait
