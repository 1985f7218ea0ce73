"""Calls a running metafed over HTTP."""

import http.client
import json
import os
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from metafed.errors import MetafedError

TIMEOUT_SECONDS = 60


def get_json(url: str, *segments: str, **query: str) -> Any:
    """Never follows a redirect, which could carry the token to another host."""
    address = urlsplit(url if "://" in url else f"http://{url}")
    path = "/".join([address.path.rstrip("/"), *(quote(segment, safe="") for segment in segments)])
    token = os.environ.get("METAFED_TOKEN")
    connect = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    try:
        connection = connect(address.netloc, timeout=TIMEOUT_SECONDS)
        connection.request(
            "GET", f"{path}?{urlencode(query)}", headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        response = connection.getresponse()
        body = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise MetafedError(f"No metafed answers at {url} ({error}). Start `metafed serve`, or give --url") from None
    if not response.getheader("x-metafed"):
        raise MetafedError(f"{url} is not metafed: it answered {response.status} {response.reason}")
    if response.status >= 300:
        raise MetafedError(json.loads(body)["error"]["message"])
    return json.loads(body)
