"""Moves under faults drawn at random: Podyard's own and the cluster's, several to a move."""

import itertools
import random
from collections import Counter

from tests.support.faults import changes, scenes, verdict
from tests.support.faults.rig import Rig
from tests.support.faults.traps import Park, Trap, break_connection, withhold
from tests.support.faults.trials import Trial, wave

# Some of a wave are parked for its outage, which finds the others wherever they happen to be.
WAVE, PARKED = 25, 10
OUTAGES = (
    *(Rig.kill_worker, Rig.empty_redis, Rig.kill_everything),
    *(Rig.restart_api_server, Rig.kill_watcher),
)
WEIGHTS = [
    (scenes.START_FIRST, 9),
    (scenes.STOP_FIRST, 4),
    (scenes.STOP_FIRST_GENERATED, 3),
    (scenes.BLOCKED, 1),
    (scenes.ROLL_BACK, 1),
    (scenes.RECREATE, 1),
    (scenes.GATE, 1),
]
CHANGE_CHANCE, CONNECTION_CHANCE = 0.6, 0.4
READY_SECONDS = 15


def draw(rig, dice, outage, struck, *, parked):
    offered = [each for each in WEIGHTS if rig.has_gates or each[0] is not scenes.GATE]
    [plot] = dice.choices(*zip(*offered, strict=True))
    trial = Trial(rig, plot, ready_timeout=READY_SECONDS)
    trial.title += outage.__name__

    def add(name, act):
        def count_and_act(call):
            struck[name] += 1
            act(call)

        trial.traps.append(Trap(point := dice.choice(plot.points()), count_and_act))
        trial.title += f"; {name} at {point}"

    def change(_):
        trial.ending = None
        chosen(trial)

    if dice.random() < CHANGE_CHANCE and plot is not scenes.RECREATE:
        chosen = dice.choice(changes.ALL)
        add(chosen.__name__, change)
    if dice.random() < CONNECTION_CHANCE or not (trial.traps or parked):
        act = dice.choice([withhold, break_connection])
        add(act.__name__, act)
    if parked:
        trial.traps.append(Park(point := dice.choice(plot.points())))
        trial.title += f"; parked at {point}"
    if outage is Rig.restart_api_server:
        trial.ending = None  # It may ignore holds for a while.
    return trial


def test_no_move_is_stuck_or_misreported_or_leaves_anything(rig, report, pytestconfig):
    count, seed = pytestconfig.getoption("moves"), pytestconfig.getoption("seed")
    dice = random.Random(f"{seed} {rig.version}")
    outages = itertools.cycle(dice.sample(OUTAGES, len(OUTAGES)))
    done, met, struck = [], [], Counter()
    while left := min(WAVE, count - len(met)):
        outage = next(outages)
        trials = [draw(rig, dice, outage, struck, parked=n < PARKED) for n in range(left)]
        wave(rig, trials, outage)
        struck[outage.__name__] += 1
        done += trials
        # A move can end before the point that was drawn for it. It is judged, but does not count.
        met += [trial for trial in trials if any(trap.sprung for trap in trial.traps)]
        print(
            f"\n{len(met)} moves, after {outage.__name__}",
            *(t for t in trials if t.complaints),
            sep="\n",
            end="",
        )

    def listed(counts):
        return ", ".join(f"{name.replace('_', ' ')} {n}" for name, n in counts.most_common())

    failures = Counter(dict.fromkeys(verdict.BARS, 0))
    failures.update(bar for trial in done for bar in dict(trial.complaints))
    report(
        f"{len(met)} moves met random faults, and {len(done) - len(met)} none; seed {seed}",
        f"faults: {listed(struck)}",
        f"endings: {listed(Counter(trial.operation['state'] for trial in met))}",
        f"failures: {listed(failures)}",
    )
    assert failures.total() == 0
