"""Each of Podyard's own faults at each point of a move."""

from tests.support.faults import scenes
from tests.support.faults.rig import Rig
from tests.support.faults.traps import Park, Trap, withhold
from tests.support.faults.trials import Trial

# A worker has 16 threads, and a parked move keeps one.
WAVE = 14
OUTAGES = {"worker killed": Rig.kill_worker, "Redis emptied": Rig.empty_redis}


def cases(plots, *, before):
    return [(plot, point) for plot in plots for point in plot.points(before=before)]


def everywhere(*, before):
    """Both kinds of move at every point, and the rarer ways after each call of their own."""
    return cases(scenes.MAIN, before=before) + cases(scenes.RARE, before=False)


def parked(rig, some):
    return [Trial(rig, plot, Park(point)) for plot, point in some]


def unanswered(rig, some):
    return [Trial(rig, plot, Trap(point, withhold)) for plot, point in some]
