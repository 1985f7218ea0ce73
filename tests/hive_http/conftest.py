import pytest

from tests.hive_http.deployment import Deployment


@pytest.fixture(scope="package")
def _deployment(metastores, tmp_path_factory):
    with Deployment(metastores, tmp_path_factory.mktemp("deployment")) as deployment:
        yield deployment


@pytest.fixture
def deployed(_deployment):
    _deployment.platform.reset()
    _deployment.second_gateway.reset()
    _deployment.first_proxy.calls.clear()
    return _deployment
