import pytest

from tests.testbed.federated import Federated


@pytest.fixture(scope="module")
def shared(metastores, tmp_path_factory):
    """Both metastores behind one metafed, for tests that break nothing."""
    with Federated(metastores, tmp_path_factory.mktemp("metafed")) as federated:
        yield federated


@pytest.fixture
def federate(metastores, tmp_path):
    """Starts a metafed of the test's own. `first` and `second` are extra settings of the two sources."""
    started = []

    def start(**settings):
        started.append(Federated(metastores, tmp_path / f"metafed{len(started)}", **settings))
        return started[-1].__enter__()

    yield start
    for federated in started:
        federated.close()
