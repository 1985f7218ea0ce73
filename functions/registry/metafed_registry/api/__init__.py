"""The registry's HTTP API. `routes.py` loads it on first use, and has identified the caller by then."""

import functools
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError

from metafed.errors import InvalidRequest
from metafed_registry.api import federations, links
from metafed_registry.api.openapi import document_of


async def _leave_to_web_app(_: Request, error: Exception) -> NoReturn:
    if isinstance(error, RequestValidationError):
        raise InvalidRequest("; ".join(f"{detail['loc'][-1]}: {detail['msg']}" for detail in error.errors()))
    raise error


app = FastAPI(
    docs_url=None,  # these pages load scripts from other hosts
    redoc_url=None,
    exception_handlers={Exception: _leave_to_web_app, RequestValidationError: _leave_to_web_app},
    generate_unique_id_function=lambda route: route.name,
)
app.include_router(federations.router)
app.include_router(links.router)
app.openapi = functools.cache(functools.partial(document_of, app))  # type: ignore[method-assign]
