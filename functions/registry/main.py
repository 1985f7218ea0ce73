"""The registry as a Cloud Run function."""

import functions_framework.aio

from metafed.web.function import FunctionApp

_app = FunctionApp("metafed_registry.routes:ROUTES")


@functions_framework.aio.http
async def registry(request: object) -> FunctionApp:
    return _app
