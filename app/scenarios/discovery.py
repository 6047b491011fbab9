"""Listing the instance files of a directory or glob, without tunery's results and the target's output.

Either would change the instance set, so that a repeated command started a new tuning instead of resuming.
Result directories are recognised by their content. Output files are those that appear while the target
runs; their names are recorded in the user's state directory.
"""

import glob
import json
import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path

from tunery.core.errors import TuneryError
from tunery.core.fingerprint import compute_fingerprint
from tunery.core.io.files import get_state_directory, open_atomic
from tunery.core.scenario import MAX_INSTANCES, FilePattern, Scenario, check_instance_count
from tunery.core.storage.locking import LOCK_FILE_NAME
from tunery.core.storage.schema import FILE_NAME

logger = logging.getLogger("tunery")

_GENERATED_DIRECTORIES = ("tunery-results", "__pycache__")
#: The entries that identify a tuning, a comparison in progress, a finished comparison and a study.
_RESULT_MARKERS = (
    (FILE_NAME,),
    ("tunings", LOCK_FILE_NAME),
    ("tunings", "comparison.json"),
    ("report.html", "report.json"),
)
#: What tunery writes to a result directory, for one that is itself the instance directory.
_RESULT_FILES = re.compile(
    rf"{re.escape(FILE_NAME)}.*|(result|comparison|report)\.(json|html)|narrowed-space\.toml|tunings/.*"
)
_HEARTBEAT_SECONDS = 2.0
#: After a kill, a file that changed up to this long after the last heartbeat is the target's output.
_GRACE_SECONDS = 10.0


def list_files(source: FilePattern) -> list[Path]:
    """List the instance files that `source` matches, sorted by name and without hidden files."""
    names = _match_files(source)
    check_instance_count(len(names))
    if output_names := _find_output_names(source, names):
        logger.warning(
            "Files that appeared in %s while the target ran are not instances: %s%s. To use them, delete %s.",
            source.directory,
            ", ".join(sorted(output_names)[:3]),
            f" and {len(output_names) - 3:,} more" if len(output_names) > 3 else "",
            _get_record_path(source),
        )
    return [Path(os.path.abspath(source.directory / name)) for name in sorted(names - output_names)]


@contextmanager
def track_target_output(*scenarios: Scenario) -> Iterator[None]:
    """Record the files that appear among the instances of `scenarios` while the body runs their targets."""
    with ExitStack() as stack:
        for source in dict.fromkeys(
            source for scenario in scenarios for source in scenario.instance_patterns
        ):
            stack.enter_context(_track_pattern(source))
        yield


def _is_result_directory(directory: str | Path) -> bool:
    return any(
        all(os.path.exists(os.path.join(directory, name)) for name in names) for names in _RESULT_MARKERS
    )


def _match_files(source: FilePattern) -> set[str]:
    """Match at most `MAX_INSTANCES + 1` files, as paths relative to `source.directory`."""
    # The user named the directories before the first wildcard, so those are never excluded.
    root = os.path.dirname(re.split(r"[*?\[]", source.pattern)[0])
    is_root_a_result = _is_result_directory(source.directory / root)

    @cache
    def is_excluded(directory: str) -> bool:
        return len(directory) > len(root) and (
            os.path.basename(directory) in _GENERATED_DIRECTORIES
            or _is_result_directory(source.directory / directory)
            or is_excluded(os.path.dirname(directory))
        )

    names = (
        name
        for name in glob.iglob(source.pattern, root_dir=source.directory, recursive=True)
        if not is_excluded(os.path.dirname(name))
        and not (is_root_a_result and _RESULT_FILES.fullmatch(name[len(root) :].lstrip("/")))
        and os.path.isfile(os.path.join(source.directory, name))
    )
    return set(islice(names, MAX_INSTANCES + 1))


def _get_record_path(source: FilePattern) -> Path:
    key = compute_fingerprint([os.path.realpath(source.directory), source.pattern])
    return get_state_directory() / "target-output" / f"{key}.json"


def _stat_files(source: FilePattern, names: set[str]) -> dict[str, os.stat_result]:
    statuses = {}
    for name in names:
        with suppress(OSError):  # a scratch file of a run in progress can vanish
            statuses[name] = os.stat(os.path.join(source.directory, name))
    return statuses


def _find_output_names(source: FilePattern, names: set[str]) -> set[str]:
    """Select the `names` that are recorded as the target's output."""
    path = _get_record_path(source)
    try:
        record, last_heartbeat = json.loads(path.read_bytes()), path.stat().st_mtime
    except OSError, ValueError:
        return set()
    output_names = names.intersection(record["output"])
    if record["baseline"] is not None:  # the process that wrote the record is still running, or was killed
        added = _stat_files(source, names.difference(record["baseline"]))
        output_names |= {name for name in added if added[name].st_ctime <= last_heartbeat + _GRACE_SECONDS}
    return output_names


def _write_record(source: FilePattern, output_names: set[str], baseline: set[str] | None) -> None:
    path = _get_record_path(source)
    try:
        if baseline is None and not output_names:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_atomic(path) as file:
            json.dump({"output": output_names, "baseline": baseline}, file, default=sorted)
    except (OSError, TuneryError) as error:
        if output_names:
            logger.warning(
                "The target wrote %s among the instances, which cannot be recorded (%s). "
                "Delete its output files before you resume.",
                source.directory / min(output_names),
                error,
            )


@contextmanager
def _track_pattern(source: FilePattern) -> Iterator[None]:
    baseline = _match_files(source)
    output_names = _find_output_names(source, baseline)
    before = _stat_files(source, baseline - output_names)
    _write_record(source, output_names, baseline)
    stopped, record_path = threading.Event(), _get_record_path(source)

    def send_heartbeats() -> None:
        while not stopped.wait(_HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(record_path)

    threading.Thread(target=send_heartbeats, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        _write_record(source, _match_files(source).difference(before), None)
        after = _stat_files(source, set(before))
        if modified := [name for name in after if after[name].st_mtime_ns != before[name].st_mtime_ns]:
            logger.warning(
                "The instance %s changed while the target ran, so a repeated command will not resume. "
                "If the file is a log, move it out of the instance directory.",
                source.directory / min(modified),
            )
