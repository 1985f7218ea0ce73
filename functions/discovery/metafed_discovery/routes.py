"""The HTTP paths of the discovery function."""

from metafed.web.app import Route

ROUTES: list[Route] = []
