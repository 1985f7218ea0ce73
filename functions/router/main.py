"""The router as a Cloud Run function."""

import functions_framework.aio

from metafed.web.function import FunctionApp

_app = FunctionApp("metafed_router.routes:ROUTES")


@functions_framework.aio.http
async def router(request: object) -> FunctionApp:
    return _app
