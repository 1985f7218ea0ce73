"""`datasets.insert` links and `datasets.delete` unlinks. Everything else that is not a read is refused."""

import orjson

from metafed.bigquery import linking
from metafed.bigquery.links import Link, source_name_for
from metafed.errors import Forbidden, InvalidRequest, ReadOnly, Unauthenticated, Unsupported
from metafed.identity.caller import Trust
from metafed.web.request import Request
from metafed_router.bigquery.resources import as_federated, dataset_resource

MAX_BODY_BYTES = 2**20

_READ_ONLY = "metafed's BigQuery endpoint is read-only: it can only link and unlink federated datasets"


async def insert_dataset(request: Request) -> None:
    federation = await _admit_administrator(request)
    wanted = _link_in(await request.body(MAX_BODY_BYTES))
    request.database = wanted.dataset
    await linking.link(request.runtime, federation, wanted)
    request.source = source_name_for(wanted.dataset)
    described = as_federated(wanted.database, str(wanted.connection))
    await request.respond_json(dataset_resource(federation, wanted.dataset, described))


async def delete_dataset(request: Request) -> None:
    federation = await _admit_administrator(request)
    request.database = request.path_values["dataset"]
    request.source = (await linking.unlink(request.runtime, federation, request.database)).source
    await request.respond(204)


async def refuse(request: Request) -> None:
    await request.enter(request.path_values["federation"])
    if request.method == "GET" or request.path_values["rest"].startswith(("jobs", "queries")):
        raise Unsupported("metafed lists and describes datasets and tables. It reads no rows and runs no jobs")
    raise ReadOnly(_READ_ONLY)


async def _admit_administrator(request: Request) -> str:
    """A link is a source, so it takes what the registry takes: never a token that a source may have been shown."""
    authenticator, federation = request.runtime.authenticator, request.path_values["federation"]
    try:
        request.caller = caller = await authenticator.operator_of(request.headers)
    except Unauthenticated:
        await request.enter(federation)
        raise Forbidden(f"{_READ_ONLY}, for an administrator with a token of the registry's audience") from None
    if caller.trust is Trust.PLATFORM:  # who may call this function says nothing about who may call the registry
        raise Forbidden("Where the platform's IAM is the gate, only the registry links datasets: use `metafed link`")
    authenticator.require_administrator(caller)
    request.federation_name = (await request.runtime.directory.federation(federation)).name
    return request.federation_name


def _link_in(body: bytes) -> Link:
    try:
        resource = orjson.loads(body)
    except orjson.JSONDecodeError:
        raise InvalidRequest("The body is not JSON") from None
    match resource:
        case {
            "datasetReference": {"datasetId": str(dataset)},
            "externalDatasetReference": {"externalSource": str(source), "connection": str(connection)},
        } if isinstance(location := resource.get("location"), str | None):
            if resource.get("access"):
                raise InvalidRequest("metafed keeps no `access` list for a dataset: use the federation's grants")
            return Link.checked(dataset, source, connection, location)
        case {"externalDatasetReference": dict()}:
            raise InvalidRequest("A federated dataset needs a datasetId, an externalSource and a connection, as text")
    raise ReadOnly(f"{_READ_ONLY}, which have an externalDatasetReference")
