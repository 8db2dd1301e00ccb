"""A label decides which policies match its node, so its preview says what becomes of the slots."""

from msgspec.structs import replace

from placement.cluster.mirror import View
from placement.fit.verdicts import Lines
from placement.live import clusters
from placement.live.questions import question
from placement.operations.kinds import Asker, Note, Preview
from placement.operations.nodes.controls import Label, LabelRequest
from placement.slots import store
from placement.slots.changes import Change
from placement.slots.impact import impact
from placement.slots.wishes import Resolver, Wishes


@question
def relabelled(
    view: View, wishes: Wishes, name: str, labels: dict[str, str | None], lines: Lines
) -> list[Note]:
    if (node := view.nodes.get(name)) is None:
        return []
    merged = {**node.labels, **labels}
    after = replace(node, labels={k: v for k, v in merged.items() if v is not None})
    resolver = Resolver(view, wishes)
    earlier = resolver.wants(node)
    changes = [
        Change(name, resource, now, want.count)
        for resource, want in sorted(resolver.wants(after).items())
        if want != earlier.get(resource) and (now := node.capacity.get(resource)) != want.count
    ]
    facts = [Note("slot", f"The slot policies then change {each}.", "warning") for each in changes]
    return facts + impact(view.what_if(put=[after]), changes, lines)[0] if changes else []


class LabelWithSlots(Label):
    def preview(self, asker: Asker, request: LabelRequest) -> Preview:
        preview = super().preview(asker, request)
        if (wishes := store.load(asker.cluster)).policies:
            lines = clusters.lines(asker.cluster)
            facts = relabelled.ask(asker.cluster, wishes, request.node, request.labels, lines)
            preview.facts, preview.checks = preview.facts + facts, preview.checks + facts
        return preview
