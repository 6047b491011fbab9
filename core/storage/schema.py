"""The store's tables. A change after a release raises FORMAT_VERSION and needs a tested migration."""

from enum import StrEnum, auto

FILE_NAME = "runs.sqlite"
FORMAT_VERSION = 2
TUNING_PHASE = 0
APPLICATION_ID = int.from_bytes(b"tnry")


class MetaKey(StrEnum):
    """The keys of the table `meta`, whose values are JSON."""

    KIND = auto()
    INFO = auto()
    RESUME_STATE = auto()
    RESULT = auto()
    TEST = auto()
    TEST_IDENTITY = auto()
    ORIGIN_ID = auto()


#: Where imported runs came from; `runs.source` refers to it.
SOURCES_TABLE = "CREATE TABLE sources (id INTEGER PRIMARY KEY, description TEXT NOT NULL)"
#: A recommendation of several configs, such as a Pareto front, has one row for each `rank`.
TRAJECTORY_TABLE = """CREATE TABLE trajectory (
    runs INTEGER NOT NULL, seconds REAL NOT NULL, target_seconds REAL NOT NULL, config INTEGER NOT NULL,
    rank INTEGER NOT NULL, PRIMARY KEY (runs, rank)
) WITHOUT ROWID"""
DEPENDENCIES_TABLE = "CREATE TABLE dependencies (phase INTEGER PRIMARY KEY, digests TEXT NOT NULL)"

SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE phases (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, about TEXT NOT NULL)",
    "CREATE TABLE configs (id INTEGER PRIMARY KEY, config TEXT NOT NULL)",
    """CREATE TABLE runs (
        phase INTEGER NOT NULL, id INTEGER NOT NULL, config INTEGER NOT NULL,
        instance INTEGER NOT NULL, seed INTEGER NOT NULL, bound REAL,
        status TEXT NOT NULL, cost REAL, seconds REAL NOT NULL, metrics TEXT, message TEXT, details TEXT,
        busy REAL NOT NULL, finished_at REAL NOT NULL, fidelity REAL, source INTEGER,
        PRIMARY KEY (phase, id)
    ) WITHOUT ROWID""",
    """CREATE TABLE journal (
        attempt INTEGER NOT NULL, step INTEGER NOT NULL, runs INTEGER NOT NULL, kind TEXT NOT NULL,
        value TEXT NOT NULL, PRIMARY KEY (attempt, step)
    ) WITHOUT ROWID""",
    TRAJECTORY_TABLE,
    DEPENDENCIES_TABLE,
    SOURCES_TABLE,
)
