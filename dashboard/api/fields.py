"""Types for values that reach the database, bounded to what it can hold."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("The year must be from 1970 to 9000")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_in_utc)]
Id = Annotated[int, Field(ge=0, lt=2**53)]
