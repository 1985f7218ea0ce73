"""Skip a test whose prerequisite is missing, except in CI, where a skip would hide a broken set-up."""

import os

import pytest


def require(condition: object, reason: str) -> None:
    if condition:
        return
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"required in CI: {reason}", pytrace=False)
    pytest.skip(reason, allow_module_level=True)
