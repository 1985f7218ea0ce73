"""Reads every row of a CSV file: the shape of each column, and what engines would misread."""

import functools
import itertools
import re
from typing import NamedTuple

from metafed.declarations import UNUSED_ESCAPE
from metafed_discovery.scan.formats.base import Unreadable
from metafed_discovery.scan.formats.csv_head import ends_in_totals, reader
from metafed_discovery.scan.formats.text_lines import MAX_LINE, SMALL_BLOCK, Flaw, Lines
from metafed_discovery.scan.formats.text_types import Shape, widened, widened_by_array

EMPTY_LINE = "is empty, which Hive and Trino read as a row of NULLs and Spark skips"
LINE_BREAK = "has a line break inside quotes, where engines would start a new row"
REPEATED_HEADER = "repeats the header, which engines would read as a row"
TOTALS = "holds totals, which engines would count as a row"
# These two matter only in a table that is read with quotes.
STRAY_QUOTE = "has a quote that neither surrounds a value nor is doubled inside one, which engines read differently"
ESCAPE = "holds a DEL character, which Hive and Trino would drop"

_ROWS_AT_ONCE = 1000
_EMPTY_LINE = re.compile(r"\n[\x01-\x09\x0b-\x20]*+\n")  # Spark trims a line before it looks


class _Quoting(NamedTuple):
    regular: re.Pattern[str]  # matches up to the first quote that does not surround a value on one line
    closed: re.Pattern[str]  # matches up to a quote that opens a value and is not closed
    opening: re.Pattern[str]
    rest: re.Pattern[str]  # of a value that is open


@functools.cache
def _quoting(delimiter: str, quote: str) -> _Quoting:
    d, q = re.escape(delimiter), re.escape(quote)
    opening = rf"{q}(?<![^{d}\n]{q})"
    rest = rf"[^{q}]*+(?:{q}{q}[^{q}]*+)*+{q}"
    on_one_line = rf"{opening}[^{q}\n]*+(?:{q}{q}[^{q}\n]*+)*+{q}(?![^{d}\n])"
    regular = rf"[^{q}]*+(?:{on_one_line}[^{q}]*+)*+"
    closed = rf"[^{q}]*+(?:(?:{opening}{rest}|(?<=[^{d}\n]){q})[^{q}]*+)*+"
    return _Quoting(*map(re.compile, (regular, closed, opening, rest)))


def _end(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    return match.end() if (match := pattern.match(text, start)) else start


class Rows:
    def __init__(self, lines: Lines, delimiter: str, quote: str, width: int, header: str | None, above: int) -> None:
        self.shapes = [Shape.EMPTY] * width
        self.gaps = [False] * width  # whether a column has an empty value
        self.quoted = False
        self._flaws: dict[str, int] = {}
        self._lines = lines
        self._delimiter = delimiter
        self._quote = quote
        self._header = header
        self._line = above + 1  # the number of the block's first line

    @property
    def flaws(self) -> tuple[Flaw, ...]:
        return tuple(itertools.starmap(Flaw, self._flaws.items()))

    def add(self, block: str) -> None:
        is_regular = True
        if self._quote and self._quote in block:
            block, is_regular = self._with_quotes_closed(block)
        marked = f"\n{block}"
        if LINE_BREAK not in self._flaws and (empty := _EMPTY_LINE.search(marked)):
            self._note(EMPTY_LINE, block, empty.start())
        if self._header and (position := marked.find(f"\n{self._header}\n")) >= 0:
            self._note(REPEATED_HEADER, block, position)
        if (position := block.find(UNUSED_ESCAPE)) >= 0:
            self._note(ESCAPE, block, position)
        if not (is_regular and len(block) >= SMALL_BLOCK and self._added_by_arrow(block)):
            self._add_by_python(block)
        self._line += block.count("\n")

    def end(self, last_block: str) -> None:
        if ends_in_totals(last_block, self._delimiter, self._quote):
            self._flaws[TOTALS] = self._line - 1

    def _note(self, kind: str, block: str, position: int) -> None:
        if kind not in self._flaws:
            self._flaws[kind] = self._line + block.count("\n", 0, position)

    def _with_quotes_closed(self, block: str) -> tuple[str, bool]:
        """The block, with the further lines that its last row takes, and whether all its quotes are regular."""
        quoting = _quoting(self._delimiter, self._quote)
        self.quoted = self.quoted or bool(quoting.opening.search(block))
        if (odd := _end(quoting.regular, block)) == len(block):
            return block, True
        pieces, last, taken = [block], block, 0
        opened = _end(quoting.closed, block, odd)
        first_line = self._line + block.count("\n", 0, opened)
        while opened < len(last):
            last = self._lines.line()
            taken += len(last)
            if not last or taken > MAX_LINE:
                raise Unreadable(f"The quote on line {first_line} is not closed. If it is text, set no quote character")
            pieces.append(last)
            opened = _end(quoting.closed, last, closing.end()) if (closing := quoting.rest.match(last)) else 0
        block = "".join(pieces)
        value = quoting.opening.match(block, odd) and quoting.rest.match(block, odd + 1)
        self._note(LINE_BREAK if value and "\n" in value.group() else STRAY_QUOTE, block, odd)
        return block, False

    def _add_by_python(self, block: str) -> None:
        width = len(self.shapes)
        parsed = reader((f"{line}\n" for line in block.split("\n")[:-1]), self._delimiter, self._quote)
        rows: list[list[str]] = []
        for row in parsed:
            if len(row) == width:
                rows.append(row)
            elif "".join(row).strip():
                kind = f"has {'more' if len(row) > width else 'fewer'} fields than the table has columns"
                self._flaws.setdefault(kind, self._line + parsed.line_num - 1)
                rows.append((row + [""] * width)[:width])
            if len(rows) == _ROWS_AT_ONCE:
                self._add_rows(rows)
                rows = []
        self._add_rows(rows)

    def _add_rows(self, rows: list[list[str]]) -> None:
        for position, values in enumerate(zip(*rows, strict=True)):
            self.shapes[position] = widened(self.shapes[position], values)
            self.gaps[position] |= "" in values

    def _added_by_arrow(self, block: str) -> bool:
        """False if its rows differ in length, which the slower reader can place."""
        import pyarrow as pa
        import pyarrow.compute as pc
        from pyarrow import csv

        names = [str(position) for position in range(len(self.shapes))]
        open_names = [name for name, shape in zip(names, self.shapes, strict=True) if shape is not Shape.TEXT]
        data = b"\n" + block.encode()  # or pyarrow would drop a byte-order mark that starts a value
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=self._delimiter, quote_char=self._quote or False),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=open_names or names[:1],
                    check_utf8=False,
                ),
            )
        except ValueError:
            return False
        for name in open_names:
            position, values = int(name), table[name].combine_chunks()
            self.shapes[position] = widened_by_array(self.shapes[position], values)
            self.gaps[position] |= pc.min(pc.binary_length(values)).as_py() == 0
        return True
