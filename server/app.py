"""The Flask application."""

import sqlite3
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, Request, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from ..schema.errors import InputError
from .endpoint import Context, answer
from .logs import log
from .monitoring import observe
from .problems import Problem
from .routes.account import account
from .routes.admin import admin
from .routes.companion import companion
from .routes.diary import diary
from .routes.exports import exports
from .routes.insights import insights
from .routes.models import models
from .routes.push import push
from .routes.status import status
from .routes.uploads import uploads
from .service import Service
from .store.people import NameTaken, NoSuchPerson
from .store.records import encode
from .store.states import UnknownPerson

BLUEPRINTS = (
    diary,
    account,
    models,
    push,
    admin,
    status,
    insights,
    exports,
    uploads,
    companion,
)

_HTTP_CODES = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}
_INPUT_CODES = {NameTaken: "name_taken", NoSuchPerson: "not_found"}


# Flask's contexts and routing would be a sixth of the cost of a sync, and these views use neither.
_DIRECT = {("GET", "/v1/sync"): "diary.pull_changes", ("POST", "/v1/sync"): "diary.push_changes"}


class _Application(Flask):
    def wsgi_app(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        route = _DIRECT.get((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        if route is None:
            return super().wsgi_app(environ, start_response)
        started, declared = time.perf_counter(), vars(self.view_functions[route])
        incoming = Request(environ, populate_request=False)
        try:
            response = answer(
                declared["spec"], declared["__wrapped__"], self.extensions["interictal"], incoming
            )
        except Exception as error:
            response = _problem_response(error)
        start_response(response.status, _finished(response, route, started).headers.to_wsgi_list())
        return [response.get_data()]

    def full_dispatch_request(self) -> Response:
        started = time.perf_counter()
        return _finished(super().full_dispatch_request(), request.endpoint or "none", started)


def _finished(response: Response, route: str, started: float) -> Response:
    # Health data must not stay in a shared cache. Views that serve none say otherwise.
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.add("X-Content-Type-Options", "nosniff")
    observe(route, response.status_code, started)
    return response


def create_app(service: Service) -> Flask:
    service.live_model()
    app = _Application(__name__, static_folder=None)
    app.url_map.merge_slashes = False
    app.extensions["interictal"] = Context(service)
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    app.register_error_handler(Exception, _problem_response)
    return app


def _problem_response(error: Exception) -> Response:
    problem = _as_problem(error)
    response = Response(encode(problem.document), problem.document.status, problem.headers)
    response.content_type = "application/problem+json"
    if problem.document.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _as_problem(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, MethodNotAllowed):
        return Problem("method_not_allowed", headers={"Allow": ", ".join(error.valid_methods or ())})
    if isinstance(error, HTTPException):
        return Problem(_HTTP_CODES.get(error.code or 400, "malformed"))
    if isinstance(error, InputError):
        return Problem(_INPUT_CODES.get(type(error), "unusable"), str(error))
    if isinstance(error, UnknownPerson):
        return Problem("unauthorized")
    log.error("request failed", exc_info=error)
    if isinstance(error, sqlite3.OperationalError | OSError):
        return Problem("storage_unavailable", headers={"Retry-After": "30"})
    return Problem("internal")
