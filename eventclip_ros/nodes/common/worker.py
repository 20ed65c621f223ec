"""A thread that always works on the newest item."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class NewestWorker(Generic[_Item]):
    """Runs `work` on offered items. One that waits is replaced by the next."""

    def __init__(self, work: Callable[[_Item], None]) -> None:
        self._offered = threading.Condition()
        self._waiting: _Item | None = None
        self._failure: Exception | None = None
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def offer(self, item: _Item) -> None:
        with self._offered:
            self._waiting = item
            self._offered.notify()

    def raise_failure(self) -> None:
        """Raise here whatever ended the thread."""
        if self._failure:
            raise self._failure

    def _run(self, work: Callable[[_Item], None]) -> None:
        try:
            while True:
                with self._offered:
                    while (item := self._waiting) is None:
                        self._offered.wait()
                    self._waiting = None
                work(item)
        except Exception as error:
            self._failure = error
