"""An HTTP hop that records calls, fails on demand and has Cloud Run's size limits, and a Thrift client for HTTP."""

import collections
import contextlib
import http.client
import http.server
import itertools
import socket
import threading
import time
from urllib.parse import urlsplit

from hive_metastore import ThriftHiveMetastore
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.THttpClient import THttpClient

from tests.testbed.process import LOOPBACK
from tests.testbed.thrift_messages import read_message

PLATFORM_LIMIT = 32 * 2**20
Seen = collections.namedtuple("Seen", "method headers")


class Gateway:
    """Takes its targets in turn: routers by URL, or a metastore by port, which it then presents over HTTP."""

    def __init__(self, *targets, tls=None):
        self.seen = []
        self.silent = False
        self.faults = collections.defaultdict(collections.deque)  # by Thrift method; each is given the handler
        self.targets = itertools.cycle(targets)
        self.stopping = threading.Event()
        self._server = http.server.ThreadingHTTPServer((LOOPBACK, 0), _Handler)
        self._server.gateway = self
        self._server.handle_error = lambda *_: None  # clients hang up on purpose
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self._server.server_port}"

    def fail(self, method, *faults):
        self.faults[method].extend(faults)

    def count(self, method):
        return sum(seen.method == method for seen in self.seen)

    def headers_of(self, method):
        return [seen.headers for seen in self.seen if seen.method == method][-1]

    def reset(self):
        self.seen.clear()
        self.faults.clear()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.gateway = self.server.gateway
        self.call = self.rfile.read(int(self.headers["content-length"]))
        name_end = 8 + int.from_bytes(self.call[4:8])
        method = self.call[8:name_end].decode(errors="replace")
        self.reply_header = b"\x80\x01\x00\x02" + self.call[4 : name_end + 4]
        self.gateway.seen.append(Seen(method, self.headers))
        if self.gateway.silent:
            stay_silent(self)
        elif faults := self.gateway.faults[method]:
            faults.popleft()(self)
        elif len(self.call) > PLATFORM_LIMIT:
            self.answer(413)
        else:
            self.answer(*self.forward())

    do_PUT = do_POST

    def forward(self):
        target = next(self.gateway.targets)
        if isinstance(target, int):
            with socket.create_connection((LOOPBACK, target)) as connection, connection.makefile("rb") as stream:
                connection.sendall(self.call)
                return 200, read_message(stream)[1], {}
        status, headers, body = post(target + self.path, self.call, dict(self.headers))
        if int(headers.get("content-length", 0)) > PLATFORM_LIMIT:
            return 500, b"Response size was too large", {}
        return status, body, {name: headers[name] for name in ("set-cookie", "x-metafed") if name in headers}

    def answer(self, status, body=b"", headers=None, cut_after=None):
        self.send_response(status)
        for name, value in {"content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:cut_after])
        self.close_connection = cut_after is not None

    def log_message(self, *_):
        pass


def status(code, body=b"", **headers):
    """The call goes no further."""
    return lambda handler: handler.answer(code, body, headers)


def status_after_passing_on(code):
    return lambda handler: (handler.forward(), handler.answer(code))


def cut_after(size):
    return lambda handler: handler.answer(*handler.forward(), cut_after=size)


def lose_reply(handler):
    handler.forward()
    hang_up(handler)


def hang_up(handler):
    handler.close_connection = True


def stay_silent(handler):
    handler.gateway.stopping.wait()
    hang_up(handler)


class Names:
    """Answers with a list of names of 1 MB each, more than a real metastore would hold. `sent` counts them."""

    def __init__(self, count):
        self.count, self.sent = count, 0
        self.over = threading.Event()

    def __call__(self, handler):
        start = handler.reply_header + b"\x0f\x00\x00\x0b" + self.count.to_bytes(4)
        name = (2**20).to_bytes(4) + b"n" * 2**20
        try:
            handler.answer(200, start, {"content-length": len(start) + self.count * len(name) + 1})
            for _ in range(self.count):
                handler.wfile.write(name)
                self.sent += 1
            handler.wfile.write(b"\x00")
        finally:
            self.over.set()

    def wait_until_held_up(self):
        before = 0
        while not self.sent or self.sent != before:
            before = self.sent
            time.sleep(0.3)


def post(url, body, headers=None):
    address = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
        connection.request("POST", address.path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def http_client(url, **headers):
    """Thrift's own HTTP client. Header names are written with underscores."""
    transport = THttpClient(url)
    transport.setCustomHeaders({name.replace("_", "-"): value for name, value in headers.items()})
    return ThriftHiveMetastore.Client(TBinaryProtocol(transport))
