"""Adds this version's database to the folder. Run it once for a release, and never for an old one.

python -m tests.stored.make
"""

import json
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

from placement.kube import installation
from placement.sandbox.cluster import Sandbox
from tests.support.moving import Mover, move_body
from tests.support.stack import ROOT, Stack
from tests.support.waiting import until
from tests.support.yard import Yard

FOLDER = Path(__file__).parent


def use(stack, yard):
    """Leaves something in each of Podyard's tables."""
    here, there = yard.nodes(2)
    yard.deployment("web", on={here: 4}, memory="20Gi")
    mover = Mover(stack, "admin")
    mover.run(move_body(yard.pods("web")[0], there, reason="Uneven: ü, 六, <b>"))
    mover.run(
        {"kind": "set-resource", "node": here, "resource": "example.com/slot", "quantity": "4"}
    )
    policy = {"resource": "example.com/slot", "selector": yard.selector, "quantity": "5"}
    mover.client.post(f"{stack.cluster_path}/slot-policies", json=policy).raise_for_status()
    until(lambda: yard.get_node(there)["status"]["allocatable"].get("example.com/slot") == "5")
    goal = {"goal": "balance", "resource": "memory"}
    plan = mover.client.post(f"{stack.cluster_path}/plans", json=goal).json()["id"]
    until(lambda: mover.client.get(f"/api/v1/plans/{plan}").json()["steps"])
    mover.run({"kind": "plan", "plan": plan})
    stack.run("user", "create", "shopkeeper", "--role=operator", "--namespace=shop")


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    stored = FOLDER / f"{version}.sqlite3"
    with Sandbox(prepare=lambda p: installation.install(p.api)) as sandbox, Stack(sandbox) as stack:
        use(stack, Yard(sandbox))
        stack.stop()
        stack.run("backup", stored)
        head = stack.run("audit", "verify").stdout.split()[-1]
    with closing(sqlite3.connect(stored)) as database:
        database.executescript("PRAGMA page_size = 1024; VACUUM")
        operations = dict(database.execute("SELECT id, state FROM operations_operation"))
    facts = {"head": head, "operations": operations}
    stored.with_suffix(".json").write_text(json.dumps(facts, indent=2) + "\n")


if __name__ == "__main__":
    main()
