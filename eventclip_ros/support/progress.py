"""A progress bar with the time left, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

_Item = TypeVar("_Item")
_LOG_EVERY_S = 30

_log = logging.getLogger(__name__)


@contextmanager
def progress(
    what: str, total: float | None, *, shown: bool = True
) -> Iterator[Callable[[float], None]]:
    """A function that takes how much is done. Into a file, it logs a line now and then."""
    console = Console(stderr=True)
    live, logged_s = shown and console.is_terminal, time.monotonic()
    with Progress(
        console=console,
        transient=True,
        disable=not live,
        redirect_stdout=False,
        speed_estimate_period=3600,
    ) as bar:
        task = bar.add_task(what, total=total)

        def report(done: float) -> None:
            nonlocal logged_s
            bar.update(task, completed=done)
            if shown and not live and time.monotonic() - logged_s > _LOG_EVERY_S:
                logged_s, state = time.monotonic(), bar.tasks[0]
                _log.info(
                    "%s: %.0f%%, %.0f s left", what, state.percentage, state.time_remaining or 0
                )

        yield report


def tracked(what: str, items: Sequence[_Item], *, shown: bool = True) -> Iterator[_Item]:
    with progress(what, len(items), shown=shown) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done)
