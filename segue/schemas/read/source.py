"""A file's or a pipe's bytes, as lines and as text, with no more held than the limit allows."""

import codecs
import gzip
import html
import re
import select
import time
import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BufferedReader
from typing import Any, BinaryIO, cast

from segue.schemas.errors import BadEvent
from segue.schemas.read.damage import Damage

WINDOW_BYTES = 1 << 20
"""Text is read this much at a time, which is some seventeen hours of speech."""
PATIENCE = 0.2
"""Seconds to wait for more of a pipe's text, so that a file sent through one is still seen whole."""

_ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251", "gb18030", "cp932"]
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_LINE_END = re.compile(r"\r{1,2}\n|[\r\x0b\x0c\x85\u2028\u2029]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# A terminal's escape sequences, control characters, and marks that only steer the direction of writing.
_UNPRINTED = re.compile(
    r"\x1b\[[\d;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
)
# No character has so long a number, and Python refuses to read a far longer one.
_NO_CHARACTER = re.compile(r"&#\d{12,};?")


def printable(text: str) -> str:
    return _UNPRINTED.sub("", text)


def unescaped(text: str) -> str:
    """Text with its HTML entities read, and with nothing unprintable that one may have stood for."""
    return printable(html.unescape(_NO_CHARACTER.sub("", text)))


class Source:
    """Unpacks gzip, and gives what follows in the portions that a reader wants."""

    def __init__(self, file: BinaryIO, limit: int, damage: Damage) -> None:
        buffered = file if isinstance(file, BufferedReader) else BufferedReader(cast(Any, file))
        packed = buffered.peek(2).startswith(b"\x1f\x8b")
        self._file: BufferedIOBase = gzip.GzipFile(fileobj=buffered) if packed else buffered
        self._pipe = _pipe_of(buffered)
        self._damage = damage
        self._line_bytes = 0
        self._lines_decoded = 0
        self.limit = limit
        self.held = bytearray()
        self.ended = False

    def fill(self) -> bool:
        """Wait for more bytes. False at the end."""
        try:
            data = b"" if self.ended else self._file.read1(WINDOW_BYTES)
        except (OSError, EOFError, zlib.error) as error:
            self._damage.note(error)
            data = b""
        newline = data.rfind(b"\n")
        self._line_bytes = self._line_bytes + len(data) if newline < 0 else len(data) - newline - 1
        if self._line_bytes > self.limit:
            raise BadEvent(f"a line is longer than {self.limit >> 20} MiB")
        self.held += data
        self.ended = not data
        return bool(data)

    def gather(self, size: int) -> None:
        """Hold `size` bytes, or all that come without a wait."""
        patience = PATIENCE
        while len(self.held) < size and not self.ended:
            if self._pipe is not None:
                began = time.monotonic()
                if not _is_ready(self._pipe, max(patience, 0.0)):
                    return
                patience -= time.monotonic() - began
            self.fill()

    def to_utf_8(self) -> None:
        """Take off a byte order mark, and recode what it marks as UTF-16 or UTF-32."""
        while len(self.held) < 4 and self.fill():
            pass
        if self.held.startswith(_WIDE_MARKS):
            data = self.whole()
            wide = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
            # Otherwise it is an MP3 frame, which may open with the same two bytes.
            if wide or b"\0" in data[:4096] or len(data) < 4096:
                data = data.decode("utf-32" if wide else "utf-16", "replace").encode()
            self.held += data
        if self.held.startswith(codecs.BOM_UTF8):
            del self.held[:3]

    def whole(self) -> bytes:
        while len(self.held) <= self.limit and self.fill():
            pass
        if len(self.held) > self.limit:
            raise BadEvent(f"it is larger than {self.limit >> 20} MiB")
        return self._take(len(self.held))

    def lines(self) -> Iterator[bytes]:
        """Whole lines, as many as have arrived."""
        searched = 0
        while True:
            if cut := self.held.rfind(b"\n", searched) + 1:
                yield self._take(cut)
            searched = len(self.held)
            if not self.fill():
                break
        if self.held:
            yield self._take(len(self.held))

    def windows(self) -> Iterator[tuple[str, bool]]:
        """Text, and whether it is the last. A line that is longer than a window comes in pieces."""
        while True:
            self.gather(WINDOW_BYTES)
            if self.ended and len(self.held) <= WINDOW_BYTES:
                yield self.text(self._take(len(self.held))), True
                return
            cut = self.held.rfind(b"\n", 0, WINDOW_BYTES) + 1
            if not cut and len(self.held) >= WINDOW_BYTES:
                cut = self.held.rfind(b" ", 0, WINDOW_BYTES) + 1 or _character_edge(self.held)
            if cut:
                yield self.text(self._take(cut)), False
            if len(self.held) < WINDOW_BYTES and b"\n" not in self.held:
                self.fill()

    def text(self, data: bytes) -> str:
        """The next bytes as text, with plain line ends and no control characters."""
        text = _LINE_END.sub("\n", self._decode(data))
        self._lines_decoded += text.count("\n")
        return printable(text)

    def _decode(self, data: bytes) -> str:
        try:
            # UTF-8 is never left to a guess, which a few unusual letters or one cut character can sway.
            text, used = codecs.utf_8_decode(data, "surrogatepass", False)
        except UnicodeError:
            from charset_normalizer import from_bytes

            if (best := from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()) is None:
                raise BadEvent("its encoding is unknown: save it as UTF-8") from None
            return str(best)
        half = _SURROGATE.search(text)
        if half or used < len(data):
            line = self._lines_decoded + text.count("\n", 0, half.start() if half else None) + 1
            self._damage.note("it holds half a character", line)
            return _SURROGATE.sub("", text)
        return text

    def _take(self, count: int) -> bytes:
        data = bytes(memoryview(self.held)[:count])
        del self.held[:count]
        return data


def _pipe_of(file: BufferedReader) -> int | None:
    try:
        return None if file.seekable() else file.fileno()
    except (OSError, AttributeError):
        return None


def _is_ready(pipe: int, seconds: float) -> bool:
    try:
        return bool(select.select([pipe], [], [], seconds)[0])
    except (OSError, ValueError):  # Windows cannot ask this of a pipe.
        return False


def _character_edge(data: bytearray) -> int:
    last = WINDOW_BYTES - 1
    return next((at for at in range(last, last - 4, -1) if data[at] & 0xC0 != 0x80), last)
