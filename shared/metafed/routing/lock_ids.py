"""Lock ids as clients see them: a permanent source id above the source's own lock id."""

from metafed.config.source import SOURCE_ID_BITS
from metafed.errors import Unsupported

LOCAL_BITS = 63 - SOURCE_ID_BITS
GRANTED_BY_METAFED = 1


def federated_lock_id(source_id: int, local_id: int) -> int:
    if local_id <= 0:  # Hive's "no lock"
        return local_id
    if local_id >> LOCAL_BITS:
        raise Unsupported(f"The source's lock id {local_id} needs more than {LOCAL_BITS} bits")
    return source_id << LOCAL_BITS | local_id


def split_lock_id(lock_id: int) -> tuple[int, int]:
    """The source id, and the lock's id at that source."""
    return divmod(lock_id, 1 << LOCAL_BITS) if lock_id > 0 else (0, lock_id)
