import pytest

from tests.registry.support import Api
from tests.testbed.federated import unique
from tests.testbed.server import Metafed


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Metafed({"federations": {"main": {}}}, tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture
def api(server):
    return Api(server.http_port)


@pytest.fixture
def federation(api):
    """The name of an empty federation of the test's own."""
    name = unique("federation")
    assert api("PUT", f"/v1/federations/{name}", {}).status == 201
    yield name
    api("DELETE", f"/v1/federations/{name}")


@pytest.fixture
def path(federation):
    return f"/v1/federations/{federation}"
