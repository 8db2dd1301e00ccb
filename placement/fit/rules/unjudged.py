"""What Podyard cannot judge. Where there is any of it, the verdict is never "fits"."""

from collections.abc import Iterator

from placement.cluster.specs import PodSpec
from placement.fit.case import Case, Findings
from placement.fit.verdicts import Reason

NAME = "unjudged"


def _obscure(spec: PodSpec) -> Iterator[str]:
    for name in spec.resource_claims:
        yield f"only the scheduler can tell where its dynamic resource claim {name} can be met"
    for kind in spec.inline_disks:
        yield f"it names a {kind} disk directly, whose reach and limits Podyard cannot see"
    for gate in spec.gates:
        yield f"it waits for the scheduling gate {gate}, whose owner may narrow its nodes"
    for each in dict.fromkeys(spec.unknown):
        yield f"its {each.area} has {each.what}, which Podyard does not know"


def check(case: Case) -> Findings:
    for message in _obscure(case.pod.spec):
        yield from case.everywhere(Reason(NAME, message, certain=False, gist=message))
    if unread := case.view.undecodable():
        message = "Podyard cannot read {pod}, which takes room on this node"
        for node in case.nodes:
            for other in unread.get(node.name, ()):
                gist = "a pod that cannot be read"
                yield node.name, case.about(other, NAME, message, gist=gist, certain=False)
