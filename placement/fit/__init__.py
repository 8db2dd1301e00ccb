"""Where a pod fits, and why not: one module a scheduling rule. Pure Python."""
