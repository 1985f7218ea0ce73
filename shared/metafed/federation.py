"""A running federation: its sources, its ownership index, and the routing rules applied to them."""

import contextlib
import dataclasses
import functools
from collections.abc import AsyncIterator, Callable
from typing import Protocol

from metafed.config.model import FederationConfig
from metafed.errors import MetafedError, NoSuchDatabase, OutcomeUnknown
from metafed.identity.permissions import Permissions
from metafed.routing import rules
from metafed.routing.ownership import Ownership
from metafed.routing.rules import Holding, Sighting
from metafed.sources.base import Source, open_source
from metafed.store.base import Store
from metafed.store.state import State


class StateKeeper(Protocol):
    store: Store
    state: State

    async def catch_up(self, moment: float) -> None: ...

    async def update(self, change: Callable[[State], State]) -> State: ...


class Federation:
    def __init__(self, name: str, config: FederationConfig, keeper: StateKeeper, earlier: "Federation | None") -> None:
        self.name = name
        self.config = config
        self._keeper = keeper
        kept = {source.name: source for source in earlier.sources if source.config in config.sources} if earlier else {}
        self.sources: list[Source] = [kept.get(source.name) or open_source(source) for source in config.ranked]
        self.by_permanent_id = {source.config.permanent_id: source for source in self.sources}
        # Takes the calls that name no database, and holds the transactions.
        self.first_hive_source = next((source for source in self.sources if source.hive), None)
        self.ownership: Ownership = (
            earlier.ownership
            if earlier and earlier.sources == self.sources
            else Ownership(name, self.sources, keeper.store, earlier.ownership if earlier else None)
        )
        self.permissions_of = functools.lru_cache(4096)(functools.partial(Permissions, grants=config.grants))

    async def sight(self, name: str, *, recheck: bool = False, everywhere: bool = False) -> Sighting[Source]:
        sighting = await self.ownership.sight(name, recheck=recheck, everywhere=everywhere)
        return self._with_marks(sighting)

    async def sightings(self) -> list[Sighting[Source]]:
        """Every database of every source, each name once."""
        await self.ownership.relist()
        return [self._with_marks(sighting) for sighting in self.ownership.sightings()]

    async def owner(self, name: str, *, recheck: bool = False) -> Holding[Source]:
        return _found(await self.ownership.sight(name, recheck=recheck))

    async def writable_owner(self, name: str) -> Holding[Source]:
        return _writable(await self._sight_for_write(name, everywhere=False))

    @contextlib.asynccontextmanager
    async def creating(self, name: str) -> AsyncIterator[Holding[Source]]:
        """Gives the place of a new database, for the block to create it there."""
        place = rules.place_new_database(await self._sight_for_write(name, everywhere=True), self.sources)
        yield place
        await self.ownership.sight(name, recheck=True)  # for the source's own spelling of it

    @contextlib.asynccontextmanager
    async def dropping(self, name: str) -> AsyncIterator[Holding[Source]]:
        """Gives the owner, for the block to drop the database there. What that uncovers is guarded beforehand."""
        sighting = await self._sight_for_write(name, everywhere=True)
        owner = _writable(sighting)
        newly = [source for source in rules.uncovered_by_drop(sighting, owner) if source not in sighting.uncovered]
        if newly:
            await self._mark(name, (*sighting.uncovered, *newly))
        try:
            yield owner
        except MetafedError as error:
            if newly and not isinstance(error, OutcomeUnknown):
                await self._mark(name, tuple(sighting.uncovered))
            raise
        self.ownership.record_drop(owner)

    async def _sight_for_write(self, name: str, everywhere: bool) -> Sighting[Source]:
        sighting = await self.ownership.sight(name, recheck=True, everywhere=everywhere)
        if moved_at := self.ownership.moved_at.get(name.lower()):
            await self._keeper.catch_up(moved_at)  # another instance may have dropped it a moment ago, and left a mark
            self.ownership.moved_at.pop(name.lower(), None)
        return self._with_marks(sighting)

    def _with_marks(self, sighting: Sighting[Source]) -> Sighting[Source]:
        marks = self._keeper.state.uncovered.get(self.name, {}).get(sighting.name.lower())
        return dataclasses.replace(sighting, uncovered=marks) if marks else sighting

    async def _mark(self, name: str, sources: tuple[str, ...]) -> None:
        await self._keeper.update(lambda state: state.with_uncovered(self.name, name, sources))


def _found(sighting: Sighting[Source]) -> Holding[Source]:
    owner = rules.owner_of(sighting)
    if owner is None:
        raise NoSuchDatabase(sighting.name)
    return owner


def _writable(sighting: Sighting[Source]) -> Holding[Source]:
    owner = _found(sighting)
    rules.require_writable(owner.source)
    rules.require_accepted(sighting, owner)
    return owner
