"""BigQuery's `CREATE EXTERNAL SCHEMA` statement. Pure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from metafed.bigquery.links import Link
from metafed.errors import InvalidRequest, TooLarge

MAX_LENGTH = 65_536
OPTIONS = ("external_source", "location")

_TOKEN = re.compile(
    r"""(?P<blank>\s+|(?:--|\#)[^\n]*|/\*.*?\*/)
      | (?P<text>'[^'\\\n]*'|"[^"\\\n]*")
      | (?P<name>(?:`[^`\n]+`|[\w.:]|-(?!-))++)
      | (?P<mark>[(),=;])
      | (?P<rest>.+)""",
    re.VERBOSE | re.DOTALL,
)


class LinkStatement(NamedTuple):
    link: Link
    if_not_exists: bool


def is_link_statement(sql: str) -> bool:
    tokens = _tokens(sql)
    return all(next(tokens, ("", ""))[1].upper() == word for word in ("CREATE", "EXTERNAL", "SCHEMA"))


def parse_link_statement(sql: str) -> LinkStatement:
    if len(sql) > MAX_LENGTH:
        raise TooLarge(f"The statement may have at most {MAX_LENGTH} characters")
    reader = _Reader(sql)
    reader.expect("CREATE EXTERNAL SCHEMA")
    if_not_exists = reader.take("IF NOT EXISTS")
    dataset = reader.value("name", "the dataset's name")
    reader.expect("WITH CONNECTION")
    connection = reader.value("name", "the connection")
    reader.expect("OPTIONS (")
    options: dict[str, str] = {}
    while not options or reader.take(","):
        option = reader.value("name", "an option").lower()
        if option not in OPTIONS or option in options:
            raise InvalidRequest(f"'{option[:100]}' is repeated, or is not one of the options {' and '.join(OPTIONS)}")
        reader.expect("=")
        options[option] = reader.value("text", "a value in quotes")
    reader.expect(")")
    reader.take(";")
    reader.value("end", "the end of the statement")
    if "external_source" not in options:
        raise InvalidRequest("The statement needs the option external_source")
    return LinkStatement(
        Link.checked(dataset, options["external_source"], connection, options.get("location")), if_not_exists
    )


def _tokens(sql: str) -> Iterator[tuple[str, str]]:
    return ((found.lastgroup or "", found[0]) for found in _TOKEN.finditer(sql) if found.lastgroup != "blank")


class _Reader:
    def __init__(self, sql: str) -> None:
        self._left = [*_tokens(sql), ("end", "")]

    def take(self, words: str) -> bool:
        wanted = words.split()
        found = [text.upper() for _, text in self._left[: len(wanted)]] == wanted
        if found:
            del self._left[: len(wanted)]
        return found

    def expect(self, words: str) -> None:
        for word in words.split():
            if not self.take(word):
                raise self._surprise(f"'{word}'")

    def value(self, kind: str, meaning: str) -> str:
        if self._left[0][0] != kind:
            raise self._surprise(meaning)
        text = self._left.pop(0)[1]
        return text[1:-1] if kind == "text" else text.replace("`", "")

    def _surprise(self, wanted: str) -> InvalidRequest:
        text = self._left[0][1]
        return InvalidRequest(f"Expected {wanted} in the statement, and found {repr(text[:40]) if text else 'its end'}")
