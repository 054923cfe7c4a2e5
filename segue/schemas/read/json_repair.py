"""What can be saved of JSON that is damaged, and Python's way of printing the same values."""

import ast
import re
from typing import Any

from segue.schemas.errors import BadEvent

MAX_PRINTED_BYTES = 8 << 20
"""Python's parser takes a hundred times the size of its input."""

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|\'(?:[^\'\\]++|\\.)*+\'?|[\[\]{}()]', re.DOTALL)
_ESCAPES = re.compile(rb"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F]\w\w)|.)")
_RAW_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")
_CLOSERS = {b"[": b"]", b"{": b"}", b"(": b")"}
_DEEPEST = 64


def without_half_characters(data: bytes) -> tuple[bytes, int | None]:
    """JSON less its lone surrogates, and where the first was."""
    found = (
        [match.start() for match in _ESCAPES.finditer(data) if match[1]][:1]
        if b"\\ud" in data.lower()
        else []
    )
    found += [raw.start()] if (raw := _RAW_SURROGATE.search(data)) else []
    if not found:
        return data, None
    return _RAW_SURROGATE.sub(b"", _ESCAPES.sub(lambda match: b"" if match[1] else match[0], data)), min(
        found
    )


def closed_early(data: bytes) -> bytes | None:
    """A value that is cut short, closed after the last whole entry of its outermost list that has one."""
    opened: list[bytes] = []
    whole_until: list[int] = []
    for token in _TOKEN.finditer(data):
        mark = data[token.start() : token.start() + 1]
        if mark in _CLOSERS:
            opened.append(mark)
            whole_until.append(0)
        elif mark in b"]})" and opened:
            del opened[-1], whole_until[-1]
            if opened:
                whole_until[-1] = token.end()
        if len(opened) > _DEEPEST:
            return None
    depths = [depth for depth, end in enumerate(whole_until) if end]
    if not depths:
        return None
    depth = next((depth for depth in depths if opened[depth] == b"["), depths[-1])
    return data[: whole_until[depth]] + b"".join(_CLOSERS[mark] for mark in opened[depth::-1])


def printed_values(text: str) -> list[Any]:
    """The values that Python printed, with dataclasses as dictionaries. Nothing is run."""
    if len(text) > MAX_PRINTED_BYTES:
        raise BadEvent(
            f"printed Python values may be {MAX_PRINTED_BYTES >> 20} MiB at most: save them as JSON"
        )
    return [_value(line.value) for line in ast.parse(text.strip()).body if isinstance(line, ast.Expr)]


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Call):
        return {field.arg: _value(field.value) for field in node.keywords if field.arg}
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(item) for item in node.elts]
    return ast.literal_eval(node)
