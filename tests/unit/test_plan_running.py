"""Which step of a plan starts next, and what it asks for."""

from types import SimpleNamespace

import pytest

from placement.operations.models import Operation
from placement.operations.moves.shapes import MoveRequest
from placement.operations.plans import running
from placement.operations.plans.record import Progress
from placement.planning.proposal import Step


def move(number, source, target, **fields):
    pod = {"namespace": "shop", "pod": f"web-{number}", "uid": "1"}
    return Step(number=number, kind="move", source=source, node=target, **pod, **fields)


@pytest.mark.parametrize(
    ("previewed", "demanded"), [("start-first", "start-first"), ("stop-first", None)]
)
def test_a_move_previewed_without_downtime_demands_that(previewed, demanded):
    body = running._body(move(1, "a", "b", strategy=previewed))
    assert MoveRequest.model_validate(body).strategy == demanded


def test_a_move_that_would_only_queue_gives_way_to_one_that_can_start(settings, monkeypatch):
    settings.PODYARD_MOVES_PER_NODE = 1
    started = []
    monkeypatch.setattr(running, "_start", lambda _, step: started.append(step.number))
    run = SimpleNamespace(
        request=SimpleNamespace(concurrency=20, pace=0), progress=Progress(rehearsed=True)
    )
    now = SimpleNamespace(
        left=[move(2, "a", "c"), move(3, "d", "c")],
        active=[Operation(kind="move", source="a", node="b")],
        done=set(),
        children={},
        tally="",
        resolved=lambda step: step,
    )
    running._start_next(run, now)
    assert started == [3]
