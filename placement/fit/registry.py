"""Every rule, in the order in which a verdict gives its reasons."""

from collections.abc import Callable
from typing import NamedTuple

from placement.fit.case import Case, Findings
from placement.fit.rules import (
    cordon,
    host_ports,
    node_affinity,
    node_name,
    node_selector,
    pod_affinity,
    pod_anti_affinity,
    readiness,
    repelled,
    resources,
    spread,
    taints,
    unjudged,
    volume_affinity,
    volume_claims,
    volume_exclusive,
    volume_limits,
    volume_provisioning,
    volume_zone,
)


class Rule(NamedTuple):
    name: str
    check: Callable[[Case], Findings]
    #: The areas of the pod's spec that it reads. An unknown field in one of them could mean
    #: anything, so the rule is left out and `unjudged` says why.
    reads: tuple[str, ...] = ()


RULES = (
    Rule(readiness.NAME, readiness.check),
    Rule(cordon.NAME, cordon.check, ("tolerations",)),
    Rule(node_name.NAME, node_name.check),
    Rule(taints.NAME, taints.check, ("tolerations",)),
    Rule(node_selector.NAME, node_selector.check),
    Rule(node_affinity.NAME, node_affinity.check, ("affinity",)),
    Rule(resources.NAME, resources.check),
    Rule(host_ports.NAME, host_ports.check),
    Rule(volume_claims.NAME, volume_claims.check),
    Rule(volume_exclusive.NAME, volume_exclusive.check),
    Rule(volume_affinity.NAME, volume_affinity.check),
    Rule(volume_zone.NAME, volume_zone.check),
    Rule(volume_provisioning.NAME, volume_provisioning.check),
    Rule(volume_limits.NAME, volume_limits.check),
    Rule(spread.NAME, spread.check, ("topology spread", "affinity", "tolerations")),
    Rule(pod_affinity.NAME, pod_affinity.check, ("affinity",)),
    Rule(pod_anti_affinity.NAME, pod_anti_affinity.check, ("affinity",)),
    Rule(repelled.NAME, repelled.check),
    Rule(unjudged.NAME, unjudged.check),
)
