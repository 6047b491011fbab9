"""What a tuner observes besides its runs, stored so that a resumed tuner observes the same."""

import json
from collections.abc import Callable
from typing import cast

from tunery.core.storage import Store
from tunery.core.storage.records import JournalEntry, Observation


class ReplayMismatchError(BaseException):
    """The tuner does not repeat its stored steps. Not an Exception, so that its `except` clauses let it pass."""


class Journal:
    """Replays the stored observations of one attempt, and then records new ones."""

    def __init__(self, store: Store, attempt: int) -> None:
        self._store, self._attempt = store, attempt
        self._stored_count = store.count_journal_entries(attempt)
        self._step = 0
        self._reversed_page: list[JournalEntry] = []
        #: Set when the budget ends. Later observations are not stored, so that added budget continues from here.
        self.is_closed = False

    @property
    def is_replaying(self) -> bool:
        return self._step < self._stored_count

    def replay_or_record[T](self, run_count: int, kind: Observation, observe: Callable[[], T]) -> T:
        """Return what `observe` returned when the tuner first reached this step."""
        if self.is_replaying:
            if not self._reversed_page:
                self._reversed_page = self._store.get_journal_page(self._attempt, self._step)[::-1]
            entry = self._reversed_page.pop()
            if (entry.run_count, entry.kind) != (run_count, kind):
                raise ReplayMismatchError(
                    f"it observes {kind} after {run_count} runs, not {entry.kind} after {entry.run_count}"
                )
            self._step += 1
            return cast(T, json.loads(entry.value_json))
        value = observe()
        if not self.is_closed:
            entry = JournalEntry(run_count, kind.value, json.dumps(value))
            self._store.add_journal_entry(self._attempt, self._step, entry)
            self._step += 1
        return value
