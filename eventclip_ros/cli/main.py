"""The command's entry point, and the one place where a refusal is printed."""

import logging
import signal
import sys
from typing import NoReturn

import typer

from eventclip_ros.cli import bench, classify, demo, info, play, run
from eventclip_ros.spec.errors import REFUSED, EventClipError, explain_missing

app = typer.Typer(
    help="Name what an event camera sees.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo.demo, run.run, play.play, classify.classify, info.info, bench.bench):
    app.command()(command)


def main() -> NoReturn:
    logger = logging.getLogger("eventclip_ros")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that clean-up runs.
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
