"""How quickly a slot policy reaches every node, and that a quiet cluster then gets no writes."""

import argparse
import os
import re
import statistics
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from placement.kube.api import Api
from placement.sandbox import layout, manifests
from placement.sandbox.cluster import Sandbox
from tests.support.stack import Stack
from tests.support.waiting import until

SLOT = "example.com/slot"
POLICY_BAR, REPAIR_BAR = 30, 2
_REQUESTS = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)


def writes(api: Api) -> Counter[str]:
    """Every client's writes so far, by resource, as the API server counts them."""
    counts: Counter[str] = Counter()
    for labels, count in _REQUESTS.findall(api.raw("/metrics").decode()):
        label = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        if label["verb"] in {"POST", "PUT", "PATCH", "APPLY", "DELETE"}:
            counts[label["resource"]] += int(float(count))
    return counts


def writes_during(api: Api, seconds: float) -> Counter[str]:
    before = writes(api)
    time.sleep(seconds)
    return writes(api) - before


def settle(api: Api) -> None:
    """Kubernetes' controllers annotate each new node and leave an Event, at a limited rate."""
    until(lambda: set(writes_during(api, 6)) <= {"leases"}, timeout=300)


def apply_policy(stack: Stack, nodes: int) -> float:
    client, shown = stack.client(), ""
    began = time.monotonic()
    body = {"resource": SLOT, "quantity": "5"}
    client.post(f"{stack.cluster_path}/slot-policies", json=body).raise_for_status()

    def finished() -> dict | None:
        nonlocal shown
        for latest in client.get(f"{stack.cluster_path}/operations?limit=1").json()["items"]:
            if latest["message"] != shown:
                shown = latest["message"]
                print(f"  {time.monotonic() - began:5.1f} s  {shown}")
            return latest if latest["finished"] else None
        return None

    state = until(finished, timeout=600, interval=0.5)["state"]
    seconds = time.monotonic() - began
    listed = stack.sandbox.api.items("/api/v1/nodes")
    right = sum(node["status"]["allocatable"].get(SLOT) == "5" for node in listed)
    if (state, right) != ("succeeded", nodes):
        raise SystemExit(f"The operation {state}, with {right} of {nodes} nodes right.")
    return seconds


def until_right(api: Api, name: str) -> float:
    began = time.monotonic()
    path = f"/api/v1/nodes/{name}"
    until(lambda: api.get(path)["status"]["capacity"].get(SLOT) == "5", interval=0.02)
    return time.monotonic() - began


def add_nodes(api: Api, count: int) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(partial(layout.add_node, api), (manifests.node(f"n{i}") for i in range(count)))
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--quiet-seconds", type=int, default=30)
    options = parser.parse_args()
    with (
        Sandbox(prepare=lambda p: add_nodes(p.api, options.nodes)) as sandbox,
        Stack(sandbox) as stack,
    ):
        api = sandbox.api
        settle(api)
        seconds = apply_policy(stack, options.nodes)
        print(f"A policy reached {options.nodes:,} nodes in {seconds:.1f} s (bar {POLICY_BAR})")
        print(f"  load average {os.getloadavg()[0]:.1f}")
        new, zeroed = [], []
        for index in range(options.rounds):
            layout.add_node(api, manifests.node(f"new{index}"))
            new.append(until_right(api, f"new{index}"))
            sandbox.kubelets.zero_extended_resources(f"n{index}")
            zeroed.append(until_right(api, f"n{index}"))
        for title, times in ("new", new), ("zeroed", zeroed):
            print(
                f"A {title} node's capacity was right in {statistics.median(times):.2f} s, "
                f"at most {max(times):.2f} s (bar {REPAIR_BAR})"
            )
        active = f"{stack.cluster_path}/operations?active=true"
        until(lambda: not stack.client().get(active).json()["items"])
        settle(api)
        quiet = writes_during(api, options.quiet_seconds)
    print(f"In {options.quiet_seconds} quiet seconds, all clients together wrote: {dict(quiet)}")
    print("  Podyard's one write is the renewal of its Lease. The API server renews its own too.")
    del quiet["leases"]
    return int(seconds > POLICY_BAR or max(new + zeroed) > REPAIR_BAR or bool(quiet))


if __name__ == "__main__":
    sys.exit(main())
