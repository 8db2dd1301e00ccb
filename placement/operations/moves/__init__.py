"""Moving a pod to a chosen node. docs/moves.md describes the procedure."""
