import http.server
import json
import threading

import pytest

from tests.testbed.process import LOOPBACK


@pytest.fixture(scope="module")
def remote():
    """The least of an Iceberg catalog, which records tokens: it shows each one a namespace named after it."""
    tokens = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            token = self.headers.get("Authorization")
            tokens.append(token)
            document = {"defaults": {}, "overrides": {}}
            if "/namespaces" in self.path:
                document = {"namespaces": [["sales"], [f"of_{(token or '')[-6:]}"]]}
            content = json.dumps(document).encode()
            self.send_response(200 if token else 401)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.uri, server.tokens = f"http://{LOOPBACK}:{server.server_port}/iceberg/", tokens
        yield server
        server.shutdown()
