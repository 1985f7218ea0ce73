import pytest

from metafed.config.model import Config
from metafed.errors import InvalidConfig
from metafed.settings import read_settings
from metafed_cli.listening import LOOPBACK, address_of, hosts_for, listen, refuse_own_address
from tests.testbed.server import hive_federation

EVERYWHERE = "0.0.0.0"
OIDC = {
    "METAFED_AUTH": "oidc",
    "METAFED_OIDC_ISSUER": "https://issuer.invalid",
    "METAFED_OIDC_AUDIENCE": "catalogs",
    "METAFED_OIDC_REGISTRY_AUDIENCE": "registry",
}
NETWORKS = {"METAFED_THRIFT_NETWORKS": "10.8.0.0/16=spark"}


@pytest.mark.parametrize(
    ("host", "environment", "http", "thrift"),
    [
        (LOOPBACK, {}, LOOPBACK, LOOPBACK),
        ("::1", {}, "::1", "::1"),
        ("localhost", {}, "localhost", "localhost"),
        (LOOPBACK, OIDC, LOOPBACK, None),
        (EVERYWHERE, OIDC, EVERYWHERE, None),
        (EVERYWHERE, NETWORKS, LOOPBACK, EVERYWHERE),
        (EVERYWHERE, OIDC | NETWORKS, EVERYWHERE, EVERYWHERE),
    ],
)
def test_each_port_opens_only_where_it_can_identify_callers(host, environment, http, thrift):
    assert hosts_for(host, read_settings(environment)) == (http, thrift)


@pytest.mark.parametrize("host", [EVERYWHERE, "::", "", "192.0.2.1", "::ffff:192.0.2.1", "localhost.invalid", "0"])
def test_nothing_opens_beyond_loopback_without_auth(host):
    with pytest.raises(InvalidConfig, match="METAFED_AUTH=oidc"):
        hosts_for(host, read_settings({}))


def test_serve_does_not_trust_a_platform_that_is_not_there():
    with pytest.raises(InvalidConfig, match="no platform"):
        hosts_for(LOOPBACK, read_settings({"METAFED_AUTH": "platform"}))


def test_a_taken_port_is_explained():
    with listen(LOOPBACK, 0, "--http-port") as taken:
        port = taken.getsockname()[1]
        assert address_of(taken) == f"{LOOPBACK}:{port}"
        with pytest.raises(InvalidConfig, match=r"already in use. See --host and --http-port"):
            listen(LOOPBACK, port, "--http-port")


@pytest.mark.parametrize(
    ("uri", "bound", "own"),
    [
        ("thrift://localhost:9083", LOOPBACK, True),
        ("thrift://127.0.0.1", LOOPBACK, True),
        ("thrift://0.0.0.0:9083", LOOPBACK, True),
        ("thrift://127.0.0.1:1,thrift://127.0.0.1:9083", LOOPBACK, True),
        ("http://127.0.0.1:9083/hive/main", LOOPBACK, True),
        ("thrift://127.0.0.1:9083", EVERYWHERE, True),
        ("thrift://127.0.0.1:9084", LOOPBACK, False),
        ("thrift://127.0.0.2:9083", LOOPBACK, False),
        ("thrift://192.0.2.1:9083", LOOPBACK, False),
    ],
)
def test_a_source_at_metafeds_own_address_is_recognised(uri, bound, own):
    federations = Config.model_validate(hive_federation(loop=uri)).federations
    if own:
        with pytest.raises(InvalidConfig, match=r"Source 'loop' .* own address"):
            refuse_own_address(federations, [(bound, 9083)])
    else:
        refuse_own_address(federations, [(bound, 9083)])
