"""The first user's cluster, with a Podyard that may patch workloads."""

import pytest

from placement.sandbox.cluster import Sandbox
from tests.support.slots import Slots, has_rolled, memory_peaks, restart, rolling
from tests.support.stack import Stack
from tests.support.waiting import until
from tests.support.yard import Yard

GIB = 2**30
BIG = {"cpu": "10", "memory": "20Gi"}


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture(scope="module")
def stack(sandbox):
    with Stack(sandbox, env={"PODYARD_PATCH_WORKLOADS": "1"}) as running:
        yield running


def test_two_big_apps_roll_three_times_and_gain_a_node_without_passing_the_alarm_line(stack):
    with Yard(stack.sandbox) as yard:
        # Allocatable has room for six pods, which would be 94%: only the slots hold the line.
        sizes = dict.fromkeys(yard.nodes(8, allocatable={"memory": "124Gi"}), 128 * GIB)
        yard.daemon_set("agent", memory="1Gi")
        indexer, ranker = Slots(stack, yard, name="indexer"), Slots(stack, yard, name="ranker")
        indexer.policy(fit={"memory": "20Gi"}, target=50)
        ranker.policy(fit={"memory": "20Gi"})
        indexer.reach(dict.fromkeys(sizes, "3"))
        ranker.reach(dict.fromkeys(sizes, "2"))

        def roll(app):
            forecasts = indexer.read("rollouts", search=f"{yard.namespace}/{app}")["items"]
            assert forecasts[0]["forecast"]["verdict"] == "finishes"
            assert not forecasts[0]["forecast"]["past_alarm"]
            restart(yard, app)
            until(lambda: has_rolled(yard, app), timeout=120)

        with memory_peaks(yard) as peaks:
            for app, replicas, own in (("indexer", 18, indexer), ("ranker", 12, ranker)):
                spec, asks = rolling("25%", 0), {own.name: "1"}
                yard.deployment(app, replicas, spec=spec, resources=asks, **BIG)
            roll("indexer")
            roll("ranker")
            bigger = yard.node(cpu="128", memory="256Gi")
            sizes[bigger] = 256 * GIB
            indexer.reach({bigger: "6"})
            ranker.reach({bigger: "4"})
            roll("indexer")
        assert yard.counts("indexer")[bigger]
        assert 0.6 < max(peaks[node] / size for node, size in sizes.items()) < 0.9


def test_the_patch_is_applied_from_podyard_once_the_nodes_are_set_and_undone(slots, yard):
    node = yard.node()
    yard.deployment("app", 1, spec=rolling(1, 0))
    body = {"kind": "slot-workload", "namespace": yard.namespace, "workload_kind": "Deployment"}
    body |= {"name": "app", "resource": slots.name}
    slots.set({node: 0})
    assert "never finish" in slots.refusal(body, "rollout")
    slots.set({node: 2})

    def asked():
        until(lambda: has_rolled(yard, "app"))
        return yard.pods("app")[0]["spec"]["containers"][0]["resources"]["requests"].get(slots.name)

    done = slots.run(body)
    assert asked() == "1"
    slots.run(done["reverse"])
    assert asked() is None
