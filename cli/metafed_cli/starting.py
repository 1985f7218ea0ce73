"""What `serve` does with its config file when it starts."""

import logging
from collections.abc import Sequence

from metafed.config.difference import differences
from metafed.config.merge import Merged, Side, merge
from metafed.config.model import Federations
from metafed.directory import Directory
from metafed.errors import Conflict
from metafed.store.state import State, read_state
from metafed_cli.listening import refuse_own_address

log = logging.getLogger("metafed")


async def adopt_config(
    directory: Directory, file: Federations, prefer: Side | None, listening_at: Sequence[tuple[str, int]]
) -> Federations:
    """Merges the file into the store. If that is refused, the store stays as it is."""

    def merged_with(state: State) -> Merged:
        merged = merge(state.last_file, file, state.federations, prefer or "file")
        if merged.conflicts and not prefer:
            raise Conflict(
                "The config file and the API have both changed these since the last start:\n"
                + "".join(f"  {conflict}\n" for conflict in merged.conflicts)
                + "Make the file agree, or start once with `--prefer file` or `--prefer api`. Nothing was changed"
            )
        refuse_own_address(merged.federations, listening_at)
        return merged

    before = await read_state(directory.store)
    after = await directory.update(
        lambda state: state.with_federations(merged_with(state).federations).model_copy(update={"last_file": file})
    )
    for conflict in merged_with(before).conflicts:
        log.warning("Settled by --prefer %s: %s", prefer, conflict)
    for difference in differences(before.federations, after.federations) if before.federations else ():
        log.info("From the config file: %s", difference)
    for difference in differences(file, after.federations):
        log.warning("Changed through the API and kept, unlike the config file: %s", difference)
    return after.federations
