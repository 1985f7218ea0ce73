"""Where a view's SQL names databases. Nothing is generated from the parse, so all other text stays as it was."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MAX_PARSED_CHARACTERS = 2**19

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_QUALIFIER = re.compile(r"""(`[^`]+`|"[^"]+"|\b\w+)\s*+\.""")
_QUOTES = {"spark": "`", "trino": '"'}


class Mention(NamedTuple):
    """A database name at `start:end`, its quotes included."""

    start: int
    end: int
    name: str
    catalog: str | None = None


class Reading(NamedTuple):
    mentions: tuple[Mention, ...]
    has_bare_tables: bool  # which are looked for in the database that was current when the view was made
    understood: bool = True  # if not, every name in front of a dot counts as a mention


@functools.lru_cache(256)
def read_sql(sql: str, dialect: str) -> Reading:
    import sqlglot  # slow to load, and only views need it

    try:
        tree = sqlglot.parse_one(sql, dialect=dialect) if len(sql) <= MAX_PARSED_CHARACTERS else None
        if isinstance(tree, sqlglot.exp.Query | sqlglot.exp.Values):
            return Reading(tuple(sorted(set(_mentions(tree, sql)), key=lambda m: m.start)), _has_bare_tables(tree))
    except (sqlglot.errors.SqlglotError, RecursionError, KeyError):  # the last: a name with no known position
        pass
    guesses = (Mention(*found.span(1), found[1].strip('`"')) for found in _QUALIFIER.finditer(sql))
    return Reading(tuple(guesses), has_bare_tables=True, understood=False)


def with_names(sql: str, dialect: str, mentions: list[Mention], new_name: Callable[[str], str]) -> str:
    pieces: list[str] = []
    copied = 0
    for start, end, name, _ in mentions:
        if (new := new_name(name)) != name:
            inside_quotes = sql[start - 1 : start] == "`"
            pieces += (sql[copied:start], new if inside_quotes else _identifier(new, dialect, sql[start] in '`"'))
            copied = end
    return "".join([*pieces, sql[copied:]])


def _identifier(name: str, dialect: str, was_quoted: bool) -> str:
    from sqlglot.tokens import Tokenizer

    if not was_quoted and _PLAIN.fullmatch(name) and (name.upper() not in Tokenizer.KEYWORDS or name == "default"):
        return name
    quote = _QUOTES[dialect]
    return quote + name.replace(quote, quote * 2) + quote


def _mentions(tree: Any, sql: str) -> Iterator[Mention]:
    from sqlglot import exp

    tables = [table for table in tree.find_all(exp.Table) if table.db]
    for table in tables:
        yield _mention(table.args["db"], table.catalog)
    # In `a.b.c`, `a` is a database only if the query reads the table `a.b` under no alias.
    unaliased = {(table.db.lower(), table.name.lower()): table.catalog for table in tables if not table.alias}
    for column in tree.find_all(exp.Column):
        parts = column.parts
        names = [part.name.lower() for part in parts]
        for index in range(len(parts) - 2):
            catalog = unaliased.get((names[index], names[index + 1]))
            if catalog is not None and (index == 0 or names[0] in (catalog.lower(), "spark_catalog")):
                yield _mention(parts[index], catalog)
                break
    for dot in tree.find_all(exp.Dot):
        if isinstance(dot.expression, exp.Func):  # a permanent function
            *catalogs, database = dot.this.parts if isinstance(dot.this, exp.Dot | exp.Column) else [dot.this]
            yield _mention(database, catalogs[0].name if catalogs else "")
    for function in tree.find_all(exp.Anonymous):  # Hive writes one as `database.function`, in one pair of quotes
        database, dot, _ = function.name.partition(".")
        if dot and isinstance(function.this, exp.Identifier) and sql[start := function.this.meta["start"]] == "`":
            yield Mention(start + 1, start + 1 + len(database), database)


def _mention(identifier: Any, catalog: str) -> Mention:
    return Mention(identifier.meta["start"], identifier.meta["end"] + 1, identifier.name, catalog.lower() or None)


def _has_bare_tables(tree: Any) -> bool:
    from sqlglot import exp
    from sqlglot.optimizer.scope import traverse_scope

    return any(
        isinstance(table, exp.Table) and not table.db and table.name.lower() not in map(str.lower, scope.cte_sources)
        for scope in traverse_scope(tree)
        for table in scope.tables
    )
