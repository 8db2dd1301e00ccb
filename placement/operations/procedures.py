from placement.operations.kinds import register
from placement.operations.moves.kind import Move

register(Move())
