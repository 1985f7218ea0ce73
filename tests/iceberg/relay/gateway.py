"""A front for a real Iceberg catalog, with what that lacks: a prefix, tokens, rights, storage access and faults."""

import fnmatch
import http.client
import http.server
import json
import secrets
import threading
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import jwt
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.testbed.process import LOOPBACK

BASE = "/api/catalog"
PREFIX = "tenants/one"
SEPARATOR = "%7C"
CLIENT = "robot:s3cr3t"


class Seen(NamedTuple):
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


def refusal(status, kind):
    return status, {"error": {"message": "said the remote", "type": kind, "code": status, "stack": ["kept"]}}


class Gateway:
    """A token is a JWT, one that it issued, or else the user's name."""

    def __init__(self, catalog_port):
        self.catalog_port = catalog_port
        self.issued = set()
        self.reset()
        gateway = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle_any(self):
                seen = Seen(
                    self.command, self.path, self.headers, self.rfile.read(int(self.headers["content-length"] or 0))
                )
                gateway.seen.append(seen)
                answer = gateway.fault(seen) or gateway.answer(seen)
                if answer == "hang up":
                    self.close_connection = True
                    return
                status, body, headers = (*answer, {})[:3]
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else body)

            do_GET = do_HEAD = do_POST = do_DELETE = handle_any

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.uri = f"http://{LOOPBACK}:{self._server.server_port}{BASE}"

    def reset(self):
        self.seen = []
        self.rights = {}  # user -> the pattern of the namespaces that are theirs, or None for no way in
        self.fault = lambda seen: None
        self.table_access = lambda path, delegation: {}  # what is added to a loaded table
        self.vend = dict
        self.signing_keys = None
        self.token_lifetime = 3600

    def requests(self, method, part=""):
        return [seen for seen in self.seen if seen.method == method and part in seen.target]

    def lose_replies_to(self, method):
        self.fault = lambda seen: seen.method == method and self.answer(seen) and "hang up"

    def answer(self, seen):
        path = urlsplit(seen.target).path.removeprefix(f"{BASE}/v1/")
        if path == "oauth/tokens":
            return self._issue(dict(parse_qsl(seen.body.decode())))
        user = self._user(seen.headers.get("authorization", "").removeprefix("Bearer "))
        if not user or (own := self.rights.get(user, "*")) is None:
            return refusal(401, "NotAuthorizedException")
        if path == "config":
            status, body = self.relay(seen, "config")
            overrides = {"prefix": PREFIX, "namespace-separator": SEPARATOR, "uri": self.uri}
            return status, json.loads(body) | {"defaults": {"s3.region": "us-east-1"}, "overrides": overrides}
        if path == "aws/s3/sign" or path.endswith("/sign"):
            return self._sign(json.loads(seen.body))
        if not path.startswith(f"{PREFIX}/") or "%1F" in seen.target:
            return refusal(400, "WrongPrefixOrSeparator")
        steps = path.removeprefix(f"{PREFIX}/").split("/")
        if steps[0] == "namespaces" and steps[1:] and not fnmatch.fnmatch(unquote(steps[1]), own):
            return refusal(403, "ForbiddenException")
        if steps[-1] == "credentials":
            return 200, {"storage-credentials": [self.vend()]}
        status, body = self.relay(seen, seen.target.removeprefix(f"{BASE}/v1/{PREFIX}/").replace(SEPARATOR, "%1F"))
        if status == 200 and steps == ["namespaces"] and seen.method == "GET":
            page = json.loads(body)
            return 200, page | {"namespaces": [found for found in page["namespaces"] if fnmatch.fnmatch(found[0], own)]}
        if status == 200 and steps[2:3] == ["tables"] and (seen.method, len(steps)) in (("GET", 4), ("POST", 3)):
            table = f"v1/{path}" if len(steps) == 4 else f"v1/{path}/{json.loads(seen.body)['name']}"
            if added := self.table_access(table, seen.headers["x-iceberg-access-delegation"]):
                return 200, json.loads(body) | added
        return status, body

    def relay(self, seen, target):
        connection = http.client.HTTPConnection(LOOPBACK, self.catalog_port, timeout=30)
        try:
            connection.request(seen.method, f"/v1/{target}", seen.body or None, {"Content-Type": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def _user(self, token):
        if token.startswith("issued-"):
            return "robot" if token in self.issued else None
        return jwt.decode(token, options={"verify_signature": False})["email"] if token.count(".") == 2 else token

    def _issue(self, form):
        if f"{form.get('client_id')}:{form.get('client_secret')}" != CLIENT:
            return 401, {"error": "invalid_client"}
        self.issued.add(token := f"issued-{secrets.token_hex(8)}")
        return 200, {"access_token": token, "token_type": "bearer", "expires_in": self.token_lifetime}

    def _sign(self, asked):
        headers = {name: ",".join(values) for name, values in asked["headers"].items()}
        signed = {name: value for name, value in headers.items() if name.lower().startswith("x-amz-")}
        request = AWSRequest(asked["method"], asked["uri"], signed)
        signer = S3SigV4Auth(Credentials(*self.signing_keys), "s3", asked["region"])
        signer.payload = lambda _: "UNSIGNED-PAYLOAD"
        signer._should_sha256_sign_payload = lambda _: False
        signer.add_auth(request)
        kept = {name: value for name, value in headers.items() if name not in request.headers}
        return 200, {"uri": asked["uri"], "headers": {k: [v] for k, v in (kept | dict(request.headers)).items()}}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
