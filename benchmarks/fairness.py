"""How long another person's push waits, and how large a worker grows, whatever one person sends."""

import argparse
import gc
import gzip
import itertools
import json
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx
import load

from interictal.schema.days import day_date

YEARS_20 = 7300
FACTORS = {"created": [{"id": f"f{i}", "name": f"F{i}", "kind": "hurdle"} for i in range(200)]}
_ANY_CURSOR = {"last_pulled_at": 2**42 - 1}


def date(ago):
    return str(day_date(load.TODAY - ago))


def push(**tables):
    body = gzip.compress(json.dumps(tables, separators=(",", ":")).encode(), 1)
    return "POST", "/v1/sync", {"content": body, "headers": {"Content-Encoding": "gzip"}}


def get(path):
    return "GET", path, {}


def small_entries(seed, count=199_000):
    rng = random.Random(seed)
    return [{"id": f"{rng.getrandbits(64):x}", "date": date(rng.randrange(YEARS_20))} for _ in range(count)]


def wide():
    """402 records that span 20 years and 200 factors."""
    return push(
        factors=FACTORS,
        factor_values={
            "created": [
                {"id": f"v{i}", "factor_id": f"f{i}", "date": date(36 * i + 1), "value": 1}
                for i in range(200)
            ]
        },
        entries={
            "created": [{"id": f"e{ago}", "date": date(ago), "headache": True} for ago in (YEARS_20, 0)]
        },
    )


def sparse():
    """Nearly the heaviest trigger tests that a worker runs itself."""
    rng = random.Random(0)
    values = [
        {"id": f"v{i}-{ago}", "factor_id": f"f{i}", "date": date(ago), "value": ago + 1}
        for i in range(200)
        for ago in rng.sample(range(300), 20)
    ]
    entries = [{"id": f"e{ago}", "date": date(ago), "headache": rng.random() < 0.3} for ago in range(300)]
    return push(factors=FACTORS, factor_values={"created": values}, entries={"created": entries})


def notes(seed):
    rng = random.Random(seed)
    rows = [{"id": f"n{seed}-{i}", "date": date(0), "note": rng.randbytes(5000).hex()} for i in range(3000)]
    return push(entries={"created": rows})


def upload():
    rows = (f"{date(ago)},no,{','.join('1' * 25)}" for ago in range(YEARS_20))
    return (
        "POST",
        "/v1/import",
        {"content": "\n".join([f"date,headache,{','.join(f'x{i}' for i in range(25))}", *rows])},
    )


# Each is a list of steps, whose requests are sent at once.
CASES = {
    "nothing": lambda: [[get("/healthz")]] * 1000,
    "a wide diary, twice at once": lambda: [[wide()] * 2],
    "deleting its newest entry": lambda: [[wide()], [push(entries={"deleted": ["e0"]})]],
    "eight reports and trigger requests": lambda: [[wide()], [get("/v1/report"), get("/v1/triggers")] * 4],
    "triggers just short of a child": lambda: [[sparse()], [get("/v1/report"), get("/v1/triggers")] * 4],
    "three pushes of 199,000 records": lambda: [
        [push(entries={"created": small_entries(n)}) for n in range(3)]
    ],
    "deleting 199,000 records": lambda: [
        [push(entries={"created": small_entries(0)})],
        [push(entries={"deleted": [row["id"] for row in small_entries(0)]})],
    ],
    "100,000 bad records": lambda: [[push(entries={"created": [{"id": f"{i}"} for i in range(100_000)]})]],
    "a full quota, pulled and exported": lambda: [
        [notes(n) for n in range(5)],
        [get("/v1/sync")] * 6 + [get("/v1/export/diary.json"), get("/v1/state")],
    ],
    "replays just short of a child": lambda: [
        [push(entries={"created": small_entries(0, 40_000)})],
        *([push(entries={"created": small_entries(f"{n} {i}", 1)}) for i in range(16)] for n in range(2)),
    ],
    "an upload of 190,000 records": lambda: [[upload()]],
    "erasing 199,000 records": lambda: [
        [push(entries={"created": small_entries(0)})],
        [("DELETE", "/v1/account", {})],
    ],
}


def hog(url, token, case):
    """In a process of its own, so that making its requests delays no measurement."""

    def send(request):
        method, path, options = request
        params = _ANY_CURSOR if (method, path) == ("POST", "/v1/sync") else None
        return http.request(method, path, params=params, **options).status_code

    steps, started = CASES[case](), time.perf_counter()
    with (
        httpx.Client(base_url=url, headers=[load.bearer(token)], trust_env=False, timeout=600) as http,
        ThreadPoolExecutor(16) as pool,
    ):
        statuses = {status for step in steps for status in pool.map(send, step)}
    return sorted(statuses), time.perf_counter() - started


def descendants(pid):
    try:
        return [
            int(c) for path in Path(f"/proc/{pid}/task").glob("*/children") for c in path.read_text().split()
        ]
    except OSError:
        return []


def peak_megabytes(pids):
    def peak(pid):
        try:
            return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
        except (OSError, IndexError):
            return 0

    return max(map(peak, pids), default=0)


def measure(data, case):
    (token,) = load.populate(data, "hog", 1, [])
    # Enough that VACUUM waits for its quiet hour, as on any server with others to delay.
    others = load.populate(data, "other", 10_000, range(-56, 0))
    requests = load.pushes(others, itertools.cycle([[0], [1]]))
    with (
        load.interictal(data) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=600) as http,
        ProcessPoolExecutor(1) as pool,
    ):

        def wait():
            method, path, header, body = next(requests)
            started = time.perf_counter()
            # A new connection each, so that both workers are met.
            http.request(
                method, path, headers=[header, ("Connection", "close")], json=body
            ).raise_for_status()
            return (time.perf_counter() - started) * 1e3

        for _ in range(50):
            wait()
        workers, waits, child = descendants(server.process.pid), [], 0
        hogging = pool.submit(hog, server.url, token, case)
        gc.disable()  # This process's own collections take up to 200 ms, and would pass for waits.
        while not hogging.done():
            waits.append(wait())
            if len(waits) % 5 == 0:
                child = max(child, peak_megabytes(pid for worker in workers for pid in descendants(worker)))
            time.sleep(0.01)
        gc.enable()
        statuses, seconds = hogging.result()
        print(
            f"{case:36}{median(waits):7.0f}{max(waits):8.0f}{peak_megabytes(workers):10.0f}{child:9.0f}"
            f"{seconds:9.1f}  {statuses}"
        )
        sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="Only the cases that have them.")
    words = parser.parse_args().words
    print(f"{'Another push waits, ms':36} median slowest worker MB child MB  seconds  statuses")
    for name in CASES:
        if words in name:
            with tempfile.TemporaryDirectory() as folder:
                measure(Path(folder), name)
