"""A caller, however it was identified."""

from enum import Enum, auto
from typing import NamedTuple


class Trust(Enum):
    GRANTS = auto()  # may do what grants allow
    PLATFORM = auto()  # let in by the platform's IAM: may do anything in a federation that has no grants
    FULL = auto()  # on loopback, with no auth configured

    __hash__ = object.__hash__  # callers are hashed on every request, and Enum's own hash is Python code


class Caller(NamedTuple):
    name: str
    groups: tuple[str, ...] = ()
    verified: bool = False  # by a token, so the name replaces whatever `set_ugi` claims
    trust: Trust = Trust.GRANTS


ANYONE = Caller("anonymous", trust=Trust.FULL)
