"""A seeded sample of what `make soak` tries at every step."""

import random

from tests.support.faults import matrix, scenes
from tests.support.faults.rig import Rig
from tests.support.faults.trials import assert_all_struck_and_sound, wave

SEED = 4


def sample(fault, *, before=True):
    """Two points of each kind of move, and one of the rarer ways."""
    dice = random.Random(f"{SEED} {fault}")
    groups = [(matrix.cases([plot], before=before), 2) for plot in scenes.MAIN]
    groups.append((matrix.cases(scenes.RARE, before=False), 1))
    return [case for cases, size in groups for case in dice.sample(cases, size)]


def test_moves_outlast_a_killed_worker(rig, stack):
    rig.run_with()
    trials = matrix.parked(rig, sample("worker"))

    wave(rig, trials, Rig.kill_worker)

    assert_all_struck_and_sound(trials)


def test_moves_outlast_an_emptied_redis_and_writes_that_time_out(rig, stack):
    rig.run_with()
    trials = matrix.parked(rig, sample("redis"))
    trials += matrix.unanswered(rig, sample("timeout", before=False))
    before = stack.pids()

    wave(rig, trials, Rig.empty_redis)

    assert_all_struck_and_sound(trials)
    assert stack.pids()["redis"] != before["redis"]
    assert stack.pids()["worker"] == before["worker"]  # It hears the new Redis without a restart.
