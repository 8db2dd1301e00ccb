"""Tests wait on conditions, never on the clock."""

import inspect
import time


def until(condition, timeout=60, interval=0.05):
    """Calls `condition` until it returns something true, and returns that.

    A condition may also assert: it is then met once it passes and returns anything true, and its
    last failure is shown if time runs out.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        failure = result = None
        try:
            if result := condition():
                return result
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            source = inspect.getsource(condition) if inspect.isfunction(condition) else condition
            raise AssertionError(f"Still {result!r} after {timeout} s:\n{source}") from failure
        time.sleep(interval)
        interval = min(interval * 1.5, max(interval, 0.5))
