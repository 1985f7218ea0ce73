"""What the first lines of a CSV file say: its delimiter, the lines above its data, and its columns' names. Pure."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from metafed.lakes.entities import CsvOptions
from metafed_discovery.scan.formats.base import Unreadable
from metafed_discovery.scan.formats.text_lines import MAX_COLUMNS, MAX_LINE, Flaw
from metafed_discovery.scan.formats.text_types import Shape, shape_of, widened

SAMPLE_LINES = 40
MAX_TITLE_LINES = 20

_DELIMITERS = "\x01\t;|,"  # the rarer in values, the earlier
_VALUE = re.compile(r"\W*[0-9][0-9\W]*(?:T[0-9\W]+Z?)?|\S+@\S+\.\w+|\w+://\S+")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}(?:-[0-9]{2}){0,2}")
_NO_VALUE = re.compile(r"[-?.]+|#?n/?a|nan|null|none|unknown|\\N", re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_MAYBE_HEADER = "may be a header or a row. Set the number of header rows in the CSV options"

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


class Head(NamedTuple):
    delimiter: str | None  # None if there is one column, and nothing tells
    lines: int  # above the data
    names: tuple[str, ...] | None
    width: int
    doubts: tuple[Flaw, ...]


def reader(lines: Iterator[str] | Sequence[str], delimiter: str, quote: str) -> Any:
    if quote:
        return csv.reader(lines, delimiter=delimiter, quotechar=quote)
    return csv.reader(lines, delimiter=delimiter, quoting=csv.QUOTE_NONE)


def head_of(block: str, quote: str, options: CsvOptions) -> Head:
    given = options.header_rows
    above = max((given or 0) - 1, 0)
    lines = [f"{line}\n" for line in block.split("\n", above + SAMPLE_LINES)[above:-1]]
    delimiter, rival = (options.delimiter, None) if options.delimiter else _delimiter(lines, quote)
    parsed = reader(lines, delimiter or ",", quote)
    numbered = [(row, above + parsed.line_num) for row in parsed] or [([], above + 1)]
    rows = [row for row, _ in numbered]
    start = _first_of_table(rows) if given is None else 0
    first, line = numbered[start]
    if len(first) > MAX_COLUMNS:
        raise Unreadable(f"It has more than {MAX_COLUMNS:,} columns")
    is_header, sure = _is_header(first, rows[start + 1 :]) if given is None else (given > 0, True)
    doubts = [] if sure else [Flaw(_MAYBE_HEADER, line)]
    if given is None and is_header and _continues_header(rows[start + 1 :]):
        doubts.append(Flaw(_MAYBE_HEADER, numbered[start + 1][1]))
    if rival:
        doubts.append(Flaw(f"splits as well at {delimiter!r} as at {rival!r}. Set the delimiter option", line))
    if is_header and first:
        return Head(delimiter, line, tuple(first), len(first), tuple(doubts))
    skipped = given or (numbered[start - 1][1] if start else 0)
    return Head(delimiter, skipped, None, len(next(filter(None, rows[start:]), [""])), tuple(doubts))


def ends_in_totals(block: str, delimiter: str, quote: str) -> bool:
    """Whether its last line is a label and numbers, as under a report, and unlike the row before it."""
    lines = block.rsplit("\n", 3)[-3:-1]
    if len(lines) < 2 or not _TOTAL.match(lines[1].lstrip(quote)):
        return False
    before, (label, *cells) = (next(reader([line], delimiter, quote)) or [""] for line in lines)
    is_unlike = not _is_name(before[0]) or any(
        above and not cell for above, cell in zip(before[1:], cells, strict=False)
    )
    return bool(_TOTAL.fullmatch(label)) and is_unlike and any(cells) and not any(map(_is_name, cells))


def column_names(header: Sequence[str]) -> list[str]:
    """CSV is read by position, so a column can take a name that every engine accepts."""
    names: dict[str, str] = {}
    for position, written in enumerate(header, 1):
        name = "_".join(re.findall(r"\w+", written))[:120] or f"column_{position}"
        name = f"_{name}" if name[0].isdigit() else name
        choices = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        name = next(choice for choice in choices if choice.lower() not in names)
        names[name.lower()] = name
    return list(names.values())


def _delimiter(lines: list[str], quote: str) -> tuple[str | None, str | None]:
    """The one that splits the most lines into the same number of fields, and another that does as well."""
    sample = "".join(lines)
    present = [each for each in _DELIMITERS if each in sample and each != quote]
    if not present or (len(present) == 1 and present[0] in lines[0] and not (quote and quote in lines[0])):
        return next(iter(present), None), None
    scores = {}
    for delimiter in present:
        rows = [row for row in reader(lines, delimiter, quote) if row]
        width, count = _usual_width(rows)
        # One column of values such as `a|b` has a header without the character, which could pass for a title.
        if width > 1 and (len(rows[0]) > 1 or any(len(row) == width and _are_names(row) for row in rows)):
            scores[delimiter] = count
    if not scores:
        return None, None
    best, *others = sorted(scores, key=lambda each: -scores[each])
    tied = others and scores[others[0]] == scores[best] and best not in "\x01\t"
    if tied and best + " " not in sample and sample.count(others[0]) == sample.count(others[0] + " "):
        return best, None  # a comma that a space always follows is punctuation
    return best, others[0] if tied else None


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """With the number of rows that have it. In a short file, titles may outnumber the rows."""
    widths = Counter(map(len, rows))
    split = [(count, width) for width, count in widths.items() if width > 1]
    count, width = max(split, default=(0, 1))
    return (width, count) if count > 1 or len(rows) <= 2 else (1, 0)


def _first_of_table(rows: list[list[str]]) -> int:
    """Passes empty lines, and titles if a header follows them."""
    filled = [position for position, row in enumerate(rows[: MAX_TITLE_LINES + 1]) if any(map(str.strip, row))]
    if not filled:
        return 0
    width, _ = _usual_width(rows)
    for position in filled:
        row = rows[position]
        if len(row) >= width and sum(map(bool, row)) > 1:
            return position if _are_names(row) else filled[0]
    return filled[0]


def _is_header(first: list[str], rest: list[list[str]]) -> tuple[bool, bool]:
    """Whether it is one, and whether that is sure."""
    columns = list(zip(*(row for row in rest if len(row) == len(first)), strict=True)) or [()] * len(first)
    if _are_names(first):
        recurs = any(name and name in column for name, column in zip(first, columns, strict=True))
        return True, not recurs or first in rest or any(map(_is_typed, columns))
    values = [cell for cell in first if cell and not _is_name(cell)]
    are_years = all(map(_YEAR.fullmatch, values))
    if any(_is_name(cell) and _is_typed(column) for cell, column in zip(first, columns, strict=True)):
        return True, are_years
    are_labels = (are_years and values == sorted(set(values))) or values == [str(n) for n in range(len(values))]
    rows_differ = not all(_YEAR.fullmatch(cell) for row in rest[:1] for cell in row[-len(values) :])
    return False, not (are_labels and len(values) > 1 and rows_differ)


def _continues_header(rows: list[list[str]]) -> bool:
    """Whether the first has only words, such as units, and one of them stands above numbers or dates."""
    if len(rows) < 3 or not _are_names(rows[0]):
        return False
    columns = zip(*rows[1:], strict=False)
    return any(
        cell and not _NO_VALUE.fullmatch(cell) and _is_typed(column)
        for cell, column in zip(rows[0], columns, strict=False)
    )


def _are_names(row: list[str]) -> bool:
    return any(row) and all(_is_name(cell) for cell in row if cell)


def _is_name(cell: str) -> bool:
    return shape_of(cell) is Shape.TEXT and not _VALUE.fullmatch(cell[:200])


def _is_typed(column: Sequence[str]) -> bool:
    values = [value for value in column if value]
    return bool(values) and (widened(Shape.EMPTY, values) is not Shape.TEXT or not any(map(_is_name, values)))
