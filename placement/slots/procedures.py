from placement.operations.kinds import register
from placement.slots.adoption import Adopt
from placement.slots.carrying import CarryingMove
from placement.slots.converting import Convert
from placement.slots.editing import SetResource, SetResources
from placement.slots.labelling import LabelWithSlots
from placement.slots.restoring import Restore

for kind in SetResource(), SetResources(), Restore(), Adopt(), Convert(), CarryingMove():
    register(kind)
register(LabelWithSlots())
