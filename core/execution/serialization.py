"""Pickling the user's objects for the driver's own workers. Nothing pickled is ever stored."""

import io
import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import cloudpickle

from tunery.core.errors import InputError

type Reducer = Callable[[Any], Any]


@cache
def _is_importable(package: str) -> bool:
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    custom_reducer: Reducer | None = None

    def reducer_override(self, value: Any) -> Any:
        """Pickle by value the code of a module that a worker could not import, such as a test's."""
        if self.custom_reducer is not None and (reduced := self.custom_reducer(value)) is not NotImplemented:
            return reduced
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__ or "")
            if (
                module
                and module.__name__ != "__main__"
                and not _is_importable(module.__name__.partition(".")[0])
            ):
                cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)


def serialize(value: Any, description: str, reducer: Reducer | None = None) -> bytes:
    """Pickle `value`, which `description` names in an error. `reducer` works as pickle's `reducer_override`."""
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    pickler.custom_reducer = reducer
    try:
        pickler.dump(value)
    except Exception as error:
        raise InputError(
            f"{description} cannot be sent to a worker ({error}). Open files, locks and connections inside the "
            "target."
        ) from None
    return buffer.getvalue()
