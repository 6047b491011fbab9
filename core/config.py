"""A config: one value for each active parameter."""

import json
from collections.abc import ItemsView, Iterator, KeysView, Mapping
from typing import Any

#: The value of a parameter. It is a plain union, so that `isinstance` accepts it.
Value = bool | int | float | str | None

_encode_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Config(Mapping[str, Any]):
    """An immutable, hashable mapping from the names of the active parameters to their values.

    Inactive parameters are absent, so configs that differ only in those are equal. A config also equals a dict
    with the same items. Create one with `Space.config`, which validates it; this constructor does not.

    Args:
        values: The value of each active parameter.
    """

    __slots__ = ("_key", "_values")

    def __init__(self, values: Mapping[str, Value]) -> None:
        self._values = dict(values)
        self._key: str | None = None

    @property
    def key(self) -> str:
        """The canonical JSON text, which identifies the config in the run cache and the store."""
        if self._key is None:
            self._key = _encode_json(self._values)
        return self._key

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def get(self, name: str, default: Any = None) -> Any:
        """Return the value of the parameter `name`, or `default` if it is inactive."""
        return self._values.get(name, default)

    def keys(self) -> KeysView[str]:
        """Return the names of the active parameters."""
        return self._values.keys()

    def items(self) -> ItemsView[str, Any]:
        """Return the name and the value of each active parameter."""
        return self._values.items()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return self.key == other.key if isinstance(other, Config) else self._values == other

    def __reduce__(self) -> tuple[type[Config], tuple[dict[str, Value]]]:
        return Config, (self._values,)

    def __repr__(self) -> str:
        return repr(self._values)
