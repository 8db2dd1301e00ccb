"""Affinities, spread and tolerations.

These are read strictly. A field from a later Kubernetes could change what a constraint means, so
it is noted as unknown and not passed over.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import json

from placement.cluster.decoding.shared import Object, cached
from placement.cluster.selectors import Selector
from placement.cluster.specs import NodeTerm, PodTerm, Spread, Toleration, Unknown

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_KNOWN = {
    *(_REQUIRED, _PREFERRED, "nodeAffinity", "podAffinity", "podAntiAffinity"),
    *("nodeSelectorTerms", "matchExpressions", "matchFields", "matchLabels"),
    *("key", "operator", "values", "value", "effect", "tolerationSeconds"),
    *("labelSelector", "namespaces", "namespaceSelector", "topologyKey"),
    *("matchLabelKeys", "mismatchLabelKeys", "maxSkew", "minDomains", "whenUnsatisfiable"),
    *("nodeAffinityPolicy", "nodeTaintsPolicy"),
}
_CHOICES = {
    "operator": {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"},
    "whenUnsatisfiable": {"DoNotSchedule", "ScheduleAnyway"},
    "nodeAffinityPolicy": {"Honor", "Ignore"},
    "nodeTaintsPolicy": {"Honor", "Ignore"},
}


def _unknown(
    value: object, area: str, choices: dict[str, set[str]] = _CHOICES
) -> Iterator[Unknown]:
    if isinstance(value, list):
        for each in value:
            yield from _unknown(each, area, choices)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key not in _KNOWN:
                yield Unknown(area, f"the field {key}")
            elif key in choices and each not in choices[key]:
                yield Unknown(area, f"the {key} {each}")
            elif key not in ("matchLabels", _PREFERRED):  # free keys; no effect on a verdict
                yield from _unknown(each, area, choices)


class Affinity(NamedTuple):
    nodes: tuple[NodeTerm, ...] | None
    preferred_nodes: tuple[NodeTerm, ...]
    pods: tuple[PodTerm, ...]
    anti_pods: tuple[PodTerm, ...]
    preferred_pods: tuple[PodTerm, ...]
    unknown: tuple[Unknown, ...]


def _node_term(term: Object, weight: int = 0) -> NodeTerm:
    return NodeTerm(
        Selector.from_expressions(term.get("matchExpressions")),
        Selector.from_expressions(term.get("matchFields")),
        weight,
    )


def node_terms(required: Object | None) -> tuple[NodeTerm, ...] | None:
    if required is None:
        return None
    return tuple(map(_node_term, required.get("nodeSelectorTerms") or ()))


def _pod_term(term: Object, weight: int = 0) -> PodTerm:
    namespaces = term.get("namespaceSelector")
    return PodTerm(
        term["topologyKey"],
        Selector.from_object(term.get("labelSelector")),
        tuple(term.get("namespaces") or ()),
        None if namespaces is None else Selector.from_object(namespaces),
        tuple(term.get("matchLabelKeys") or ()),
        tuple(term.get("mismatchLabelKeys") or ()),
        weight,
        obscure=any(_unknown(term, "affinity", {})),
    )


@cached
def affinity(data: bytes) -> Affinity:
    whole = json.decode(data) or {}
    nodes, pods, anti = (whole.get(f"{each}Affinity") or {} for each in ("node", "pod", "podAnti"))
    return Affinity(
        node_terms(nodes.get(_REQUIRED)),
        tuple(_node_term(each["preference"], each["weight"]) for each in nodes.get(_PREFERRED, ())),
        tuple(map(_pod_term, pods.get(_REQUIRED) or ())),
        tuple(map(_pod_term, anti.get(_REQUIRED) or ())),
        tuple(
            _pod_term(each["podAffinityTerm"], sign * each["weight"])
            for sign, terms in ((1, pods), (-1, anti))
            for each in terms.get(_PREFERRED) or ()
        ),
        tuple(_unknown(whole, "affinity")),
    )


@cached
def spread(data: bytes) -> tuple[tuple[Spread, ...], tuple[Unknown, ...]]:
    constraints = json.decode(data) or []
    return tuple(
        Spread(
            each["topologyKey"],
            each["maxSkew"],
            Selector.from_object(each.get("labelSelector")),
            each.get("whenUnsatisfiable") == "DoNotSchedule",
            each.get("minDomains") or 1,
            tuple(each.get("matchLabelKeys") or ()),
            each.get("nodeAffinityPolicy") != "Ignore",
            each.get("nodeTaintsPolicy") == "Honor",
        )
        for each in constraints
    ), tuple(_unknown(constraints, "topology spread"))


@cached
def tolerations(data: bytes) -> tuple[tuple[Toleration, ...], tuple[Unknown, ...]]:
    # An unknown operator matters only on a node with that taint, so the taint rule reports it.
    listed = json.decode(data) or []
    return tuple(
        Toleration(
            each.get("key", ""),
            each.get("operator") or "Equal",
            each.get("value", ""),
            each.get("effect", ""),
            each.get("tolerationSeconds"),
        )
        for each in listed
    ), tuple(_unknown(listed, "tolerations", {}))
