import http.client
import json
from typing import Any, NamedTuple

from pyiceberg.catalog.rest import RestCatalog

from tests.testbed.process import LOOPBACK

SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "n", "type": "long", "required": False}]}
SET_PROPERTY = {"requirements": [], "updates": [{"action": "set-properties", "updates": {"k": "v"}}]}


class Answer(NamedTuple):
    status: int
    raw: bytes
    headers: Any

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def error(self):
        assert self.body["error"]["code"] == self.status
        return self.status, self.body["error"]["type"]

    @property
    def message(self):
        return self.body["error"]["message"]


class Rest:
    """Sends paths exactly as they are written. One that starts with `/` is not below the prefix."""

    def __init__(self, port, root, token=None):
        self.port, self.root, self.token = port, root, token

    def __call__(self, method, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.token:
            headers.setdefault("authorization", f"Bearer {self.token}")
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=30)
        try:
            content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path if path.startswith("/") else f"{self.root}/{path}", content, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read(), response.headers)
        finally:
            connection.close()

    def ok(self, method, path, body=None, **headers):
        answer = self(method, path, body, **headers)
        assert answer.status in (200, 204), answer
        return answer.body if answer.raw else None

    def seed(self, namespace, *tables):
        self.ok("POST", "namespaces", {"namespace": [namespace]})
        for table in tables:
            self.ok("POST", f"namespaces/{namespace}/tables", {"name": table, "schema": SCHEMA})
        return namespace

    def names(self):
        return [name for [name] in self.ok("GET", "namespaces")["namespaces"]]

    def pyiceberg(self, **properties):
        uri = f"http://{LOOPBACK}:{self.port}/iceberg"
        token = {"token": self.token} if self.token else {}
        return RestCatalog("metafed", uri=uri, warehouse=self.root.rpartition("/")[2], **token, **properties)


def iceberg(name, rank, remote, **settings):
    return {"name": name, "rank": rank, "kind": "iceberg", "uri": remote.uri, **settings}
