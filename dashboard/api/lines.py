"""A cluster's target and alarm lines."""

from typing import Annotated, Self

import pydantic
from django.db import transaction
from ninja import Router

from dashboard.api.problems import Problem
from dashboard.callers import Request
from placement.access.grants import Role
from placement.audit import log
from placement.live import clusters, notices
from placement.live.models import Cluster

router = Router(tags=["clusters"])

PATH = "/clusters/{cluster}/lines"
Percent = Annotated[int, pydantic.Field(ge=1, le=100, description="Of a node's capacity")]


class LinesBody(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")

    target: Percent
    alarm: Percent

    @pydantic.model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.target > self.alarm:
            raise ValueError("The target line cannot be above the alarm line")
        return self


@router.get(PATH, response=LinesBody)
def get_lines(request: Request, cluster: str) -> dict[str, int]:
    clusters.require(cluster)
    return clusters.lines(cluster).percents


@router.put(PATH, response=LinesBody)
def set_lines(request: Request, cluster: str, body: LinesBody) -> LinesBody:
    """For the grid, previews, forecasts and plans. No node or pod changes."""
    request.auth.require(Role.ADMIN, cluster)
    clusters.require(cluster)
    with transaction.atomic():
        row = Cluster.objects.select_for_update().filter(name=cluster).first()
        if row is None:
            raise Problem(409, f"The cluster {cluster!r} has not been reached yet.")
        before = {"target": row.target, "alarm": row.alarm}
        row.target, row.alarm = body.target, body.alarm
        row.save(update_fields=["target", "alarm"])
        log.record(
            action="set-lines",
            outcome="succeeded",
            actor=request.auth.name,
            cluster=cluster,
            message=f"Set the target line to {body.target}% and the alarm line to {body.alarm}%.",
            before=before,
            after=body.model_dump(),
        )
    notices.publish(cluster, "lines", {}, notices.EVERYONE)
    return body
