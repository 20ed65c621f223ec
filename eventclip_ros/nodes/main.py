"""Entry points of the three nodes. They take over Ctrl-C before anything slow is imported."""

import importlib
import os
import signal
import sys
import threading
import time
import traceback
from typing import NoReturn

from eventclip_ros.support.errors import REFUSED, EventClipError, explain_missing

_CLASSES = {
    "windower": "WindowerNode",
    "recognizer": "RecognizerNode",
    "label_publisher": "LabelPublisherNode",
}
_GRACE_S = 0.8
SUPERVISOR = "EVENTCLIP_SUPERVISOR"
"""Holds the id of the process that a node must not outlive."""


def run_node(name: str) -> NoReturn:
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        if not stop.is_set():
            stop.set()
            signal.setitimer(signal.ITIMER_REAL, _GRACE_S)  # In case the node is busy starting.

    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    if supervisor := os.environ.pop(SUPERVISOR, ""):
        threading.Thread(target=_end_with, args=(int(supervisor),), daemon=True).start()
    if name == "recognizer":
        # A skipped window costs little, and a lost packet much. Idle threads must not spin, either.
        os.nice(5)
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
        # oneDNN and torch would keep the code for 1,024 shapes, and crops come in ever new ones.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
        os.environ.setdefault("LRU_CACHE_CAPACITY", "192")
    status = 0
    try:
        node_class = getattr(importlib.import_module(f"eventclip_ros.nodes.{name}"), _CLASSES[name])
        node_class.run(stop)
    except (EventClipError, ModuleNotFoundError) as error:
        reason = explain_missing(error) if isinstance(error, ModuleNotFoundError) else error
        print(f"{name}: {reason}", file=sys.stderr)
        status = REFUSED
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    # A thread may be inside torch, which aborts if the interpreter is torn down around it.
    os._exit(status)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its children, so they watch for its end."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def windower() -> NoReturn:
    run_node("windower")


def recognizer() -> NoReturn:
    run_node("recognizer")


def label_publisher() -> NoReturn:
    run_node("label_publisher")
