"""Every federation in one document, so that one read tells an instance all it must know, and a change is atomic."""

from collections.abc import Callable

from metafed.config.base import Section
from metafed.config.model import Federations
from metafed.store.base import Body, Document, Store

COLLECTION = "state"
KEY = "federations"


class State(Section):
    federations: Federations = {}
    # federation -> database -> the sources where a drop has uncovered it, until an admin accepts it
    uncovered: dict[str, dict[str, tuple[str, ...]]] = {}
    # What `serve` last read from its config file, which tells a change to the file from a change through the API.
    last_file: Federations = {}

    def with_federations(self, federations: Federations) -> "State":
        """The marks of federations and sources that are gone go with them."""
        uncovered = {}
        for name in self.uncovered.keys() & federations.keys():
            present = {source.name for source in federations[name].sources}
            marks = {
                database: kept
                for database, holders in self.uncovered[name].items()
                if (kept := tuple(holder for holder in holders if holder in present))
            }
            if marks:
                uncovered[name] = marks
        return self.model_copy(update={"federations": federations, "uncovered": uncovered})

    def with_uncovered(self, federation: str, database: str, sources: tuple[str, ...]) -> "State":
        marks = {**self.uncovered.get(federation, {}), database.lower(): sources}
        kept = {name: holders for name, holders in marks.items() if holders}
        return self.model_copy(update={"uncovered": {**self.uncovered, federation: kept}})


def state_in(document: Document | None) -> State:
    return State.model_validate(document.body) if document else State()


async def read_state(store: Store) -> State:
    return state_in(await store.get(COLLECTION, KEY))


async def update_state(store: Store, change: Callable[[State], State]) -> State:
    """`change` may run several times, and may raise to leave the state as it is."""

    def changed(body: Body | None) -> Body:
        return change(State.model_validate(body or {})).as_written()

    return state_in(await store.update(COLLECTION, KEY, changed))
