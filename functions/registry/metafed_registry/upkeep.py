"""Looking after a running federation: finding what is wrong with it, and accepting what a drop uncovered."""

import asyncio
import time

from metafed.errors import NotFound
from metafed.routing import rules
from metafed.runtime import Runtime
from metafed.store.base import Store
from metafed.store.state import State
from metafed_registry.edits import federation_in
from metafed_registry.layout import Listed, findings_in, out_of_the_ranking
from metafed_registry.reports import Acceptance, Diagnosis
from metafed_registry.survey import Question, survey_all


async def diagnose(store: Store, state: State, federation: str) -> Diagnosis:
    sources = federation_in(state.federations, federation).ranked
    surveys = await survey_all(store, (Question(federation, source) for source in sources))
    listed = [
        Listed(source, survey.names, survey.health.indexed) for source, survey in zip(sources, surveys, strict=True)
    ]
    return Diagnosis(
        federation=federation,
        healthy=all(survey.health.status == "ok" for survey in surveys),
        sources=[survey.health for survey in surveys],
        names=await asyncio.to_thread(findings_in, listed, state.uncovered.get(federation, {})),
        warnings=out_of_the_ranking(federation, listed),
    )


async def accept(runtime: Runtime, federation: str, database: str) -> Acceptance:
    """Accepts the database that the name leads to now. Others of that name, further down, stay guarded."""
    await runtime.directory.catch_up(time.monotonic())
    running = await runtime.directory.federation(federation)
    sighting = await running.sight(database, recheck=True)
    owner = rules.owner_of(sighting)
    accepted = [source for source in sighting.uncovered if owner is None or source == owner.source.name]
    if not accepted:
        raise NotFound(f"No database named '{database}' is waiting to be accepted")

    def without_marks(state: State) -> State:
        marks = state.uncovered.get(federation, {}).get(database.lower(), ())
        return state.with_uncovered(federation, database, tuple(mark for mark in marks if mark not in accepted))

    await runtime.directory.update(without_marks)
    return Acceptance(database=owner.name if owner else database, source=owner.source.name if owner else None)
