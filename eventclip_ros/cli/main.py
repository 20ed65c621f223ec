"""The command's entry point, and the one place where a refusal is printed."""

import logging
import signal
import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from eventclip_ros import __version__
from eventclip_ros.cli import (
    bench,
    classify,
    demo,
    describe,
    detect,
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
from eventclip_ros.cli.groups import with_groups
from eventclip_ros.support.errors import REFUSED, EventClipError, explain_missing


class _Command(TyperCommand):
    def get_help(self, *args: Any) -> str:  # type: ignore[override, unused-ignore]
        """typer has no setting for the type that it shows beside an argument."""
        return super().get_help(*args).replace("<list[Path]>", "<path>")


app = typer.Typer(
    help="Name what an event camera sees.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    demo,
    run,
    play,
    info,
    classify,
    detect,
    evaluate,
    simulate,
    train,
    teach,
    describe,
    pack,
    doctor,
    bench,
):
    name = module.__name__.rpartition(".")[2]
    # The backspace keeps the example on one line.
    app.command(name, cls=_Command, epilog=f"\b\nExample:\n  eventclip {name} {module.EXAMPLE}")(
        with_groups(getattr(module, name))
    )


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"eventclip_ros {__version__}")
        raise typer.Exit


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
