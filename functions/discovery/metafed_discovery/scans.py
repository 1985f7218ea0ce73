"""`POST /v1/scans`: runs the job that its body names, and answers when that is done."""

from typing import Literal

from pydantic import ValidationError

from metafed.config.base import Name, Section
from metafed.config.problems import problems_in
from metafed.errors import InvalidRequest
from metafed.web.request import Request
from metafed_discovery.refresh import refresh_ownership

MAX_BODY_BYTES = 2**16


class Scan(Section):
    job: Literal["ownership"]
    federation: Name | None = None  # all of them


async def start(request: Request) -> None:
    authenticator = request.runtime.authenticator
    request.caller = await authenticator.operator_of(request.headers)
    authenticator.require_administrator(request.caller)
    scan = _scan_in(await request.body(MAX_BODY_BYTES))
    result = await refresh_ownership(request.runtime.directory, scan.federation)
    request.federation_name = scan.federation  # only now is it known to exist, and so fit to label a metric
    await request.respond_json({"job": scan.job, **result})


def _scan_in(body: bytes) -> Scan:
    try:
        return Scan.model_validate_json(body)
    except ValidationError as error:
        causes = "; ".join(map(str, problems_in(error)))
        raise InvalidRequest(f'Expected a body such as {{"job": "ownership"}}: {causes}') from None
