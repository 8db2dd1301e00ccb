"""Small parts of a plan's messages."""

from collections.abc import Sequence

_MOST_NAMED = 3


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def too_high(node: str, resource: str, count: int, most: int) -> str:
    return f"{resource} on {node} cannot be set to {count:,}. Podyard sets counts up to {most:,}."


def listed(names: Sequence[str]) -> str:
    """Such as "a, b, c and 4 more"."""
    shown = list(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
