"""Reading a cluster's socket as a browser would, for tests and benchmarks."""

import json
import time

from websockets.sync.client import connect

STATUSES = ["pending", "starting", "ready", "unready", "crash-looping", "terminating"]


def pods_in(frame):
    """Each pod of a snapshot or batch, as ((namespace, name), (node, status, workload))."""
    for namespace, part in frame.get("namespaces", {}).items():
        for (prefix, kind, workload, *_), suffixes, nodes, statuses in part.get("pods", []):
            for suffix, node, status in zip(
                suffixes.split(" "), nodes, map(int, statuses), strict=True
            ):
                where = frame["names"][node] if node >= 0 else None
                yield (namespace, prefix + suffix), (where, STATUSES[status], f"{kind}/{workload}")


class Viewer:
    """Holds the server to its word: after a snapshot, no batch is missing or repeated."""

    def __init__(self, stack, token=None, *, query="", cluster=None, **options):
        self.socket = connect(
            f"{stack.url.replace('http', 'ws')}/ws/v1/clusters/{cluster or stack.cluster}{query}",
            additional_headers={"Authorization": f"Bearer {token or stack.token()}"},
            proxy=None,
            max_size=None,
            max_queue=None,
            **options,
        )
        self.frames = []
        self.pods = {}
        self.requested = {}
        self.position = None
        self.stale = "No heartbeat yet."

    def __enter__(self):
        self.socket = self.socket.__enter__()
        return self

    def __exit__(self, *details):
        self.socket.__exit__(*details)

    def until(self, condition, timeout=60):
        """Reads frames until `condition()` is true."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while not condition():
            try:
                self._take(json.loads(self.socket.recv(deadline - time.monotonic())))
            except TimeoutError:
                raise AssertionError(f"Timed out after {self.frames[-3:]}") from None

    def until_live(self):
        self.until(lambda: self.stale is None)

    def until_stale(self, cause):
        self.until(lambda: cause in (self.stale or ""))

    def count(self, type):
        return sum(frame["type"] == type for frame in self.frames)

    def _take(self, frame):
        self.frames.append(frame)
        if frame["type"] == "heartbeat":
            self.stale = frame["stale"]
        if frame["type"] == "snapshot":
            self.pods, self.requested = {}, {}
        elif frame["type"] == "batch":
            assert (frame["epoch"], frame["seq"] - 1) == self.position
        else:
            return
        self.position = frame["epoch"], frame["seq"]
        self.pods.update(pods_in(frame))
        for namespace, part in frame.get("namespaces", {}).items():
            for name in part.get("gone", []):
                del self.pods[namespace, name]
        for node, requested, _ in frame.get("loads", []):
            self.requested[frame["names"][node]] = requested
