"""The operations on metalakes and catalogs. Each gives the fields of its reply."""

from typing import Any

from pydantic import BaseModel, Field

from metafed.errors import AlreadyExists, InvalidRequest, Unsupported
from metafed.web.request import Request
from metafed_registry import changes
from metafed_registry.access import Visit, admit
from metafed_registry.edits import Edit
from metafed_registry.gravitino import catalog_edits
from metafed_registry.gravitino.catalog_edits import Alteration, Creation, parsed
from metafed_registry.gravitino.failures import (
    ConnectionFailed,
    NoSuchCatalog,
    catalog_in,
    described,
    require_metalake,
)
from metafed_registry.gravitino.properties import catalog_of

# A client refuses a server older than itself. This is the newest release whose client is tested.
API_VERSION = "1.3.1"
MAX_BODY_BYTES = 2**18

Reply = dict[str, Any]


class _Usage(BaseModel):
    in_use: bool = Field(alias="inUse")


async def version(request: Request) -> Reply:
    await admit(request)
    return {"version": {"version": API_VERSION, "compileDate": "unknown", "gitCommit": "metafed"}}


async def list_metalakes(request: Request) -> Reply:
    return {"metalakes": [_metalake(name) for name in (await admit(request)).administered]}


async def load_metalake(request: Request) -> Reply:
    return {"metalake": _metalake((await _enter(request))[1])}


async def list_catalogs(request: Request) -> Reply:
    visit, metalake = await _enter(request)
    sources = visit.state.federations[metalake].ranked
    if _flag(request, "details"):
        return {"catalogs": [catalog_of(source) for source in sources]}
    return {"identifiers": [{"namespace": [metalake], "name": source.name} for source in sources]}


async def load_catalog(request: Request) -> Reply:
    visit, metalake = await _enter(request)
    return {"catalog": catalog_of(catalog_in(visit.state.federations, metalake, request.path_values["catalog"]))}


async def create_catalog(request: Request) -> Reply:
    _, metalake = await _enter(request, to_change=True)
    creation = parsed(Creation, await request.body(MAX_BODY_BYTES))
    return await _stored(request, catalog_edits.create(metalake, creation), metalake, creation.name)


async def test_connection(request: Request) -> Reply:
    """As in Gravitino, a test that fails is answered with 200 and the error's body."""
    _, metalake = await _enter(request, to_change=True)
    creation = parsed(Creation, await request.body(MAX_BODY_BYTES))
    try:
        report, *_ = await _change(request, catalog_edits.create(metalake, creation), dry_run=True)
    except (ConnectionFailed, AlreadyExists) as error:
        return described(error)
    problems = [str(health.problem) for health in report.checked if health.status != "ok"]
    return described(ConnectionFailed("; ".join(problems))) if problems else {}


async def alter_catalog(request: Request) -> Reply:
    _, metalake = await _enter(request, to_change=True)
    name, alteration = request.path_values["catalog"], parsed(Alteration, await request.body(MAX_BODY_BYTES))
    edit = catalog_edits.alter(metalake, name, alteration)
    return await _stored(request, edit, metalake, alteration.name_after(name))


async def set_in_use(request: Request) -> Reply:
    visit, metalake = await _enter(request, to_change=True)
    catalog_in(visit.state.federations, metalake, request.path_values["catalog"])
    if not parsed(_Usage, await request.body(MAX_BODY_BYTES)).in_use:
        raise Unsupported("A catalog cannot be disabled. It can be dropped while it is in use")
    return {}


async def drop_catalog(request: Request) -> Reply:
    """It needs no `force`, since nothing in the source is touched."""
    _, metalake = await _enter(request, to_change=True)
    try:
        await _change(request, catalog_edits.drop(metalake, request.path_values["catalog"]))
    except NoSuchCatalog:
        return {"dropped": False}
    return {"dropped": True}


async def refuse_others(request: Request) -> Reply:
    await admit(request)
    raise Unsupported("Of Gravitino's API, metafed has the operations on catalogs and the listing of their schemas")


async def _enter(request: Request, to_change: bool = False) -> tuple[Visit, str]:
    visit = await admit(request)
    if to_change:
        visit.require_everything()
        if unknown := request.query.keys() - {"force", "allow_unreachable"}:  # `dry_run` must not make the change
            raise InvalidRequest(f"There is no parameter '{min(unknown)}' here")
    metalake = visit.enter(request.path_values["metalake"])
    config = require_metalake(visit.state.federations, metalake)
    if source := config.source_named(request.path_values.get("catalog", "")):
        request.source = source.name
    return visit, metalake


async def _change(request: Request, edit: Edit, dry_run: bool = False) -> changes.Changed:
    allow_unreachable = _flag(request, "allow_unreachable")
    try:
        return await changes.change(request.runtime, edit, dry_run=dry_run, allow_unreachable=allow_unreachable)
    except changes.SourceRefused as refusal:
        raise ConnectionFailed(str(refusal)) from None


async def _stored(request: Request, edit: Edit, metalake: str, name: str) -> Reply:
    report, federations, _ = await _change(request, edit)
    request.source = name
    return {"catalog": catalog_of(catalog_in(federations, metalake, name)), "warnings": report.warnings}


def _metalake(name: str) -> Reply:
    return {"name": name, "comment": None, "properties": {"in-use": "true"}, "audit": {}}


def _flag(request: Request, name: str) -> bool:
    return request.query.get(name, "").lower() == "true"
