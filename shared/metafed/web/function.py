"""What makes a list of routes a Cloud Run function."""

import gc
import os
import pkgutil
import sys
from typing import TYPE_CHECKING

from metafed.errors import InvalidConfig
from metafed.telemetry import audit
from metafed.telemetry.logs import log_as_json

if TYPE_CHECKING:
    from metafed.web.request import Message, Receive, Send

_REQUIRED = {
    "store": "firestore://PROJECT[/DATABASE] or sqlite:///PATH",
    "auth": "oidc, or platform where the platform's IAM is the gate",
}


class FunctionApp:
    """The ASGI application that a function returns for every request. Ends the process if its settings are wrong."""

    def __init__(self, routes: str) -> None:
        """`routes` is `module:name`, so that the imports happen here, with the garbage collector paused."""
        log = log_as_json()
        self._in_flight = 0
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # looking for them reads every installed package
        gc.disable()
        try:
            self._build(routes)
        except InvalidConfig as error:
            log.critical("%s", error)
            sys.exit(1)
        finally:
            gc.freeze()  # or collections in the forked worker would copy the pages that it shares
            gc.enable()

    async def __call__(self, scope: "Message", receive: "Receive", send: "Send") -> None:
        self._in_flight += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._in_flight -= 1
            if not self._in_flight:  # the CPU may now be taken away, so the audit's own thread cannot be relied on
                audit.flush()

    def _build(self, routes: str) -> None:
        from metafed.runtime import Runtime
        from metafed.settings import read_settings
        from metafed.store.opening import open_store
        from metafed.web.app import WebApp

        settings = read_settings()
        missing = [
            f"METAFED_{name.upper()}: a function needs this set to {values}"
            for name, values in _REQUIRED.items()
            if not getattr(settings, name)
        ]
        if missing or not settings.store:
            raise InvalidConfig("\n".join(missing))
        self._app = WebApp(Runtime(settings, open_store(settings.store)), pkgutil.resolve_name(routes))
