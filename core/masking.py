"""Masking the values of secret-looking environment variables in text that is stored or printed."""

import json
import os
import re
import shlex
from functools import lru_cache
from typing import Any
lazy from urllib.parse import quote, quote_plus

MASK = "***"

_SECRET_NAME = re.compile(
    r"(?i)SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|WEBHOOK|CONNECTION_?STRING|_PWD$"
    r"|(TOKEN|KEY)S?\d*(_|$)|(^|_)(PASS|AUTH|AUTHORIZATION|BEARER|JWT|PAT|DSN|COOKIE)(_|$)"
)
_LOCATION_NAME = re.compile(r"(?i)_(FILE|PATH|DIR|SOCK)$")
_SETTING_VALUE = re.compile(r"(?i).{0,3}|\d{0,5}|true|false|none|null")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
# A shorter secret is masked only as a whole word. The start or end of a longer one is masked from this length.
_MIN_FRAGMENT_LENGTH = 8


def mask_secrets(text: str) -> str:
    """Replace each secret in `text` by `MASK`, also one whose start or end is cut off."""
    return _mask_range(text, 0, len(text))


def mask_head(text: str, length: int) -> str:
    """Mask the first `length` characters of `text`, leaving no part of a secret at the cut."""
    return _mask_range(text, 0, length)


def mask_tail(text: str, length: int) -> str:
    """Mask the last `length` characters of `text`, leaving no part of a secret at the cut."""
    return _mask_range(text, max(len(text) - length, 0), len(text))


def to_masked_json(data: Any) -> str:
    """Serialize JSON data, with the secrets in its strings masked."""
    text = json.dumps(data)
    return json.dumps(_mask_strings(data)) if '"' in text and _find_secret_spans(text) else text


def _mask_strings(data: Any) -> Any:
    if isinstance(data, dict):
        # A short password such as "test" must not rename a field.
        return {
            mask_secrets(key) if len(key) >= _MIN_FRAGMENT_LENGTH else key: _mask_strings(value)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [_mask_strings(item) for item in data]
    return mask_secrets(data) if isinstance(data, str) else data


def _mask_range(text: str, start: int, end: int) -> str:
    parts: list[str] = []
    index = start
    for span_start, span_end in _find_secret_spans(text) if text else ():
        if span_start < end and span_end > index:
            if span_start >= index or not parts:
                parts += [text[index:span_start], MASK]
            index = span_end
    return "".join(parts) + text[index:end]


def _find_secret_spans(text: str) -> list[tuple[int, int]]:
    spans = []
    for secret in _find_secrets(tuple(os.environ.items())):
        if len(secret) < _MIN_FRAGMENT_LENGTH:
            whole_word = rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])"
            spans += [match.span() for match in re.finditer(whole_word, text)] if secret in text else []
            continue
        for match in re.finditer(re.escape(secret[:_MIN_FRAGMENT_LENGTH]), text):
            following = text[match.start() : match.start() + len(secret)]
            spans.append((match.start(), match.start() + _count_common_prefix(secret, following)))
        for match in re.finditer(re.escape(secret[-_MIN_FRAGMENT_LENGTH:]), text):
            preceding = text[max(match.end() - len(secret), 0) : match.end()]
            spans.append((match.end() - _count_common_prefix(secret[::-1], preceding[::-1]), match.end()))
    return sorted(spans)


def _count_common_prefix(secret: str, text: str) -> int:
    return next((index for index, character in enumerate(text) if character != secret[index]), len(text))


@lru_cache(maxsize=1)
def _find_secrets(environment: tuple[tuple[str, str], ...]) -> set[str]:
    """Return the secret values, also as Python, JSON, a shell and a URL quote them."""
    values = [password for _, value in environment for password in _URL_PASSWORD.findall(value)]
    for name, value in environment:
        if _SECRET_NAME.search(name) and not _LOCATION_NAME.search(name):
            values.append(value.strip())
    secrets = set()
    for value in (value for value in values if not _SETTING_VALUE.fullmatch(value)):
        raw = os.fsencode(value)
        secrets |= {value, repr(value)[1:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]}
        secrets |= {shlex.quote(value).strip("'"), quote(raw, safe=""), quote_plus(raw)}
    return secrets
