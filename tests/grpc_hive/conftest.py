import pytest

from tests.grpc_hive.support import Client
from tests.testbed.federated import Federated


@pytest.fixture(scope="package")
def shared(metastores, tmp_path_factory):
    with Federated(metastores, tmp_path_factory.mktemp("metafed")) as federated:
        yield federated


@pytest.fixture
def client(shared):
    with Client(shared.server.grpc_port) as connected:
        yield connected
    for proxy in shared.proxies:
        proxy.heal()
