"""A scan as `GET /v1/scans/{id}` shows it."""

import re
from datetime import UTC, datetime
from typing import Any

from metafed.errors import NotFound
from metafed.lakes.status import open_actions
from metafed.lakes.zones import zone_in
from metafed.store.base import Store
from metafed.store.state import State
from metafed_discovery.lakes.runs import COLLECTION, SCAN_ID, Run, Tally, Work, created_at

MAX_ACTIONS = 1000


async def runs_of(store: Store, scan: str) -> list[tuple[Run, list[Work]]]:
    """Each with its pieces."""
    documents = store.scan(COLLECTION, scan, page_size=500)
    bodies = {each.key: each.body async for each in documents} if re.fullmatch(SCAN_ID, scan) else {}
    if scan not in bodies:
        raise NotFound(f"There is no scan '{scan:.100}'. A scan's record is kept for three days")
    runs = {key: Run.model_validate(body) for key, body in bodies.items() if key.count("/") == 1}
    return [
        (run, [Work.model_validate(bodies.get(run.piece_key(key, number), {})) for number in range(run.pieces)])
        for key, run in runs.items()
    ]


async def described(store: Store, state: State, scan: str) -> dict[str, Any]:
    found = await runs_of(store, scan)
    runs = [run for run, _ in found]
    tallies = [run.tally if run.ended else sum((each.tally for each in pieces), run.tally) for run, pieces in found]
    ended = all(run.ended for run in runs)
    actions = await _actions(store, state, runs) if ended else []
    return {
        "job": "lakes",
        "id": scan,
        "state": ("failed" if any(run.error for run in runs) else "done") if ended else "running",
        "created": datetime.fromtimestamp(created_at(scan), UTC),
        "progress": sum(tallies, Tally()).model_dump(),
        "assets": [
            {
                **run.model_dump(include={"lake", "zone", "asset", "state", "error", "published"}),
                "progress": tally.model_dump(),
                "pieces": {"total": run.pieces, "done": sum(piece.ended for piece in pieces)},
            }
            for (run, pieces), tally in zip(found, tallies, strict=True)
        ],
        "actions": actions[:MAX_ACTIONS],
        "more_actions": max(len(actions) - MAX_ACTIONS, 0),
    }


async def _actions(store: Store, state: State, runs: list[Run]) -> list[dict[str, Any]]:
    """Those that are open now."""
    scanned = {(run.lake, run.zone, run.asset) for run in runs}
    found = []
    for lake, name in dict.fromkeys((run.lake, run.zone) for run in runs):
        if lake in state.lakes and name in state.lakes[lake].zones:
            for asset, (action, _) in await open_actions(store, zone_in(state, lake, name)):
                if (lake, name, asset) in scanned:
                    where = {"lake": lake, "zone": name, "asset": asset, "entity": action.entity_id}
                    found.append({**where, "kind": action.kind, "issue": action.issue, "locations": action.locations})
    return found
