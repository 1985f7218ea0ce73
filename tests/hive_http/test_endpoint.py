"""`POST /hive/{federation}`, with Thrift's own HTTP client and with raw requests."""

import contextlib
import http.client
import socket
import struct

import pytest
from hive_metastore.ttypes import MetaException

from metafed.wire.hive_messages import HiveFailure, decode_reply, encode_call
from metafed_router.hive.call import MAX_REQUEST_BYTES
from tests.hive_http.deployment import READER, SOURCE_TOKEN, STRANGER, WRITER
from tests.hive_http.gateway import Names, post
from tests.testbed.federated import seed, unique
from tests.testbed.hive_client import make_table
from tests.testbed.process import LOOPBACK

LIST_DATABASES = encode_call("get_all_databases")


@contextlib.contextmanager
def begun(deployed, body, **headers):
    """The response to a request, with its body unread."""
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, deployed.router.http_port, timeout=60)) as connection:
        connection.request("POST", "/hive/main", body, {**deployed.authorization(), **headers})
        with connection.getresponse() as response:
            yield connection, response


def test_calls_reach_the_owner_over_either_transport(deployed):
    shop, crm = seed(deployed.first, unique()), seed(deployed.second, unique())
    client = deployed.direct()
    client.create_table(make_table(shop, "orders"))
    client.create_table(make_table(crm, "buyers"))
    assert {shop, crm} <= set(client.get_all_databases())
    assert client.get_table(f"@hive#{crm}", "buyers").dbName == crm
    assert (deployed.first.get_all_tables(shop), deployed.second.get_all_tables(crm)) == (["orders"], ["buyers"])


def test_the_path_may_end_as_hives_client_ends_it(deployed):
    assert "default" in decode_reply(post(f"{deployed.endpoint}/*", LIST_DATABASES, deployed.authorization())[2])


def test_a_call_has_one_audit_line(deployed):
    start, db, end = unique(), seed(deployed.second, unique()), unique()
    client = deployed.direct()
    for name in (start, db, end):
        client.get_all_tables(name)
    lines = deployed.audit_lines_up_to(end)
    since = lines[[line["database"] for line in lines].index(start) :]
    assert [line["database"] for line in since] == [start, db, end]
    expected = {"caller": WRITER, "endpoint": "thrift-http", "action": "get_all_tables", "source": "second"}
    assert since[1].items() >= expected.items()


def test_the_source_is_told_the_verified_user_and_given_its_own_token(deployed):
    db = seed(deployed.second, unique())
    client = deployed.direct(READER, x_actor_username="root")
    assert client.set_ugi("root", ["wheel"]) == [READER]
    client.get_all_tables(db)
    headers = deployed.second_gateway.headers_of("get_all_tables")
    assert (headers["x-actor-username"], headers["authorization"]) == (READER, f"Bearer {SOURCE_TOKEN}")


def test_missing_grants_are_hive_exceptions_with_the_reason(deployed):
    db = seed(deployed.first, unique())
    with pytest.raises(MetaException, match="Permission denied"):
        deployed.direct(READER).create_table(make_table(db, "t"))
    with pytest.raises(MetaException, match="has no grant"):
        deployed.direct(STRANGER).get_all_databases()
    assert deployed.first.get_all_tables(db) == []


@pytest.mark.parametrize(
    ("user", "federation", "body", "headers", "status"),
    [
        (None, "main", LIST_DATABASES, {}, 401),
        (STRANGER, "main", b"", {}, 403),
        (WRITER, "other", LIST_DATABASES, {}, 404),
        (WRITER, "main", b"", {}, 400),
        (WRITER, "main", LIST_DATABASES[:-1], {}, 400),
        (WRITER, "main", LIST_DATABASES * 2, {}, 400),
        (WRITER, "main", LIST_DATABASES, {"cookie": "metafed-session=x"}, 400),
        (WRITER, "main", LIST_DATABASES, {"x-metafed": "1"}, 400),
    ],
    ids=lambda value: f"{len(value)} bytes" if isinstance(value, bytes) else None,
)
def test_a_request_that_is_not_dispatched_gets_an_http_error(deployed, user, federation, body, headers, status):
    headers = {**headers, **(deployed.authorization(user) if user else {})}
    answered, _, error = post(f"{deployed.router.url}/hive/{federation}", body, headers)
    assert (answered, error[:9]) == (status, b'{"error":')


def test_an_oversized_request_fails_by_name_before_it_is_read(deployed):
    too_long = {"content-length": str(MAX_REQUEST_BYTES + 1)}
    with begun(deployed, encode_call("create_table")[:-1], **too_long) as (_, response):
        reply = response.read()
    with pytest.raises(HiveFailure, match="at most 100 MB"):
        decode_reply(reply)


def test_a_long_reply_is_chunked_and_comes_no_faster_than_it_is_read(deployed):
    db, names = seed(deployed.second, unique()), Names(100)
    deployed.second_gateway.fail("get_all_tables", names)
    with begun(deployed, encode_call("get_all_tables", db_name=db)) as (_, response):
        names.wait_until_held_up()
        assert names.sent < names.count
        assert response.chunked
        assert [len(name) for name in decode_reply(response.read())] == [2**20] * names.count


def test_the_source_is_let_go_when_the_client_leaves_a_long_reply(deployed):
    db, names = seed(deployed.second, unique()), Names(2000)
    deployed.second_gateway.fail("get_all_tables", names)
    with begun(deployed, encode_call("get_all_tables", db_name=db)) as (connection, _):
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    assert names.over.wait(30)
    assert names.sent < names.count


def test_a_long_reply_that_the_source_breaks_off_does_not_look_whole(deployed):
    def half_a_reply(handler):
        body = handler.reply_header + b"\x0f\x00\x00\x0b\x00\x00\x00\x01" + (2**23).to_bytes(4) + bytes(2**23 + 1)
        handler.answer(200, body, cut_after=2**22)

    db = seed(deployed.second, unique())
    deployed.second_gateway.fail("get_all_tables", half_a_reply)
    with pytest.raises(http.client.IncompleteRead):
        post(deployed.endpoint, encode_call("get_all_tables", db_name=db), deployed.authorization())
