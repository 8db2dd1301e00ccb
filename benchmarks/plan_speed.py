"""From asking for a plan to having it, through a real Podyard: python -m benchmarks.plan_speed

The first user's cluster is the demo's, in the sandbox. The large one comes from the replay server.
"""

import argparse
import math
import os
import statistics
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.measuring import cpu_seconds
from benchmarks.replay import Replay
from placement.sandbox.cluster import Sandbox
from placement.sandbox.scenes import small
from tests.support.stack import Stack
from tests.support.waiting import until

SMALL_SECONDS, LARGE_SECONDS, LARGE_BYTES = 1, 10, 10**9
SMALL_GOALS = [
    {"goal": "balance"},
    {"goal": "drain", "nodes": ["node-6"]},
    {"goal": "pack"},
    {"goal": "spread", "workload": "search/Deployment/indexer"},
    {"goal": "make-room", "rollout": "search/Deployment/ranker"},
]


def solvers_of(worker: int) -> list[int]:
    tasks = Path(f"/proc/{worker}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def solver_is_ready(worker: int) -> bool:
    """A worker loads one soon after its start, which then rests."""
    before = {pid: cpu_seconds(pid) for pid in solvers_of(worker)}
    time.sleep(0.3)
    return any(0 < spent == cpu_seconds(pid) for pid, spent in before.items())


class Memory(threading.Thread):
    """The highest sum of the peak resident sizes of the worker and its solvers, from /proc."""

    def __init__(self, worker: int) -> None:
        super().__init__(daemon=True)
        self.worker, self.peak, self.done = worker, 0, threading.Event()

    def run(self) -> None:
        while not self.done.wait(0.1):
            with suppress(OSError, IndexError):  # A solver has just ended.
                pids = [self.worker, *solvers_of(self.worker)]
                statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
                kib = sum(int(each.split("VmHWM:")[1].split()[0]) for each in statuses)
                self.peak = max(self.peak, kib * 1024)


def solve(stack: Stack, goal: dict) -> tuple[float, dict]:
    client = stack.client("operator")
    started = time.monotonic()
    path = f"/api/v1/plans/{client.post(f'{stack.cluster_path}/plans', json=goal).json()['id']}"
    plan = until(lambda: (now := client.get(path).json())["state"] != "planning" and now, 300)
    return time.monotonic() - started if plan["state"] == "ready" else math.inf, plan


def tell(seconds: float, plan: dict, more: str = "") -> None:
    marks = f"{'met' if plan['met'] else 'not met'}, {'proven' if plan['proven'] else 'not proven'}"
    print(f"{seconds:6.2f} s  {plan['summary']} ({plan['message'] or marks}){more}", flush=True)


def first_user() -> bool:
    print("The first user's cluster, median of 5:")
    with Sandbox() as sandbox:
        small.build(sandbox.api)
        with Stack(sandbox) as stack:
            pods = f"{stack.cluster_path}/pods"
            listed = stack.client("operator").get
            until(lambda: sum(p["status"] != "ready" for p in listed(pods).json()["items"]) == 1)
            until(lambda: solver_is_ready(stack.pids()["worker"]), interval=0.5)
            first = solve(stack, SMALL_GOALS[0])
            tell(*first, ", the worker's first plan")
            medians = [first[0]]
            for goal in SMALL_GOALS:
                runs = [solve(stack, goal) for _ in range(5)]
                medians.append(statistics.median(seconds for seconds, _ in runs))
                tell(medians[-1], runs[-1][1])
    return max(medians) <= SMALL_SECONDS


def spread_of(stack: Stack, plan: dict) -> str:
    """The least and the most of any node's memory that is requested, before and after."""
    nodes = stack.client("operator").get(f"{stack.cluster_path}/nodes", params={"limit": 5000})
    before = {
        n["name"]: n["requested"]["memory"] / n["capacity"]["memory"] for n in nodes.json()["items"]
    }
    after = before | {load["node"]: load["after"] / load["capacity"] for load in plan["loads"]}
    was, will = (
        f"{min(each.values()):.0%} to {max(each.values()):.0%}" for each in (before, after)
    )
    return f"; memory from {was}, to {will}"


def large(nodes: int) -> bool:
    print(f"\n{nodes:,} nodes and {30 * nodes:,} pods (replay server):")
    drained = [f"node-{number:04}" for number in range(1, 11)]
    with Replay(nodes=nodes) as replay, replay.stack() as stack:
        workload = stack.client("operator").get(f"{stack.cluster_path}/pods").json()["items"][0]
        key = "{}/{kind}/{name}".format(workload["namespace"], **workload["workload"])
        size = sum(
            pod.mould.prefix.startswith(f"{workload['workload']['name']}-") for pod in replay.pods
        )
        goals = [
            {"goal": "balance"},
            {"goal": "drain", "nodes": drained},
            {"goal": "pack"},
            {"goal": "spread", "workload": key, "counts": dict.fromkeys(replay.nodes[:size], 1)},
            {"goal": "make-room", "rollout": key},
        ]
        memory, times = Memory(stack.pids()["worker"]), []
        memory.start()
        for goal in goals:
            seconds, plan = solve(stack, goal)
            times.append(seconds)
            tell(seconds, plan, spread_of(stack, plan) if goal["goal"] == "balance" else "")
        memory.done.set()
    print(f"Peak memory of the worker and its solver: {memory.peak / 1e6:.0f} MB")
    return max(times) <= LARGE_SECONDS and 0 < memory.peak <= LARGE_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="of the large cluster, or 0")
    parser.add_argument("--large-only", action="store_true")
    options = parser.parse_args()
    held = [options.large_only or first_user(), not options.nodes or large(options.nodes)]
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
