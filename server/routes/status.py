"""What anyone may ask."""

from typing import Any

from flask import Blueprint, current_app

from ..endpoint import Call, endpoint
from ..openapi import document
from ..store import people

status = Blueprint("status", __name__)


@status.get("/healthz")
@endpoint("public", reply=dict[str, str])
def health(call: Call) -> dict[str, str]:
    """Whether the server can read its database."""
    call.service.db.read(people.forecasts_hidden)
    return {"status": "ok"}


@status.get("/openapi.json")
@endpoint("public", reply=dict[str, Any])
def openapi(call: Call) -> dict[str, Any]:
    """This API, generated from the types that validate its requests."""
    if "openapi" not in current_app.extensions:
        current_app.extensions["openapi"] = document(current_app)
    return current_app.extensions["openapi"]
