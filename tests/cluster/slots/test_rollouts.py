"""Forecasts against real rollouts, by the real controller and scheduler."""

import pytest

from tests.support.slots import deployment_path, facts, has_rolled, memory_peaks, restart, rolling
from tests.support.waiting import until

GIB = 2**30
BIG = {"cpu": "10", "memory": "20Gi"}


def outlook(slots, verdict):
    def seen():
        (found,) = slots.read("rollouts", search=f"{slots.yard.namespace}/")["items"] or [None]
        assert found
        assert found["forecast"]["verdict"] == verdict, found
        return found

    return until(seen)


def is_stuck(yard):
    """The controller has nothing left to do, and the scheduler has turned its new pod down."""
    events = yard.api.items(f"/api/v1/namespaces/{yard.namespace}/events")
    pending = {pod["metadata"]["name"] for pod in yard.pods() if "nodeName" not in pod["spec"]}
    refused = {e["involvedObject"]["name"] for e in events if e["reason"] == "FailedScheduling"}
    return pending and pending <= refused


@pytest.mark.parametrize("cure", ["slots", "surge"])
def test_full_slots_deadlock_as_warned_and_each_cure_works(slots, yard, cure):
    first, second = yard.nodes(2)
    slots.set({first: 3, second: 2})
    layout = {first: 2, second: 2}
    yard.deployment("app", on=layout, spec=rolling(1, 0), resources={slots.name: "1"}, **BIG)
    outlook(slots, "finishes")
    tighten = slots.body(first, "2")
    seen = slots.preview(tighten, settled=lambda preview: "rollout" in facts(preview))
    assert "would deadlock" in facts(seen)["rollout"]
    slots.run(tighten)
    more_slots, other_surge = outlook(slots, "deadlock")["cures"]
    restart(yard, "app")
    until(lambda: is_stuck(yard))
    assert yard.counts("app") == layout
    if cure == "slots":
        slots.set(more_slots["counts"])
    else:
        assert "`maxUnavailable: 1`" in other_surge["message"]
        yard.api.patch(deployment_path(yard, "app"), {"spec": rolling(1, 1)})
    until(lambda: has_rolled(yard, "app"))


def test_a_lack_of_memory_deadlocks_too(slots, yard):
    yard.deployment("app", on={yard.node(memory="50Gi"): 2}, spec=rolling("25%", "25%"), **BIG)
    assert "lack of memory" in outlook(slots, "deadlock")["forecast"]["message"]
    restart(yard, "app")
    until(lambda: is_stuck(yard))
    assert len(yard.ready_pods("app")) == 2


def test_a_workload_is_guided_onto_slots_and_off_again(slots, yard):
    first, second = yard.nodes(2)
    yard.deployment("app", on={first: 5, second: 2}, spec=rolling(1, 0), **BIG)
    helm = {"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}}
    yard.api.patch(deployment_path(yard, "app"), helm)
    subject = {"namespace": yard.namespace, "workload_kind": "Deployment", "name": "app"}
    subject["resource"] = slots.name

    def guide(**more):
        return slots.client.post(f"{slots.path}/slots/previews", json=subject | more).json()

    until(lambda: "Helm" in str(guide().get("facts")))
    onto = guide()
    counts = {row["node"]: row["proposed"] for row in onto["counts"]}
    assert counts == {first: 4, second: 4}
    assert onto["forecast"]["verdict"] == "finishes"
    assert "Old pods hold memory but no slot" in facts(onto)["peak"]
    assert not onto["can_apply"]
    slots.set(counts)
    slots.refusal({"kind": "slot-workload", **subject}, "not-allowed")
    with memory_peaks(yard) as peaks:
        yard.api.patch(deployment_path(yard, "app"), onto["patch"], "strategic")
        until(lambda: has_rolled(yard, "app"))
    assert 80 * GIB <= max(peaks.values()) <= onto["forecast"]["peak"] * 128 * GIB
    assert sorted(yard.counts("app").values()) == [3, 4]

    until(lambda: guide()["converted"])
    yard.api.patch(deployment_path(yard, "app"), guide(slotted=False)["patch"], "strategic")
    until(lambda: guide(slotted=False)["converted"])
