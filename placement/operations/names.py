"""Names of Kubernetes objects, as fields of a request."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError("A name has only lower-case letters, digits, and '-' or '.' between them")
    return name


Name = Annotated[str, Field(max_length=253), AfterValidator(_checked)]
NamespaceName = Annotated[str, Field(max_length=63), AfterValidator(_checked)]
