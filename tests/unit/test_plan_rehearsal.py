"""A plan's steps are legal when made, and a change under them is found."""

import random

import pytest

from placement.cluster.records import Quota
from placement.fit.verdicts import Reason
from placement.operations.moves.assessment import Case, assess
from placement.operations.plans.conduct import Moves
from placement.planning import rehearsal
from placement.planning.stage import Stage
from tests.support import layouts, records
from tests.support.layouts import BIG, Layout, solve
from tests.support.mirrors import (
    routes,
)


@pytest.fixture(scope="module", params=[0, 1, 2])
def planned(request):
    layout = layouts.seeded(request.param, nodes=9, apps=9, fill=0.7)
    view = layout.mirror()
    proposal = solve(view, **layouts.seeded_goal(request.param, layout), time_limit=1.5)
    assert len(routes(proposal)) > 1
    return view, proposal


def test_each_step_is_what_a_real_move_would_decide(planned):
    view, proposal = planned
    stage = Stage(view, Moves())
    for step in proposal.steps:
        if step.kind == "cordon":
            stage.cordon(step.node)
            continue
        pod = stage.arrivals.get(step.follows) or view.pod(step.namespace, step.pod)
        real = assess(stage.view, Case(pod.namespace, pod.name, pod.uid, step.node, gates=False))
        assert real.refusals == []
        assert (real.approach.strategy, real.downtime) == (step.strategy, step.downtime)
        stage.assume(pod, step.node)


def test_steps_are_legal_in_every_order_that_their_links_allow(planned):
    view, proposal = planned
    for seed in range(10):
        chance, order = random.Random(seed), {}
        while left := [step for step in proposal.steps if step.number not in order]:
            step = chance.choice([step for step in left if order.keys() >= set(step.after)])
            order[step.number] = step
        assert rehearsal.rehearse(view, Moves(), list(order.values())).refusal is None


class TestRehearsal:
    @pytest.fixture
    def drain(self):
        view = Layout.of("ab").app("web", [2, 3], **BIG).mirror()
        return view, solve(view, "drain", nodes=["a"])

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda view: view.remove(view.pod("shop", "web-0")), "The pod shop/web-0 is gone"),
            (lambda view: view.remove(view.nodes["b"]), "The node b is gone"),
            (lambda view: view.put(records.pod("new", "b", memory="40Gi")), "Step 3: shop/web-"),
            (lambda view: view.put(records.pod("new", "a")), "a has 1 pod that the plan has no"),
            (
                lambda view: view.put(
                    Quota(name="q", namespace="shop", hard={"pods": 5}, used={"pods": 5})
                ),
                "downtime",
            ),
        ],
    )
    def test_a_change_under_the_plan_is_found(self, drain, change, message):
        view, proposal = drain
        change(view)
        finding = rehearsal.rehearse(view, Moves(), proposal.steps, empties=proposal.empties)
        assert isinstance(finding.refusal, Reason)
        assert message in finding.refusal.message

    def test_it_goes_on_page_by_page(self, drain):
        view, proposal = drain
        view.put(records.pod("new", "b", memory="40Gi"))
        pages = [
            rehearsal.rehearse(view, Moves(), proposal.steps, judged=n, seconds=0) for n in range(3)
        ]
        assert [(page.judged, bool(page.refusal)) for page in pages] == [
            (1, False),
            (2, False),
            (2, True),
        ]
