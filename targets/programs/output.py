"""Streaming extraction of results from a program's output, in bounded memory."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from tunery.plugins.sdk import mask_tail

_BATCH_BYTES = 4 * 2**20
# Consecutive batches overlap by this much, so it is the maximum length of a match and of a line.
_OVERLAP_BYTES = 2**18

# How R, Python, JSON, Ruby, JavaScript and others print the absence of a value.
_MISSING_VALUES = ("NA", "N/A", "n/a", "None", "null", "NULL", "nil", "undefined")
_NUMBER = re.compile(
    r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|(?:nan|inf(?:inity)?)\b"
    rf"|(?-i:{'|'.join(_MISSING_VALUES)})(?:_real_|_integer_)?\b)",
    re.IGNORECASE | re.ASCII,
)
# What joins a match to the digits before it: a decimal comma, digit groups, a time, a date, a ratio or a power.
_JOINED_BEFORE = re.compile(r"[\d,]*\d,\Z|\d\.#\Z|(?<![\w.])(?:[\d.]*\d['\u2019\u00a0\u2009\u202f:/^-])+\Z")
_SPACED_GROUPS = re.compile(r"(?<![\w.])(?<!\d )[-+]?[1-9]\d{0,2}(?: \d{3})+(?:\.\d*)?\Z")
# What continues a match: 1.234.567, 1_000, 0x1F, or the 1.#INF of Microsoft's C library.
_JOINED_AFTER = re.compile(r"(?:[._]\d+)+|(?<=0)[xX][\da-fA-F]+|(?<=\.)#\w+")
_MAX_NUMBER_LENGTH = 60
_OBJECT_START = re.compile(r'\{\s*"')
_ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*[A-Za-z]")

#: Returns the last match of its kind in a text, or None.
type Extractor = Callable[[str], Any]


class OutputScanner:
    """Consumes a program's stdout in chunks, and keeps the last match of each extractor."""

    def __init__(self, extractors: Mapping[str, Extractor]) -> None:
        self._extractors = extractors
        self._extracted: dict[str, Any] = {}
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._buffer += chunk
        if len(self._buffer) > _BATCH_BYTES:
            buffer = self._buffer
            end = (
                buffer.rfind(b"\n", -_OVERLAP_BYTES) + 1
                or buffer.rfind(b" ", -_OVERLAP_BYTES) + 1
                or len(buffer)
            )
            self._scan(buffer[:end])
            del buffer[: buffer.find(b"\n", end - _OVERLAP_BYTES, end) + 1 or end]

    def finish(self) -> dict[str, Any]:
        self._scan(self._buffer)
        return self._extracted

    def get_tail(self, length: int = 500) -> str:
        return mask_tail(self._buffer[-_OVERLAP_BYTES:].decode(errors="replace"), length).strip()

    def _scan(self, data: bytearray) -> None:
        if self._extractors:
            text = (
                _ANSI_ESCAPE.sub("", data.decode(errors="replace"))
                .replace("\r\n", "\n")
                .replace("\N{MINUS SIGN}", "-")
            )
            for name, extractor in self._extractors.items():
                if (value := extractor(text)) is not None:
                    self._extracted[name] = value


def find_last_number(text: str) -> str | None:
    """Return the last number as printed. `3,14`, `1 000` and `NA` are returned whole, so they fail to parse."""
    last_value = max(text.rfind(part) for part in (*"0123456789", *_MISSING_VALUES))
    lowered = text.lower()
    end = max(last_value, lowered.rfind("nan"), lowered.rfind("inf"))
    if end < 0:
        return None
    # The last line with a digit usually contains the match, so try it before the whole text.
    for start in (text.rfind("\n", 0, end) + 1, 0):
        if matches := list(_NUMBER.finditer(text, start)):
            return _extend_match(text, matches[-1])
    return None


def _extend_match(text: str, match: re.Match[str]) -> str:
    """Return the whole of a value of which `match` may be only a part."""
    window_start = max(match.start() - _MAX_NUMBER_LENGTH, 0)
    if groups := _SPACED_GROUPS.search(text, window_start, match.end()):
        return groups[0]
    before = _JOINED_BEFORE.search(text, window_start, match.start())
    after = _JOINED_AFTER.match(text, match.end())
    number = re.sub(r"[dD](?=[-+\d])", "e", match[0])  # Fortran's exponent
    return (before[0] if before else "") + number + (after[0] if after else "")


def make_pattern_extractor(pattern: str) -> Extractor:
    """Return an extractor for the last match of `pattern`: its first group, or the whole match without groups."""
    compiled = re.compile(pattern, re.MULTILINE)

    def extract(text: str) -> str | None:
        last_value = None
        for match in compiled.finditer(text):
            last_value = match[1 if compiled.groups else 0]
        return last_value

    return extract


def make_json_extractor(key: str) -> Extractor:
    """Return an extractor for the last JSON object with `key`, flattened: `{"a": {"b": 1}}` has the key `a.b`."""
    decode, quoted_key = json.JSONDecoder().raw_decode, f'{key.rpartition(".")[2]}"'

    def extract(text: str) -> dict[str, Any] | None:
        last_value, index = None, text.find("{") if quoted_key in text else -1
        while index >= 0:
            try:
                # Decode a slice, because a JSONDecodeError counts all lines before the error.
                line_end = text.find("\n", index)
                is_multiline = line_end < 0 or not text[index:line_end].rstrip().endswith("}")
                value, length = decode(text[index : index + _OVERLAP_BYTES if is_multiline else line_end])
                flat = _flatten_json(value)
                last_value = flat if key in flat else last_value
            except ValueError, RecursionError:
                length = 1
            match = _OBJECT_START.search(text, index + length)
            index = match.start() if match else -1
        return last_value

    return extract


def _flatten_json(data: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in data.items():
        flat |= (
            _flatten_json(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
        )
    return flat
