"""The discovery as a Cloud Run function."""

import functions_framework.aio

from metafed.web.function import FunctionApp

_app = FunctionApp("metafed_discovery.routes:ROUTES")


@functions_framework.aio.http
async def discovery(request: object) -> FunctionApp:
    return _app
