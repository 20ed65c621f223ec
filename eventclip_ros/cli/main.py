"""The command's entry point, and the one place where a refusal is printed."""

import logging
import signal
import sys
from typing import NoReturn

import typer

from eventclip_ros.cli import (
    bench,
    classify,
    demo,
    describe,
    doctor,
    evaluate,
    info,
    pack,
    play,
    run,
    simulate,
    teach,
    train,
)
from eventclip_ros.spec.errors import REFUSED, EventClipError, explain_missing

app = typer.Typer(
    help="Name what an event camera sees.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    run.run,
    play.play,
    info.info,
    classify.classify,
    evaluate.evaluate,
    simulate.simulate,
    train.train,
    teach.teach,
    describe.describe,
    pack.pack,
    doctor.doctor,
    bench.bench,
):
    app.command()(command)


class _Once(logging.Filter):
    """A recording that is read twice need not give its warnings twice."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("eventclip_ros.recordings"):
            return True
        new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return new


def main() -> NoReturn:
    logger = logging.getLogger("eventclip_ros")
    logger.addHandler(handler := logging.StreamHandler())
    handler.addFilter(_Once())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Both end a command with its clean-up, also where a shell started it with SIGINT ignored.
    for interrupt in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interrupt, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(app(prog_name="eventclip", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except typer.TyperException as error:
        reason = getattr(error, "format_message", error.__str__)()
    except ModuleNotFoundError as error:
        reason = explain_missing(error)
    except (EventClipError, OSError) as error:
        reason = str(error)
    print(reason, file=sys.stderr)
    sys.exit(REFUSED)
