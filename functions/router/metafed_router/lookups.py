"""Who owns a name, and what is in it."""

from typing import Any

from metafed.errors import InvalidRequest, NoSuchDatabase
from metafed.identity.permissions import Access
from metafed.routing import rules
from metafed.routing.rules import Sighting
from metafed.sources.base import Source
from metafed.web.request import Request
from metafed_router.askers import asker_of


async def route(request: Request) -> None:
    federation, permissions = await request.enter(request.path_values["federation"])
    request.database = name = request.query.get("database")
    if name is None:
        sightings = await federation.sightings(asker_of(request, permissions))
        await request.respond_json(
            {"databases": [_route_of(seen) for seen in sightings if permissions.sees(seen.name)]}
        )
        return
    permissions.require_sight_of(name)
    answer = _route_of(await federation.sight_for(asker_of(request, permissions), name))
    request.source = answer["source"]
    await request.respond_json(answer)


async def tables(request: Request) -> None:
    federation, permissions = await request.enter(request.path_values["federation"])
    request.database = name = request.query.get("database")
    if not name:
        raise InvalidRequest("The query needs 'database'")
    permissions.require_sight_of(name)
    owner = await federation.owner(name, recheck=True)
    request.source = owner.source.name
    lister = owner.source.catalog(asker_of(request, permissions)) if owner.source.answers_each_caller else owner.source
    names = await lister.list_tables(owner.local_name)
    readable = sorted(table for table in names if permissions.allows(Access.READ, name, table))
    await request.respond_json({"database": owner.name, "source": owner.source.name, "tables": readable})


def _route_of(sighting: Sighting[Source]) -> dict[str, Any]:
    owner = rules.owner_of(sighting)
    if owner is None:
        raise NoSuchDatabase(sighting.name)
    config = owner.source.config
    answer = {
        "database": owner.name,
        "source": config.name,
        "kind": config.kind,
        "rank": config.rank,
        "shadowed": rules.shadowed_in(sighting),
    }
    return answer | {"uncovered": True} if config.name in sighting.uncovered else answer
