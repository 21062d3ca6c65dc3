"""The schedule that `serve` runs. One worker watches the clock, and a short-lived child does the sending.

So the workers load no HTTP client or cryptography, and a round never holds their interpreter.
"""

import fcntl
import os
import subprocess
import threading
import time
from pathlib import Path

import msgspec

from .. import children
from ..logs import log
from ..service import Service
from ..store import push_queue
from ..store.database import open_private
from .timetable import plan

_TICK_SECONDS = 1
_SECONDS_AFTER_FAULT = 30


def start(service: Service, lock: Path) -> None:
    """Of the workers, whichever holds `lock` watches. It is free once that worker and its child are gone."""
    threading.Thread(target=_watch, args=(service, lock), name="push", daemon=True).start()


def round_needed(service: Service) -> bool:
    """Plans one batch, which is enough to tell: a registration or a changed setting mostly needs no round."""
    plan(service.db, service.now(), scheduled=True)
    return service.db.read(push_queue.any_ready, service.now())


def _watch(service: Service, lock: Path) -> None:
    handle = open_private(lock)
    fcntl.flock(handle, fcntl.LOCK_EX)
    while True:
        time.sleep(_TICK_SECONDS)
        try:
            if round_needed(service):
                _run_round(service, handle)
        except Exception:
            log.exception("the push schedule failed, and will try again")
            time.sleep(_SECONDS_AFTER_FAULT)


def _run_round(service: Service, lock: int) -> None:
    command = [*children.command(str(__package__)), str(service.db.directory)]
    environment = os.environ | {"INTERICTAL_ROUND_SETTINGS": msgspec.json.encode(service.settings).decode()}
    # The child stops when its input closes, which it does however this process ends.
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, pass_fds=[lock]) as child:
        if child.wait():
            raise ChildProcessError
