"""Whether this Podyard can change a cluster, for the page to say before anyone tries."""

import time

from django.conf import settings

from placement.kube import errors, installation
from placement.kube.api import Api, Json
from placement.live import clusters
from placement.operations import writer

# Every open page asks, and the load on the API server must not grow with their number.
REMEMBER_SECONDS = 5.0

_answers: dict[str, tuple[float, Json]] = {}


def of(cluster: str) -> Json:
    made, answer = _answers.get(cluster, (0.0, {}))
    if not answer or time.monotonic() - made > REMEMBER_SECONDS:
        api = clusters.api_for(cluster)
        support = installation.support(api)
        answer = {
            "version": support.release,
            "moves": _availability(support.obstacle),
            "writes": _availability(_against_writing(cluster, api)),
        }
        _answers[cluster] = (time.monotonic(), answer)
    return answer


def _availability(obstacle: str) -> Json:
    return {"available": not obstacle, "message": obstacle}


def _against_writing(cluster: str, api: Api) -> str:
    if settings.PODYARD_READ_ONLY:
        return "Podyard is in read-only mode."
    try:
        writer.require(cluster, api)
    except writer.NotTheWriter as error:
        return str(error)
    except errors.Forbidden as error:
        return f"Podyard can only read, because its account lacks a permission: {error}"
    return ""
