"""Checking the chain, and shortening it in a way that leaves it checkable."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Min

from placement.audit import chain, log
from placement.audit.models import Event, Head

_READ_BATCH = 2_000
# Every other writer waits for a batch, so it is kept to about a second.
_PRUNE_BATCH = 5_000
# SQLite has no queue for its lock. A waiting writer looks every 0.1 s, and would never get it.
_PRUNE_PAUSE_SECONDS = 0.15
# What Django raises on reading a time or a UUID that is not one.
_UNREADABLE = (ValueError, TypeError, AttributeError)


class Broken(Exception):
    """The chain does not hold. The message names the first record at fault."""


@dataclass(frozen=True)
class Mark:
    """A place in the chain. Its hash vouches for every record up to it."""

    number: int
    hash: str

    def __str__(self) -> str:
        return f"{self.number}:{self.hash}"


@dataclass(frozen=True)
class Report:
    start: Mark
    head: Mark
    pruning: Event | None


def verify(kept: Mark | None = None) -> Report:
    """Walk the whole chain, which must pass through `kept`. Others may write meanwhile."""
    while True:
        pruning = _last_pruning()
        try:
            start = _start(pruning)
            return Report(start, _walk(start, kept), pruning)
        except Broken:
            if _last_pruning() == pruning:
                raise


def prune(before: datetime, *, by: str) -> int:
    """Remove the oldest records, up to the first that is not older than `before`.

    Each batch is checked first, so that pruning cannot bury tampering, and leaves a record of
    the last hash that it took, from which the chain is checked afterwards.
    """
    newest = _head().number  # first, so that a record written meanwhile is not taken for old
    young = Event.objects.filter(time__gte=before).aggregate(id_=Min("id"))["id_"]
    last = young - 1 if young else newest
    removed = 0
    while True:
        with transaction.atomic():
            Head.objects.select_for_update().first()
            start = _start(_last_pruning())
            if start.number >= last:
                return removed
            *_, end = _follow(start, min(last, start.number + _PRUNE_BATCH))
            log.record(
                action=chain.PRUNE,
                outcome="succeeded",
                actor=by,
                message=f"Pruned records {start.number + 1} to {end.number}, "
                f"all from before {before:%Y-%m-%d %H:%M} UTC.",
                after={"through": end.number, "hash": end.hash},
            )
            Event.objects.filter(id__lte=end.number).delete()
        removed += end.number - start.number
        time.sleep(_PRUNE_PAUSE_SECONDS)


def _walk(start: Mark, kept: Mark | None) -> Mark:
    head = _head()
    if stray := Event.objects.filter(id__lte=start.number).aggregate(id_=Min("id"))["id_"]:
        raise Broken(f"Record {stray} was added among those that had been pruned.")
    end = start
    seen = start if kept and kept.number == start.number else None
    for end in _follow(start, head.number):
        if kept and end.number == kept.number:
            seen = end
    if end != head:
        raise Broken(f"Record {end.number} was changed: it is not the one that ended the chain.")
    # In this order, a record that is being written now is not taken for a forged one.
    beyond = Event.objects.filter(id__gt=head.number).aggregate(id_=Min("id"))["id_"]
    if beyond and beyond > _head().number:
        raise Broken(f"Record {beyond} was not written by Podyard.")
    if kept and kept.number < start.number:
        raise Broken(f"Record {kept.number} has been pruned, so that head cannot be checked.")
    if kept and kept.number > head.number:
        raise Broken(f"Record {head.number + 1} was removed, and all up to {kept.number}.")
    if seen != kept:
        assert kept
        raise Broken(f"The chain was rewritten at or before record {kept.number}.")
    return head


def _follow(start: Mark, last: int) -> Iterator[Mark]:
    at = start
    while at.number < last:
        stop = min(last, at.number + _READ_BATCH)
        for event in _read(at.number + 1, stop):
            if event.id != at.number + 1:
                break
            try:
                intact = chain.link(at.hash, event) == event.hash
            except _UNREADABLE:
                intact = False
            if not intact:
                raise Broken(f"Record {event.id} was changed.")
            at = Mark(event.id, event.hash)
            yield at
        if at.number < stop:
            raise Broken(f"Record {at.number + 1} was removed.")


def _read(first: int, last: int) -> Iterator[Event]:
    try:
        events = list(Event.objects.filter(id__range=(first, last)).order_by("id"))
    except _UNREADABLE as error:
        if first == last:
            raise Broken(f"Record {first} was changed.") from error
        for number in range(first, last + 1):
            yield from _read(number, number)
    else:
        yield from events


def _head() -> Mark:
    head = Head.objects.first()
    return Mark(head.number, head.hash) if head else Mark(0, "")


def _last_pruning() -> Event | None:
    prunings = Event.objects.filter(action=chain.PRUNE).order_by("-id")
    number = prunings.values_list("id", flat=True).first()
    return next(_read(number, number), None) if number else None


def _start(pruning: Event | None) -> Mark:
    if pruning is None:
        return Mark(0, "")
    try:
        start = Mark(int(pruning.after["through"]), str(pruning.after["hash"]))
    except (*_UNREADABLE, KeyError) as error:
        raise Broken(f"Record {pruning.id} was changed.") from error
    if start.number >= pruning.id:
        raise Broken(f"Record {pruning.id} was changed.")
    return start
