"""CSV and other delimited text. Engines read its columns by position, and every file with the table's settings."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from metafed.lakes.entities import CsvOptions, Format, FormatKind
from metafed.model.types import Column
from metafed_discovery.scan.formats.base import DataFile, Options, Schema, SchemaConflict, Unreadable
from metafed_discovery.scan.formats.csv_head import column_names, head_of
from metafed_discovery.scan.formats.csv_rows import ESCAPE, STRAY_QUOTE, Rows
from metafed_discovery.scan.formats.text_lines import (
    BLOCK,
    MAX_COLUMNS,
    Flaw,
    common_compression,
    flaws_of_name,
    lines_of,
    reasons_for,
)
from metafed_discovery.scan.formats.text_types import Shape, joined, type_of


class CsvFacts(NamedTuple):
    delimiter: str | None
    header_rows: int
    names: tuple[str, ...] | None
    shapes: tuple[Shape, ...]
    gaps: tuple[bool, ...]  # whether a column that is not text has empty values
    quoted: bool
    compression: str | None
    flaws: tuple[Flaw, ...]


def facts_of(file: DataFile, options: Options) -> CsvFacts | None:
    quote = '"' if options.csv.quote is None else options.csv.quote
    characters = (options.csv.delimiter or ",", *([quote] if quote else []))
    if any(len(each) != 1 or each in "\r\n" for each in characters) or len(set(characters)) < len(characters):
        raise Unreadable("Its delimiter and quote options must be two different characters, and no line break")
    with lines_of(file, options.csv.encoding) as lines:
        block = lines.block()
        if not block or (block.isspace() and len(block) < BLOCK):
            return None
        head = head_of(block, quote, options.csv)
        *above, block = block.split("\n", head.lines)
        header = above[-1] if above and head.names and head.width > 1 else None
        rows = Rows(lines, head.delimiter or ",", quote, head.width, header, head.lines)
        rows.add(block)
        while more := lines.block():
            rows.add(block := more)
        rows.end(block)
    gaps = tuple(gap and shape is not Shape.TEXT for gap, shape in zip(rows.gaps, rows.shapes, strict=True))
    flaws = flaws_of_name(file) + head.doubts + rows.flaws
    return CsvFacts(
        head.delimiter, head.lines, head.names, tuple(rows.shapes), gaps, rows.quoted, file.compression, flaws
    )


def schema_of(files: Mapping[CsvFacts, str], options: Options) -> Schema:
    delimited = {facts: file for facts, file in files.items() if facts.delimiter}
    _require_same(delimited, lambda facts: f"the delimiter {facts.delimiter!r}")
    _require_same(files, lambda facts: "a header" if facts.names else "no header")
    _require_same(files, lambda facts: f"{facts.header_rows} lines above its data")
    widest = max(files, key=lambda facts: len(facts.shapes))
    delimiter = next(iter(delimited), widest).delimiter or ","
    quote = options.csv.quote
    if quote is None:
        quote = '"' if any(facts.quoted for facts in files) else ""

    found: dict[str, tuple[str, str | None, Shape]] = {}
    for facts in (widest, *files):
        for (name, written), shape, gap in zip(_names(facts), facts.shapes, facts.gaps, strict=True):
            first_name, first_written, known = found.get(name.lower(), (name, written, Shape.EMPTY))
            # OpenCSVSerde gives an empty value as empty text, which no other type can take.
            found[name.lower()] = first_name, first_written, Shape.TEXT if gap and quote else joined(known, shape)
        if len(found) > MAX_COLUMNS:
            raise SchemaConflict(f"Its files have more than {MAX_COLUMNS:,} columns", (files[widest], files[facts]))
    as_text = {Shape.THOUSANDS_OR_FRACTION} if delimiter == ";" else set()  # there, the comma may be the decimal mark
    if options.csv.disable_type_inference:
        as_text = set(Shape)
    columns = tuple(
        Column(name, type_of(Shape.TEXT if shape in as_text else shape), written)
        for name, written, shape in found.values()
    )

    flaws = [(flaw, file) for facts, file in files.items() for flaw in facts.flaws]
    reasons = reasons_for((flaw, file) for flaw, file in flaws if quote or flaw.kind not in (STRAY_QUOTE, ESCAPE))
    reasons += itertools.islice(_misplaced(files, widest), 1)
    settings = CsvOptions(
        delimiter, quote, widest.header_rows, options.csv.encoding or "UTF-8", options.csv.disable_type_inference
    )
    compression = common_compression(facts.compression for facts in files)
    return Schema(columns, Format(FormatKind.CSV, compression, "text/csv", csv=settings), tuple(reasons))


def _names(facts: CsvFacts) -> list[tuple[str, str | None]]:
    """Each with what the header says, where that differs."""
    header = facts.names or [""] * len(facts.shapes)
    pairs = zip(column_names(header), map(str.strip, header), strict=True)
    return [(name, written if written and written != name else None) for name, written in pairs]


def _require_same(files: Mapping[CsvFacts, str], described: Callable[[CsvFacts], str]) -> None:
    kinds = {described(facts): file for facts, file in files.items()}
    if len(kinds) > 1:
        (first, one), (second, other), *_ = kinds.items()
        raise SchemaConflict(f"'{one}' has {first} and '{other}' has {second}", (one, other))


def _misplaced(files: Mapping[CsvFacts, str], widest: CsvFacts) -> Iterator[str]:
    """A file may lack the last columns, which then read as NULL."""
    expected = [name for name, _ in _names(widest)]
    for facts, file in files.items():
        if not facts.names and len(facts.shapes) < len(expected):
            yield f"'{file}' has fewer columns than '{files[widest]}', and no header says which are missing"
        for position, ((name, _), wanted) in enumerate(zip(_names(facts), expected, strict=False), 1):
            if name.lower() != wanted.lower():
                yield (
                    f"Column {position} is '{name}' in '{file}' and '{wanted}' in '{files[widest]}', "
                    "and engines read columns by their order. If these are values, set the number of header rows to 0"
                )
