"""A sign of life from a role that has no port: a file whose age a container's probe looks at."""

import contextlib
import os
from pathlib import Path


def touch() -> None:
    if path := os.environ.get("PODYARD_ALIVE_FILE", "").strip():
        with contextlib.suppress(OSError):  # The probe then fails, and says so.
            Path(path).touch()
