"""The API's OpenAPI 3.1 description, made from its routes and from the types that they read and write."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec
from aiohttp import web

from spamd.console import api, schema
from spamd.console.rendering import json_response
from spamd.records.entry import Entry
from spamd.records.query import Query

_BYTES = {"schema": {"type": "string", "format": "binary"}}
_MOMENT = {"type": "string", "description": "An ISO 8601 date, or date and time; local time unless it names its zone."}

routes = web.RouteTableDef()


class _Operation(NamedTuple):
    answer: type | None
    """None is the message's own bytes."""
    body: type | None = None
    parameters: dict[str, Any] | None = None
    takes_raw_message: bool = False


@routes.get("/api/openapi.json")
async def openapi(request: web.Request) -> web.Response:
    return json_response(description())


@cache
def description() -> dict[str, Any]:
    types = [kind for kind in vars(schema).values() if isinstance(kind, type) and kind.__module__ == schema.__name__]
    _, shapes = msgspec.json.schema_components([*types, Query], ref_template="#/components/schemas/{name}")
    del shapes["_WithMessage"]
    search = shapes.pop("Query")["properties"] | {"since": _MOMENT, "before": _MOMENT}
    search |= shapes.pop("Paging")["properties"]
    envelope = shapes["Envelope"]["properties"] | {"recipient": {"type": "array", "items": {"type": "string"}}}
    learning = shapes["LearnRequest"]["properties"]
    operations = {
        api.scan: _Operation(schema.ScanResult, schema.ScanRequest, _pick(envelope, api.ENVELOPE_PARAMETERS), True),
        api.learn: _Operation(schema.LearnResult, schema.LearnRequest, _pick(learning, ("label", "id")), True),
        api.messages: _Operation(schema.MessageList, parameters=search),
        api.message: _Operation(Entry),
        api.raw_message: _Operation(None),
        api.quarantine: _Operation(schema.MessageList, parameters=search),
        api.held_message: _Operation(Entry),
        api.release: _Operation(schema.ReleaseResult, schema.ReleaseRequest, shapes["ReleaseRequest"]["properties"]),
        api.delete: _Operation(schema.Deleted),
    }
    paths: dict[str, dict[str, Any]] = {}
    for route in api.routes:
        assert isinstance(route, web.RouteDef)
        paths.setdefault(route.path, {})[route.method.lower()] = _describe(route, operations[route.handler])
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "spamd",
            "version": version("spamd"),
            "description": "Query parameters of a POST go with a body that is not JSON.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": shapes, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _describe(route: web.RouteDef, operation: _Operation) -> dict[str, Any]:
    parameters = [{"name": name, "in": "query", "schema": kind} for name, kind in (operation.parameters or {}).items()]
    if "{id}" in route.path:
        kind = {"type": "string", "pattern": "^[0-9A-Fa-f]{12}$"}
        parameters.append({"name": "id", "in": "path", "required": True, "schema": kind})
    answer = _json(operation.answer) if operation.answer else {"application/octet-stream": _BYTES}
    described = {
        "operationId": route.handler.__name__,
        "summary": route.handler.__doc__,
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done.", "content": answer},
            "default": {"description": "`error` names the cause.", "content": _json(schema.Problem)},
        },
    }
    if operation.body:
        raw = {"message/rfc822": _BYTES} if operation.takes_raw_message else {}
        described["requestBody"] = {"content": raw | _json(operation.body)}
    return described


def _json(kind: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{kind.__name__}"}}}


def _pick(properties: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: properties[name] for name in names}
