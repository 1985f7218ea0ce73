"""An OIDC issuer on loopback: it publishes its keys and signs tokens."""

import http.server
import json
import secrets
import threading
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.testbed.process import LOOPBACK

AUDIENCE = "metafed"
REGISTRY_AUDIENCE = "metafed-registry"
ADMIN = "admin@example.com"


class Issuer:
    def __init__(self):
        self.keys = {}  # the published ones, by id; the last one signs
        self.fetches = 0
        self.down = False
        self.rotate()
        issuer = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = json.dumps(issuer._document(self.path)).encode()
                self.send_response(503 if issuer.down else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def rotate(self, withdraw_old=False):
        if withdraw_old:
            self.keys = {}
        self.keys[secrets.token_hex(4)] = rsa.generate_private_key(65537, 2048)

    def token(self, user, audience=AUDIENCE, groups=(), lifetime=3600, **claims):
        """A claim given as None is left out."""
        key_id, key = list(self.keys.items())[-1]
        standard = {"iss": self.url, "aud": audience, "sub": f"id-{user}", "email": user, "groups": list(groups)}
        claims = {**standard, "exp": int(time.time()) + lifetime, **claims}
        return jwt.encode({k: v for k, v in claims.items() if v is not None}, key, "RS256", headers={"kid": key_id})

    def admin_token(self):
        return self.token(ADMIN, REGISTRY_AUDIENCE)

    def environment(self):
        return {
            "METAFED_AUTH": "oidc",
            "METAFED_OIDC_ISSUER": self.url,
            "METAFED_OIDC_AUDIENCE": AUDIENCE,
            "METAFED_OIDC_REGISTRY_AUDIENCE": REGISTRY_AUDIENCE,
            "METAFED_ADMIN_USERS": ADMIN,
        }

    def _document(self, path):
        if path.endswith("/openid-configuration"):
            return {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        self.fetches += 1
        as_jwk = jwt.algorithms.RSAAlgorithm.to_jwk
        return {"keys": [{**as_jwk(key.public_key(), as_dict=True), "kid": id_} for id_, key in self.keys.items()]}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
