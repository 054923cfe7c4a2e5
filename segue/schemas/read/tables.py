"""CSV and TSV, as input events."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent
from segue.schemas.read.damage import Damage
from segue.schemas.read.fields import fields_of
from segue.schemas.read.records import is_record, record_events
from segue.schemas.read.stamps import parse_time

_DELIMITERS = "\t,;|"
_TITLE_ROWS = 12
_NUMBER = re.compile(r"[-+$€£]?\d[\d.,:/ T-]*%?")
_HEADING = re.compile(r"[^\W\d][\w ()/.#%:-]{0,39}(?<![.:])|#|")
_WHISPERS_HEADER = ["start", "end", "text"]


class Table(NamedTuple):
    delimiter: str
    skipped: int
    """The lines above the first row of data."""
    columns: list[str]


def find_table(head: str) -> Table | None:
    """How a text is a table, if it is one. Its columns need not hold speech."""
    lines = head.split("\n")[:60]
    # The last may be cut short.
    lines = lines[:-1] if len(lines) > 2 else lines
    for finder in (_with_text_column, _regular):
        for delimiter in _DELIMITERS:
            if table := finder(lines, delimiter):
                return table
    return None


def _with_text_column(lines: list[str], delimiter: str) -> Table | None:
    for number, line in enumerate(lines[:_TITLE_ROWS]):
        cells = _cells(line, delimiter)
        fields = fields_of(tuple(cells))
        # Speech has a space after its commas.
        enough = len(cells) - 1 if delimiter != "|" and f"{delimiter} " in line and len(cells) > 3 else 2
        if len(fields) >= enough and "text" in fields and all(map(_HEADING.fullmatch, cells)):
            return Table(delimiter, number + 1, cells)
    return None


def _regular(lines: list[str], delimiter: str) -> Table | None:
    """A table whose rows are all as wide, below a title or none."""
    rows = {
        n: row for n, line in enumerate(lines) if sum(map(bool, row := _cells(line, delimiter))) > (n < 3)
    }
    if len(rows) < 2 or len({len(row) for row in rows.values()}) > 1:
        return None
    first, (header, *body) = min(rows), rows.values()
    if len(header) < 2 or any(
        line.strip(f" {delimiter}") for n, line in enumerate(lines[:3]) if first < n and n not in rows
    ):
        return None
    if all(map(_HEADING.fullmatch, header)) and _are_columns(header, body, lines[first], delimiter):
        return Table(delimiter, first + 1, header)
    columns = _unnamed_columns([header, *body], delimiter)
    return None if columns is None else Table(delimiter, first, columns)


def read_table(text: str, stream: str, damage: Damage) -> list[InputEvent]:
    table = find_table(text[:20_000])
    if table is None:
        raise BadEvent(
            "this is no table: its first row must name the columns, such as `start,end,speaker,text`"
        )
    if not is_record(dict.fromkeys(table.columns, "0")):
        raise BadEvent(
            f"this seems to be a table of {len(table.columns)} columns, with no text column: "
            "if one holds the speech, name it `text` in the first row"
        )
    # Whisper writes milliseconds, and quotes nothing.
    whisper = table.delimiter == "\t" and table.columns[:2] + table.columns[-1:] == _WHISPERS_HEADER
    rows = list(_rows(text, table, damage))
    whole_numbers = all(row["start"].isdigit() for _, row in rows) if whisper else False
    slow = whole_numbers and any(len(row["end"]) > 3 for _, row in rows[:3])
    return record_events(rows, stream, damage, 1000.0 if slow else None)


def _rows(text: str, table: Table, damage: Damage) -> Iterator[tuple[int, dict[str, str]]]:
    body = "".join(text.split("\n", table.skipped)[table.skipped :])
    # Tools that write tabs mostly quote nothing, so a line of speech may open with a quote that never closes.
    quoted = table.delimiter != "\t" or not re.search(
        r'(?m)(?:^|\t)"(?:[^"\t\n]|"")*(?:"[^"\t\n]|\n\d)', body
    )
    reader = csv.reader(
        io.StringIO(body),
        delimiter=table.delimiter,
        skipinitialspace=table.delimiter != "\t",
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    width, at = len(table.columns), table.columns.index(fields_of(tuple(table.columns))["text"].key)
    try:
        for cells in reader:
            line = table.skipped + reader.line_num
            if (
                not any(cell.strip(" -:`") for cell in cells)
                or [cell.strip() for cell in cells] == table.columns
            ):
                continue
            if len(cells) <= at:
                damage.note(f"expected {width} columns", line)
                continue
            if len(cells) > width and at == width - 1:
                cells[at:] = [(table.delimiter + " ").join(filter(None, cells[at:]))]
            yield line, dict(zip(table.columns, [*cells, *[""] * width], strict=False))
    except csv.Error as error:
        damage.note(error, table.skipped + reader.line_num)
    if (
        quoted
        and body.count('"') % 2
        and re.search(rf'(?:\n|[{table.delimiter}] ?)"[^"]*\Z', body[-200_000:])
    ):
        damage.note("a quote is never closed", text.rstrip().count("\n") + 1)


def _cells(line: str, delimiter: str) -> list[str]:
    return [
        cell.strip()
        for cell in next(
            csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=delimiter != "\t"), []
        )
    ]


def _are_columns(header: list[str], rows: Sequence[list[str]], line: str, delimiter: str) -> bool:
    """Speech too can have as many commas on each line, but with spaces after them, and few numbers."""
    numeric = any(all(_NUMBER.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True))
    tight = f"{delimiter} " not in line
    short = all(len(cell.split()) <= 3 for cell in header)
    spoken = delimiter in "\t|" and len(header) == 2 and any(len(row[1].split()) > 3 for row in rows)
    return short and (numeric or (tight and not spoken and (len(header) > 2 or len(rows) > 1)))


def _unnamed_columns(rows: Sequence[list[str]], delimiter: str) -> list[str] | None:
    """Name the columns of a table with no header by what they hold."""
    columns = list(zip(*rows, strict=True))
    times = [
        all(_NUMBER.fullmatch(cell) or parse_time(cell) is not None for cell in column) for column in columns
    ]
    timed = [index for index, is_time in enumerate(times) if is_time]
    others = [index for index in range(len(columns)) if index not in timed]
    others.sort(key=lambda index: -sum(map(len, columns[index])))
    clocks = any(":" in columns[index][0] for index in timed)
    if not others or (
        len(columns) > 2 and timed and not clocks and not any(" " in "".join(row) for row in rows)
    ):
        return [f"column {number}" for number in range(len(columns))]
    # Timed text reads these too, and does not have to wait for the end.
    if delimiter in "\t|" and (clocks or all("." in columns[index][0] for index in timed)):
        return None
    if len(timed) not in ((1, 2) if clocks else (2,)) or len(others) > 2:
        return None
    # The comma of `00:00:04,500 Hello` parts no columns.
    if all(_NUMBER.match(cell) for cell in columns[others[0]]):
        return None
    roles = [*zip(timed, ("start", "end"), strict=False), *zip(others, ("text", "speaker"), strict=False)]
    return [role for _, role in sorted(roles)]
