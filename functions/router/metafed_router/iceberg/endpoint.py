"""`/iceberg/v1/...`: Iceberg REST."""

from urllib.parse import unquote

from metafed.errors import InvalidRequest
from metafed.web.app import MethodNotAllowed
from metafed.web.request import MARKER, Request
from metafed_router.iceberg.call import Call
from metafed_router.iceberg.capabilities import configuration
from metafed_router.iceberg.dispatch import dispatch
from metafed_router.iceberg.operations import FIRST_STEPS, operation_at
from metafed_router.iceberg.tokens import relay_token_request
from metafed_router.iceberg.warehouse import enter


async def iceberg_rest(request: Request) -> None:
    if MARKER[0] in request.headers:  # waiting for the reply's marker would not end a loop of federations
        raise InvalidRequest("A federation cannot be a source of a federation")
    steps = request.path_values["rest"].removesuffix("/").split("/")
    prefix = "" if steps[0] in FIRST_STEPS else unquote(steps.pop(0))
    if steps == ["oauth", "tokens"]:
        _require_method(request, "POST")
        await relay_token_request(request, prefix)
    elif steps == ["config"]:
        _require_method(request, "GET")
        request.action = "getConfig"
        warehouse = await enter(request, prefix or request.query.get("warehouse", ""))
        await request.respond_json(await configuration(request, warehouse))
    else:
        warehouse = await enter(request, prefix)
        operation = operation_at(request.method, steps)
        request.action = operation.name
        call = Call(request, operation, steps)
        if request.method == "POST":
            await call.read_body()
        answer = await dispatch(warehouse, call)
        await answer()


def _require_method(request: Request, method: str) -> None:
    if request.method != method:
        raise MethodNotAllowed(f"{request.method} is not allowed here, only {method}")
