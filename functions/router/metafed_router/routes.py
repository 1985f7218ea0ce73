"""The router's HTTP paths."""

from metafed.web.app import Route
from metafed_router import lookups

ROUTES = [
    Route("route", "GET", "/v1/route/{federation}", lookups.route),
    Route("route", "GET", "/v1/tables/{federation}", lookups.tables),
]
