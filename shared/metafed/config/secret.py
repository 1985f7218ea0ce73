"""A secret in the configuration: always the name of an environment variable, never the value."""

import os
import re
from typing import Annotated, NewType

from pydantic import AfterValidator

from metafed.errors import InvalidConfig

# Without the prefix, whoever may define a source could have any of the process's secrets sent to its address.
PREFIX = "METAFED_SECRET_"
_REFERENCE = re.compile(rf"env:{PREFIX}[A-Z0-9_]{{1,100}}")

_Reference = NewType("_Reference", str)


class SecretMissing(InvalidConfig):
    pass


def _checked(given: str) -> str:
    if not _REFERENCE.fullmatch(given):  # what was given may be the secret itself, so it is not repeated
        raise ValueError(
            f"a secret is never written here: put it in an environment variable named {PREFIX}..., "
            f"in capitals, digits and '_', and write env:{PREFIX}NAME"
        )
    return given


Secret = Annotated[_Reference, AfterValidator(_checked)]


def reveal(secret: Secret) -> str:
    """The value, without the line break that a secret manager often leaves at its end."""
    variable = secret.removeprefix("env:")
    if value := os.environ.get(variable, "").strip():
        return value
    raise SecretMissing(f"the environment variable {variable} is not set")
