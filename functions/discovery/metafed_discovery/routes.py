"""The HTTP paths of the discovery function."""

from metafed.web.app import Route
from metafed_discovery import scans

ROUTES = [Route("scans", "POST", "/v1/scans", scans.start)]
