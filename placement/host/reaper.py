"""Clears up after a parent that was killed. It runs as a script, with the standard library only.

The parent writes a JSON line for each process group or folder that it takes on or lets go. The
pipe closes when the parent ends, however it ends. Linux's parent-death signal would not do: it
fires when a *thread* ends, misses grandchildren, and macOS lacks it.
"""

import contextlib
import json
import os
import shutil
import signal
import sys


def main() -> None:
    held: set[int | str] = set()
    for line in sys.stdin:
        keep, item = json.loads(line)
        if keep:
            held.add(item)
        else:
            held.discard(item)
    for group in held:
        if isinstance(group, int):
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
    for folder in held:
        if isinstance(folder, str):
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
