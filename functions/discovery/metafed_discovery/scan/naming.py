"""Table names that Hive, BigQuery and Dataplex all accept. Pure."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping

MAX_LENGTH = 128  # what a Hive 2 metastore holds
_HASH_LENGTH = 8


def plain_id(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    name = re.sub(r"[^a-z0-9]+", "_", letters.lower()).strip("_")
    if name[:1].isdigit():
        name = f"t_{name}"
    return name if 0 < len(name) <= MAX_LENGTH else _marked(name or "t", text)


def assign_ids(wanted: Mapping[str, str], kept: Mapping[str, str], taken: Iterable[str]) -> dict[str, str]:
    """All by data path. A kept id never changes; of those that want the same id, the first gets it."""
    used = {name.lower() for name in (*taken, *kept.values())}
    ids = {path: kept[path] for path in wanted if path in kept}
    for path, name in wanted.items():
        if path not in ids and name not in used:
            used.add(ids.setdefault(path, name))
    for path, name in wanted.items():
        if path not in ids:
            while name in used:
                name = _marked(name, path + name)
            used.add(ids.setdefault(path, name))
    return ids


def _marked(name: str, text: str) -> str:
    return f"{name[: MAX_LENGTH - _HASH_LENGTH - 1]}_{hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]}"
