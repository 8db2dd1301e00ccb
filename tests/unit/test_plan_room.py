"""Making room for a pending pod, or for a rollout."""

from placement.cluster.records import DaemonSet
from placement.sandbox import manifests
from tests.support import layouts
from tests.support.layouts import BIG, Layout, solve
from tests.support.mirrors import SLOT, SLOTS, WEB, gibs, owned, routes


class TestMakeRoom:
    def test_for_a_pending_pod_which_is_then_placed(self):
        layout = Layout.of("ab").app("web", [3, 2], **BIG).app("big", {"": 1}, memory="100Gi")
        proposal = solve(layout.mirror(), "make-room", pod="shop/big-0")
        assert routes(proposal) == [("b", "a"), ("", "b")]
        assert (proposal.steps[1].strategy, proposal.steps[1].after) == ("place", [1])

    def test_for_a_daemon_sets_pod_which_the_scheduler_then_places(self):
        daemon = owned(DaemonSet, "agent", "", nodeSelector={manifests.HOSTNAME: "a"}, **BIG)
        view = Layout.of("ab").app("web", [6, 2], **BIG).mirror(*daemon)
        proposal = solve(view, "make-room", pod="shop/agent-0")
        assert (routes(proposal), proposal.met) == ([("a", "b")], True)

    def test_for_a_pod_that_no_node_could_hold(self):
        layout = Layout.of("ab").app("web", [1, 1]).app("big", {"": 1}, memory="200Gi")
        proposal = solve(layout.mirror(), "make-room", pod="shop/big-0")
        assert (proposal.steps, proposal.met) == ([], False)
        assert "0 of 2 nodes fit: too little memory (2 nodes)." in proposal.blockers

    def test_for_the_surge_of_a_rollout(self):
        surge = {"strategy": layouts.rolling(1, 0)}
        layout = Layout.of("ab", memory="64Gi").app("web", [1, 1], surge, memory="24Gi")
        proposal = solve(
            layout.app("cart", [2, 2], memory="10Gi").mirror(), "make-room", rollout=WEB
        )
        assert [step.workload for step in proposal.steps] == ["Deployment/cart"]
        assert (sorted(gibs(proposal)), proposal.met) == ([34, 54], True)

    def test_a_rollout_with_every_slot_taken_gets_another(self):
        layout = Layout.of("ab", resources={SLOT: "2"})
        layout.app("web", [2, 2], {"strategy": layouts.rolling(1, 0)}, resources={SLOT: "1"})
        (step,) = solve(layout.mirror(), "make-room", SLOTS, rollout=WEB).steps
        assert (step.kind, step.slots[0].before, step.slots[0].after) == ("set-resource", 2, 3)
        assert not solve(layout.mirror(), "make-room", rollout=WEB).met
