"""The HTTP paths of the registry function."""

from metafed.web.app import Route

ROUTES: list[Route] = []
