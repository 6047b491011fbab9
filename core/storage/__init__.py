"""The run store: one SQLite file in a result directory. All of tunery's SQL is in this package."""

from tunery.core.storage.locking import lock_directory
from tunery.core.storage.reader import StoreReader
from tunery.core.storage.records import PhaseKind, RunRecord, StoreKind
from tunery.core.storage.schema import FILE_NAME, FORMAT_VERSION, TUNING_PHASE
from tunery.core.storage.writer import Store

__all__ = [
    "FILE_NAME",
    "FORMAT_VERSION",
    "TUNING_PHASE",
    "PhaseKind",
    "RunRecord",
    "Store",
    "StoreKind",
    "StoreReader",
    "lock_directory",
]
