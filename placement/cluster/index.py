"""Values in buckets, with layers that copy a bucket only when they first change it."""

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import Any, Generic, TypeVar

B = TypeVar("B", bound=Hashable)
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_EMPTY: Mapping[Any, Any] = MappingProxyType({})


class Index(Generic[B, K, V]):
    __slots__ = ("_below", "_buckets")

    def __init__(self, below: "Index[B, K, V] | None" = None) -> None:
        self._below = below
        self._buckets: dict[B, dict[K, V]] = {}

    def get(self, bucket: B) -> Mapping[K, V]:
        found = self._buckets.get(bucket)
        if found is not None:
            return found
        return _EMPTY if self._below is None else self._below.get(bucket)

    def buckets(self) -> Mapping[B, Mapping[K, V]]:
        """All of them. In a layer, some may be empty."""
        if self._below is None:
            return self._buckets
        below = self._below.buckets()
        return {**below, **self._buckets} if self._buckets else below

    def edit(self, bucket: B) -> dict[K, V]:
        found = self._buckets.get(bucket)
        if found is None:
            found = self._buckets[bucket] = dict(self._below.get(bucket)) if self._below else {}
        return found

    def discard(self, bucket: B, key: K) -> None:
        found = self.edit(bucket)
        found.pop(key, None)
        # In a layer the empty bucket must stay, to hide the one below.
        if not found and self._below is None:
            del self._buckets[bucket]
