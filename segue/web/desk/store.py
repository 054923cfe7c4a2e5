"""The SQLite database and the recordings, in a folder that only its user can read."""

import re
import shutil
import sqlite3
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock, Timeout

from segue.schemas import BadOptions
from segue.web.desk.record import Record, Step

FORMAT_VERSION = 1
UNFINISHED = ".unfinished"
"""The suffix of a file in `media` that is still being written."""
PAGE_ROWS = 1000
PAGE_BYTES = 256 << 10
_SCHEMA = f"""
BEGIN;
CREATE TABLE records (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, searchable TEXT NOT NULL, stream TEXT NOT NULL,
    open INTEGER NOT NULL, spare INTEGER NOT NULL, edited INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX records_of_stream ON records (stream);
CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT, record INTEGER NOT NULL, type TEXT NOT NULL,
    words INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE INDEX events_of_record ON events (record);
CREATE INDEX events_of_type ON events (record, type);
CREATE TABLE steps (number INTEGER PRIMARY KEY, record INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX steps_of_record ON steps (record);
CREATE TABLE bookmarks (partition TEXT PRIMARY KEY, position INTEGER NOT NULL, timestamp INTEGER NOT NULL);
-- Numbers start from the time, so that a viewer's cursor from an earlier database is before all of them.
INSERT INTO sqlite_sequence VALUES ('events', strftime('%s') * 1000000);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_record = msgspec.json.Decoder(Record).decode
_step = msgspec.json.Decoder(Step).decode


class Entry(NamedTuple):
    """An event in the log, as JSON."""

    number: int
    type: str
    body: bytes


class Store:
    """Writes take effect together, at `commit`.

    One server has a desk at a time. Another with the same data folder takes `desk-2`, and so on.
    """

    def __init__(self, data: Path) -> None:
        try:
            self.folder, self._lock = _free_desk(data)
            self.media = self.folder / "media"
            self.media.mkdir(0o700, exist_ok=True)
            for leftover in self.media.glob(f"*{UNFINISHED}"):
                leftover.unlink()
            # SQLite gives its journal the mode of this file.
            (path := self.folder / "desk.sqlite").touch(0o600)
            self._db = sqlite3.connect(path)
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise BadOptions(f"{path} has format version {version}: it is from a later Segue")
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            )
            if not version:
                self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise BadOptions(f"cannot keep streams in {data} ({error}): give another --data") from error
        self.measure_media()

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        self._db.commit()
        self._db.close()
        self._lock.release()

    def measure_media(self) -> None:
        self._media_bytes = sum(
            path.stat().st_size for path in self.media.iterdir() if path.suffix != UNFINISHED
        )

    def used_bytes(self) -> int:
        query = "SELECT (page_count - freelist_count) * page_size"
        tables = "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        return int(self._db.execute(f"{query} {tables}").fetchone()[0]) + self._media_bytes

    def free_disk_bytes(self) -> int:
        """The pages of deleted streams count, since the database uses them again."""
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        return shutil.disk_usage(self.folder).free + int(self._db.execute(query).fetchone()[0])

    def save(self, record: Record) -> None:
        spare = record.source in ("kafka", "demo") and not record.edits
        self._db.execute(
            "INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET"
            " name = ?2, open = ?5, spare = ?6, edited = ?7, body = ?8",
            (
                *(record.id, record.name, _plain(record.stream), record.stream),
                *(record.open, spare, record.edits > 0, msgspec.json.encode(record)),
            ),
        )

    def named(self, name: str) -> Record | None:
        return next(self._records("name = ?", name), None)

    def sessions(self, stream: str, limit: int) -> list[Record]:
        """A stream's latest records, the newest first."""
        return list(self._records("stream = ? ORDER BY id DESC LIMIT ?", stream, limit))

    def opened(self) -> list[Record]:
        return list(self._records("open"))

    def edited(self) -> list[Record]:
        return list(self._records("edited ORDER BY id"))

    def oldest_spare(self) -> Record | None:
        """The oldest ended copy of a stream that has its original elsewhere."""
        return next(self._records("spare AND NOT open ORDER BY id LIMIT 1"), None)

    def search(self, text: str, limit: int) -> tuple[list[Record], int]:
        """The records whose names hold each word of `text`, open ones first, and how many there are."""
        words = (re.findall(r"[^\W_]+", plain := _plain(text[:256])) or plain.split())[:16]
        matching = " AND ".join(["1", *["instr(searchable, ?)"] * len(words)])
        [total] = self._db.execute(f"SELECT count(*) FROM records WHERE {matching}", words).fetchone()
        order = "ORDER BY open DESC, iif(open, searchable, ''), id DESC LIMIT ?"
        return list(self._records(f"{matching} {order}", *words, limit)), total

    def remove(self, record: Record) -> None:
        for table, column in (("events", "record"), ("steps", "record"), ("records", "id")):
            self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", (record.id,))
        if record.media is not None:
            (self.media / record.media).unlink(missing_ok=True)
            self.measure_media()

    def wipe_journal(self) -> None:
        self._db.commit()
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def append(self, record: Record, type: str, body: bytes) -> None:
        self._db.execute(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", (record.id, type, record.words, body)
        )

    def entries(self, of: Record | str, types: Collection[str], after: int = 0) -> list[Entry]:
        """A page of the log of one record, or of all of a stream's. An empty one is the end."""
        index = "events_of_record" if "line" in types and len(types) > 1 else "events_of_type"
        records = "SELECT id FROM records WHERE stream = ?" if isinstance(of, str) else "?"
        rows = self._db.execute(
            f"SELECT number FROM events INDEXED BY {index} WHERE record IN ({records}) AND number > ?"
            f" AND type IN ({', '.join('?' * len(types))}) ORDER BY number LIMIT {PAGE_ROWS}",
            (of if isinstance(of, str) else of.id, after, *types),
        )
        page: list[Entry] = []
        size = 0
        # Bodies are left out of the sort, since one may be large.
        for (number,) in rows.fetchall():
            row = self._db.execute("SELECT type, body FROM events WHERE number = ?", (number,)).fetchone()
            page.append(Entry(number, *row))
            if (size := size + len(row[1])) > PAGE_BYTES:
                break
        return page

    def number_before(self, record: Record, words: int) -> int:
        """Where to read a record's log from, for all that came once it had over `words` words."""
        if words <= 0:
            return 0
        row = self._db.execute(
            "SELECT number - 1 FROM events INDEXED BY events_of_record WHERE record = ? AND words < ?"
            " ORDER BY number DESC LIMIT 1",
            (record.id, words),
        ).fetchone()
        return int(row[0]) if row else 0

    def first_number(self, record: Record) -> int:
        """The number of a record's first event, or of the next event if it has none."""
        first = "SELECT min(number) FROM events WHERE record = ?"
        query = f"SELECT coalesce(({first}), seq + 1) FROM sqlite_sequence"
        return int(self._db.execute(query, (record.id,)).fetchone()[0])

    def drop_speech(self, record: Record) -> bool:
        """Delete a page of a record's earliest lines and scores. Returns whether it had any."""
        earliest = "SELECT number FROM events INDEXED BY events_of_record WHERE record = ?"
        return bool(
            self._db.execute(
                f"DELETE FROM events WHERE number IN ({earliest} AND type IN ('line', 'score')"
                f" ORDER BY number LIMIT {PAGE_ROWS})",
                (record.id,),
            ).rowcount
        )

    def steps(self, record: Record) -> list[Step]:
        rows = self._db.execute("SELECT body FROM steps WHERE record = ? ORDER BY number", (record.id,))
        return [_step(body) for (body,) in rows]

    def push_step(self, record: Record, step: Step) -> None:
        self._db.execute("INSERT INTO steps VALUES (NULL, ?, ?)", (record.id, msgspec.json.encode(step)))

    def pop_step(self, record: Record) -> None:
        self._db.execute(
            "DELETE FROM steps WHERE number = (SELECT max(number) FROM steps WHERE record = ?)", (record.id,)
        )

    def bookmarks(self) -> dict[str, tuple[int, int]]:
        """For each Kafka partition, the offset and the latest timestamp of what is stored."""
        return {name: (offset, time) for name, offset, time in self._db.execute("SELECT * FROM bookmarks")}

    def save_bookmark(self, partition: str, offset: int, timestamp: int) -> None:
        self._db.execute("REPLACE INTO bookmarks VALUES (?, ?, ?)", (partition, offset, timestamp))

    def _records(self, condition: str, *values: object) -> Iterator[Record]:
        rows = self._db.execute(f"SELECT body FROM records WHERE {condition}", values).fetchall()
        return (_record(body) for (body,) in rows)


def _free_desk(data: Path) -> tuple[Path, FileLock]:
    for number in count(1):
        folder = data / ("desk" if number == 1 else f"desk-{number}")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = FileLock(folder / "lock", mode=0o600, blocking=False)
        with suppress(Timeout):
            lock.acquire()
            break
    return folder, lock


def _plain(text: str) -> str:
    """Text with no case or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN_LETTERS)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
