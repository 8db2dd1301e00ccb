"""Names and counts as people type them, checked before anything is asked of the cluster."""

from typing import Annotated, Final

from pydantic import AfterValidator, BeforeValidator

from placement.cluster import quantities, selectors
from placement.cluster.quantities import MAX_COUNT

#: In place of a count: drop the node's own, so that a policy or the adopted count holds again.
INHERIT: Final = "inherit"
#: In place of an expected count: no precondition.
ANY: Final = "any"

Setting = str | None
"""A count in digits, None for no such resource on the node, or `INHERIT`."""


def check_name(name: str) -> str:
    if not quantities.is_extended(name):
        raise ValueError(
            f"{name[:80]!r} is not an extended resource: its name needs a domain of your own, "
            "outside kubernetes.io, as in example.com/slot"
        )
    try:
        # The API server checks the name that a quota would give it.
        selectors.check_key(f"requests.{name}")
    except selectors.SelectorError:
        raise ValueError(
            f"{name[:80]!r} is not a resource name: write a lower-case domain, a slash, and up to "
            "63 letters, digits, '-', '_' or '.', as in example.com/slot"
        ) from None
    return name


def parse_count(text: str, most: int = MAX_COUNT) -> int:
    try:
        value = quantities.parse(text)
    except quantities.QuantityError:
        raise ValueError(f"{text[:64]!r} is not a count: write a whole number, such as 5") from None
    if value.denominator != 1:
        raise ValueError(f"A count is a whole number, and {text} is not")
    if not 0 <= value <= most:
        raise ValueError(f"A count is from 0 to {most:,}, and {text} is not")
    return int(value)


def setting(count: int | None) -> Setting:
    return None if count is None else str(count)


def shown(count: int | None) -> str:
    return "none" if count is None else str(count)


def _as_text(value: object) -> object:
    return str(value) if type(value) in (int, float) else value


Text = Annotated[str, BeforeValidator(_as_text)]
ResourceName = Annotated[str, AfterValidator(check_name)]
# Each comes out in plain digits, so that two spellings of one value are the same request.
Count = Annotated[Text, AfterValidator(lambda text: str(parse_count(text)))]
CountOrInherit = Annotated[
    Text, AfterValidator(lambda text: text if text == INHERIT else str(parse_count(text)))
]
Expected = Annotated[
    Text, AfterValidator(lambda text: text if text == ANY else str(parse_count(text, 2**63 - 1)))
]
