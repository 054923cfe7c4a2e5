"""Lets aiokafka read past a header name that is not UTF-8. On its own, it fails at that record for ever.

A fetch that fails so is read again by aiokafka's pure-Python decoder, from a buffer that replaces bad bytes.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy


class _Fetched:
    """aiokafka's quick reader, and the bytes that it reads."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        quick = MemoryRecords(data)
        self.has_next, self.next_batch, self.size_in_bytes = (
            quick.has_next,
            quick.next_batch,
            quick.size_in_bytes,
        )


class _Buffer(bytearray):
    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _Buffer(part) if isinstance(part, bytearray) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Batch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _Buffer(self._buffer)


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> Any:
        data = self._next_slice
        self._cache_next()
        return _Batch(data)


class _PartitionRecords(fetcher.PartitionRecords):  # type: ignore[misc]
    _records: Any
    _aborted_transactions: list[Any]

    def _unpack_records(self) -> Iterator[Any]:
        aborted = list(self._aborted_transactions)
        try:
            yield from super()._unpack_records()
        except UnicodeDecodeError:
            wanted = self.next_fetch_offset
            self._records, self._aborted_transactions = _Batches(self._records.data), aborted
            self._aborted_producers.clear()
            yield from (record for record in super()._unpack_records() if record.offset >= wanted)


def tolerate() -> None:
    fetcher.MemoryRecords, fetcher.PartitionRecords = _Fetched, _PartitionRecords
