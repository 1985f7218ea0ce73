import pytest

from tests.testbed.bigquery import LocalBigQuery
from tests.testbed.glue import Glue


@pytest.fixture(scope="package")
def aws():
    with Glue() as running:
        yield running


@pytest.fixture(scope="package")
def emulator(tmp_path_factory):
    with LocalBigQuery(tmp_path_factory.mktemp("bigquery")) as running:
        yield running
