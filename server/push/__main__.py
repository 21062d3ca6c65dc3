"""One scheduled round, as a child of `serve`."""

import asyncio.sslproto
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import msgspec

from ..logs import JsonFormatter, log
from ..settings import Settings


def main() -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    threading.Thread(target=follow_parent, daemon=True).start()
    # Syncing phones come first.
    os.nice(10)
    # asyncio gives each TLS connection 256 kB to read into, and a push service's reply is a few hundred bytes.
    asyncio.sslproto.SSLProtocol.max_size = 4096
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # Libraries' own messages may quote an address.
    logging.getLogger().addHandler(logging.NullHandler())

    from ..service import Service
    from .delivery import follow_schedule

    try:
        settings = msgspec.json.decode(os.environ["INTERICTAL_ROUND_SETTINGS"], type=Settings)
        with Service(Path(sys.argv[1]), settings) as service:
            report = follow_schedule(service, stop.is_set)
    except Exception:
        log.exception("a push round failed")
        sys.exit(1)
    if report.counts:
        log.info("push round", extra={"fields": report.counts})
    for problem, count in report.problems.items():
        log.warning("push problem", extra={"fields": {"problem": problem, "messages": count}})


if __name__ == "__main__":
    main()
