"""Moves under faults, for tests/cluster/faults and the soak. docs/soak.md has the method."""
