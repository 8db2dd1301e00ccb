from placement.operations.kinds import register
from placement.operations.moves.kind import Move
from placement.operations.nodes.controls import Cordon, Label, SetTaints, Uncordon
from placement.operations.plans.kind import RunPlan

register(Move())
register(RunPlan())
for control in Cordon(), Uncordon(), Label(), SetTaints():
    register(control)
