"""Times a simulated cohort's report and SQLite file, and its CSV beside a plain dump of its records.

Run: python benchmarks/exports.py [PEOPLE]
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from interictal.models.simulate import entries_of, simulate
from interictal.schema.records import PROFILE_ID, Profile
from interictal.server.store import people, records
from interictal.server.store.database import Database

BIN = Path(sys.executable).parent
DUMP = "SELECT person, {} FROM records WHERE tbl = 'entries'".format(
    ", ".join(
        f"body ->> '{name}'"
        for name in (
            "date",
            "slot",
            "headache",
            "migraine",
            "pain",
            "stress",
            "sleep",
            "exercise",
            "menstruation",
        )
    )
)


def fill(directory, count, days):
    def add(connection, diary):
        person = people.add(connection, f"{diary.person}-{days}", Profile(id=PROFILE_ID), 1, simulated=True)
        rows = [records.row_of("entries", entry, 2**42) for entry in entries_of(diary)]
        records.put(connection, person, 2, list(map(records.flat, rows)))

    with closing(Database(directory, create=True)) as db:
        for one in simulate(count, days, start=20_400 - days):
            db.write(add, one.diary)


def timed(*command):
    """Seconds, the largest process's megabytes (never below this script's own), and seconds of CPU."""
    started = time.perf_counter()
    child = subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def cohort(root, count):
    data = root / f"cohort-{count}"
    fill(data, count, 365)
    export = (BIN / "interictal", "export", "csv", "--data", data, "--out", root / "csv")
    dump = (BIN / "sqlite-utils", "query", data / "interictal.db", DUMP, "--csv")
    runs = [(timed(*export), timed(*dump)) for _ in range(3)]
    ours, peer = (sorted(each)[1] for each in zip(*runs, strict=True))
    report = timed(BIN / "interictal", "report", "--data", data, "--cohort")
    sqlite = timed(BIN / "interictal", "export", "sqlite", "--data", data, "--out", root / "out.db")
    print(
        f"{count} people, a year each: CSV {ours[0]:.2f} s ({ours[2]:.2f} s of CPU), {ours[1]:.0f} MB; "
        f"sqlite-utils, entries alone, {peer[0]:.2f} s ({peer[0] / ours[0]:.2f} times ours); "
        f"SQLite {sqlite[0]:.1f} s; report {report[0]:.1f} s, {report[1]:.0f} MB"
    )


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as scratch:
        for size in (most // 10, most):
            cohort(Path(scratch), size)
