"""What the commands that serve the dashboard share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Mapping
from pathlib import Path

from placement.host.children import Child

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8000


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        digits = text.strip()
        if not (digits.isdecimal() and len(digits) < 20 and least <= int(digits) <= most):
            raise ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(digits)

    return parse


def add_port(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port",
        type=whole_number(1, 65535),
        default=DEFAULT_PORT,
        metavar="N",
        help="the port to listen on (default: %(default)s)",
    )


def add_host(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host",
        # To the kernel, an empty address means every address. That must be asked for by name.
        type=lambda text: text.strip().strip("[]") or LOOPBACK,
        default=LOOPBACK,
        metavar="ADDRESS",
        help="the address to listen on (default: %(default)s)",
    )


def reachable(host: str) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def podyard(command: str, *arguments: str, env: Mapping[str, str] | None = None) -> Child:
    """Starts another command by the script that started this one, installed or in a checkout."""
    script = Path(sys.argv[0]).absolute()
    return Child(f"podyard {command}", [sys.executable, script, command, *arguments], env=env)
