"""Sync against CouchDB and Datasette, driven in turn by wrk. `make bench` installs them and runs this."""

import argparse
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import httpx
import load
from peers import CouchDB, Datasette

SECONDS = 3
# Case -> entries a request, and more requests than a run can send.
CASES = {
    "1 entry": (1, 18_000),
    "1 back-filled entry": (1, 18_000),
    "56 entries": (56, 5000),
    "pull of 50": (0, 100),
}


class Interictal:
    """Everyone has a month of diary, and each push issues a real forecast.

    A back-filled entry is yesterday's, so it also moves today's forecast to the history.
    """

    def __init__(self, runs, flags):
        self.runs, self.flags = runs, flags

    @contextmanager
    def running(self, folder):
        self.data = folder / "data"
        singles = CASES["1 entry"][1] * self.runs // 2
        self.daily = load.populate(self.data, "daily", singles, range(-56, 0))
        self.late = load.populate(self.data, "late", singles, range(-58, -2))
        self.monthly = load.populate(
            self.data, "monthly", CASES["56 entries"][1] * self.runs, range(-110, -54)
        )
        self.pulling = load.populate(self.data, "pulling", 100, range(-50, 0))
        self.before = load.stored_rows(self.data, "entries")
        with load.interictal(self.data, *self.flags) as (self.url, self.process):
            yield self

    def pushes(self, size, late):
        if late:
            return load.pushes(self.late, [[-2], [-1]])
        if size == 1:
            return load.pushes(self.daily, [[0], [1]])
        return load.pushes(self.monthly, [range(-54, 2)])

    def pulls(self):
        return [("GET", "/v1/sync?last_pulled_at=null", load.bearer(token), None) for token in self.pulling]

    def stored(self):
        return load.stored_rows(self.data, "entries") - self.before


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--alone", action="store_true", help="Leave the peers out.")
    options, flags = parser.parse_known_args()
    servers = [Interictal(options.runs, flags), *([] if options.alone else [CouchDB(), Datasette()])]
    with ExitStack() as stack:
        streams, results = {}, {}
        for server in servers:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.enter_context(server.running(folder))
            _, path, header, _ = server.pulls()[0]
            assert httpx.get(server.url + path, headers=[header], trust_env=False).text.count('"slot"') == 50
            assert httpx.get(server.url + path, trust_env=False).status_code in (401, 403)
            for case, (size, _) in CASES.items():
                requests = server.pushes(size, "back-filled" in case) if size else server.pulls()
                streams[case, server] = load.Stream(server.url, requests, folder, repeat=not size)
        for _ in range(options.runs):
            for case, (_, most) in CASES.items():
                for server in servers:
                    results.setdefault((case, server), []).append(streams[case, server].run(SECONDS, most))

        for server in servers:
            answered, sent = (
                sum(size * getattr(streams[case, server], count) for case, (size, _) in CASES.items())
                for count in ("answered", "used")
            )
            assert answered <= server.stored() <= sent, "what was acknowledged is not what was stored"
            print(f"{type(server).__name__}: {load.megabytes(server.process.pid):.0f} MB")
    for case in CASES:
        rates = [median(run["rate"] for run in results[case, server]) for server in servers]
        print(f"\n{case}" + (f": {rates[0] / max(rates[1:]):.2f} times the faster peer" if rates[1:] else ""))
        for server, rate in zip(servers, rates, strict=True):
            p99 = median(run["p99_ms"] for run in results[case, server])
            runs = ", ".join(f"{run['rate']:.0f}" for run in results[case, server])
            print(f"  {type(server).__name__:<11}{rate:8,.0f} requests/s   p99 {p99:6.1f} ms   ({runs})")


if __name__ == "__main__":
    main()
