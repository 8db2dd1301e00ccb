"""The API's description, and a page to read and try it."""

from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from ninja import Router
from ninja.openapi.docs import Swagger

from dashboard.api import problems
from dashboard.callers import Request, page

router = Router()


@router.get("/openapi.json", include_in_schema=False, url_name="openapi-json")
def document(request: Request) -> dict[str, Any]:
    from dashboard.api import api

    schema = api.get_openapi_schema(path_prefix=reverse("api:api-root"))
    schema["components"]["schemas"]["Problem"] = problems.SCHEMA
    content = {problems.CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path in schema["paths"].values():
        for operation in path.values():
            operation["responses"]["default"] = {"description": "Problem", "content": content}
    return schema


@page
def docs(request: Request) -> HttpResponse:
    from dashboard.api import api

    # Without this, Swagger UI sends the document's address to an online validator.
    return Swagger({"validatorUrl": None}).render_page(request, api)
