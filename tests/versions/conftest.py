import pytest

from tests.testbed.federated import Federated
from tests.testbed.hive_releases import Hive3Metastore, Hive4Metastore
from tests.testbed.jvm import has_jdk
from tests.testbed.maven import has_maven
from tests.testbed.process import start_together
from tests.testbed.require import require


@pytest.fixture(scope="session")
def releases(metastores, tmp_path_factory):
    """A real metastore of each major release."""
    require(has_jdk() and has_maven(), "Hive 3 and 4 need a JDK and Maven")
    three, four = Hive3Metastore(tmp_path_factory.mktemp("hive3")), Hive4Metastore(tmp_path_factory.mktemp("hive4"))
    start_together(three, four)
    with three, four:
        yield {"2.3": metastores[0], "3.1": three, "4.0": four}


@pytest.fixture(scope="module")
def prefixed(metastores, tmp_path_factory):
    """Two 2.3 metastores. The second has the prefix `pm_`, and hides databases whose names start with `hidden`."""
    second = {"prefix": "pm_", "databases": ["db_*", "default"]}
    with Federated(metastores, tmp_path_factory.mktemp("metafed"), second=second) as federated:
        yield federated
