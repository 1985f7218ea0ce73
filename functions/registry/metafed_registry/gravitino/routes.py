"""The paths of Gravitino's API. Their handlers are loaded on first use."""

import pkgutil

from metafed.web.app import ANY_METHOD, Route
from metafed.web.request import Request
from metafed_registry.gravitino.failures import send_error

_CATALOGS = "/api/metalakes/{metalake}/catalogs"


def _route(method: str, path: str, handler: str) -> Route:
    async def handle(request: Request) -> None:
        await request.respond_json({"code": 0} | await pkgutil.resolve_name(f"{__package__}.{handler}")(request))

    return Route("gravitino", method, path, handle, send_error)


ROUTES = [
    _route("GET", "/api/version", "catalogs:version"),
    _route("GET", "/api/metalakes", "catalogs:list_metalakes"),
    _route("GET", "/api/metalakes/{metalake}", "catalogs:load_metalake"),
    _route("GET", _CATALOGS, "catalogs:list_catalogs"),
    _route("POST", _CATALOGS, "catalogs:create_catalog"),
    _route("POST", _CATALOGS + "/testConnection", "catalogs:test_connection"),
    _route("GET", _CATALOGS + "/{catalog}", "catalogs:load_catalog"),
    _route("PUT", _CATALOGS + "/{catalog}", "catalogs:alter_catalog"),
    _route("PATCH", _CATALOGS + "/{catalog}", "catalogs:set_in_use"),
    _route("DELETE", _CATALOGS + "/{catalog}", "catalogs:drop_catalog"),
    _route("GET", _CATALOGS + "/{catalog}/schemas", "schemas:list_schemas"),
    _route(ANY_METHOD, "/api/{rest*}", "catalogs:refuse_others"),
]
