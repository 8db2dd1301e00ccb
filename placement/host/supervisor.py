"""Keeping a few programs running until this process is told to stop."""

import contextlib
import fcntl
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from placement.host import children
from placement.host.children import Child
from placement.host.errors import HostError

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 15.0
# A program that ran for this long did not fail for the same reason as the time before.
HEALTHY_SECONDS = 10.0


def exit_on_signals() -> None:
    """Turns Ctrl-C, SIGTERM and a closed terminal into a clean exit, so `with` blocks unwind."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signals.append(signal.SIGHUP)
    for number in signals:
        signal.signal(number, lambda *_: sys.exit(0))


@contextlib.contextmanager
def alone_in(folder: Path) -> Iterator[None]:
    """Holds the folder's lock, which the kernel frees however this process ends."""
    with (folder / "up.lock").open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise HostError(
                f"Podyard already runs on {folder}, as process {lock.read()}. "
                "Stop it, or set PODYARD_DATA_DIR to another folder."
            ) from None
        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield


@dataclass
class _Role:
    start: Callable[[], Child]
    child: Child | None
    since: float
    pause: float = 0


class Supervisor:
    """`record` is a JSON file that gives each role's present process id."""

    def __init__(self, record: Path) -> None:
        self._record = record
        self._roles: dict[str, _Role] = {}

    def __enter__(self) -> "Supervisor":
        return self

    def __exit__(self, *_: object) -> None:
        running = {name: role.child for name, role in self._roles.items() if role.child}
        redis = running.pop("redis", None)
        try:
            children.stop(running.values())
        finally:
            # Last, since the others say their goodbyes through it.
            children.stop([redis] if redis else [])
            self._record.unlink(missing_ok=True)

    def add(self, name: str, start: Callable[[], Child]) -> Child:
        child = start()
        self._roles[name] = _Role(start, child, time.monotonic())
        self._write_record()
        return child

    def run(self) -> NoReturn:
        while True:
            for name, role in self._roles.items():
                self._tend(name, role)
            time.sleep(0.1)

    def _tend(self, name: str, role: _Role) -> None:
        age = time.monotonic() - role.since
        if role.child is None and age >= role.pause:
            try:
                role.child, role.since = role.start(), time.monotonic()
            except HostError as error:
                self._back_off(role, 0, f"The {name} process did not start: {error}")
            self._write_record()
        elif role.child and (code := role.child.exit_code) is not None:
            role.child.kill()  # Whatever it started must not run beside its successor.
            how = f"by signal {-code}" if code < 0 else f"with status {code}"
            self._back_off(role, age, f"The {name} process ended {how}.")
            self._write_record()

    def _back_off(self, role: _Role, ran_for: float, news: str) -> None:
        doubled = role.pause * 2 if ran_for < HEALTHY_SECONDS else 0
        role.pause = min(max(doubled, FIRST_PAUSE_SECONDS), LONGEST_PAUSE_SECONDS)
        role.child, role.since = None, time.monotonic()
        print(f"{news} Starting it again in {role.pause:g} s.", file=sys.stderr, flush=True)

    def _write_record(self) -> None:
        pids = {name: role.child.pid for name, role in self._roles.items() if role.child}
        draft = self._record.with_suffix(".new")
        # A full disk is no reason to stop supervising.
        with contextlib.suppress(OSError):
            draft.write_text(json.dumps(pids))
            draft.replace(self._record)
