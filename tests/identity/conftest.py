import pytest

from tests.testbed.issuer import Issuer


@pytest.fixture
def issuer():
    with Issuer() as running:
        yield running
