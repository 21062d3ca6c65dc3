"""`interictal endpoints`."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..schema.errors import InputError
from ..schema.names import person_key, plain, says_simulated
from .options import FILE, FOLDER, open_service
from .output import Format, format_options, print_table, remark
from .reading import Reading, reading_options

if TYPE_CHECKING:
    from ..export.person import PersonData
    from ..export.study.endpoints import PersonEndpoints
    from ..intake.study.roster import RosterRow

_CONTROLS = ("placebo", "control", "sham")


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--roster", type=FILE, help="Has person, arm and start, the baseline's first day; perhaps end.")
@click.option("--data", type=FOLDER, help="The data directory, in place of FILE. [env var: INTERICTAL_DATA]")
@click.option("--by-arm", is_flag=True, help="Compare the arms, with 95% intervals.")
@click.option("--control", metavar="ARM", help="The arm that the others are compared with.")
@click.option(
    "--definition", type=click.Choice(["reported", "symptoms"]), help="The protocol's, or else reported."
)
@click.option("--min-days", type=click.IntRange(1, 28), help="Completed days that a period needs: 20.")
@click.option("--periods", type=click.IntRange(0, 130), help="How many follow the baseline.")
@click.option("--on-time", is_flag=True, help="Count only the days that a study's server marked on time.")
@format_options
@reading_options
def endpoints(
    file: Path | None,
    roster: Path | None,
    data: Path | None,
    by_arm: bool,
    control: str | None,
    on_time: bool,
    form: Format,
    reading: Reading,
    **rules: Any,
) -> None:
    """A trial's migraine, headache and acute days for each person and 28 days. Period 0 is the baseline."""
    from ..export.study.endpoints import arm_table, period_table
    from ..models.study.endpoints import MIN_DAYS

    if file is None and data is None and os.environ.get("INTERICTAL_DATA"):
        data = Path(os.environ["INTERICTAL_DATA"])
    if (file is None) == (data is None) or (file and not roster):
        raise click.UsageError("Give either a diary file and --roster, or --data.")
    if roster and on_time:
        raise click.UsageError("--on-time needs a study's own server: give --data without --roster.")
    rules = {name: value for name, value in rules.items() if value is not None}
    if roster:
        rules = {"definition": "reported", "min_days": MIN_DAYS} | rules
        people = _of_roster(file, data, roster, reading, rules)
        arms = sorted(
            {one.arm for one in people if one.arm}, key=lambda arm: (plain(arm) not in _CONTROLS, arm)
        )
    else:
        from ..server.study.results import stored_endpoints

        assert data is not None
        with open_service(data) as service:
            people, arms, rules = stored_endpoints(service, by_arm, on_time, rules)
    if control is not None:
        if plain(control) not in map(plain, arms):
            raise InputError(f"There is no arm called {control!r}.")
        arms.sort(key=lambda arm: plain(arm) != plain(control))
    if by_arm and not arms:
        raise InputError("Nobody has an arm.")
    remark(
        f"Migraine days are as {'reported' if rules['definition'] == 'reported' else 'symptoms show'}. A period "
        f"needs {rules['min_days']} of 28 days completed, and its counts on those days are prorated to 28."
        + f" Differences are from {arms[0] if arms else ''}." * by_arm
        + " This includes simulated people." * any(says_simulated(one.person) for one in people)
    )
    if all(math.isnan(row.migraine_days) for one in people for row in one.periods):
        remark(
            "No period has enough. A day that is only declared clear, or has only a morning, is not completed."
        )
    print_table(arm_table(people, arms) if by_arm else period_table(people), form)


def _of_roster(
    file: Path | None, data: Path | None, roster: Path, reading: Reading, rules: dict[str, Any]
) -> "list[PersonEndpoints]":
    from ..intake.study.roster import read_roster
    from .report import read_people

    # The other flags describe the diary file.
    own = (
        Reading(date_order=reading.date_order, encoding=reading.encoding, remark=remark) if file else reading
    )
    if file:
        everyone = {one.diary.person: one for one in read_people(file, reading, False, False)}
        rows = read_roster(roster, own, next(iter(everyone.values())).diary.dated)
        if list(everyone) == [""] and len(rows) == 1:
            everyone = {rows[0].person: everyone[""]}
        return list(_counted(rows, list(everyone), everyone.__getitem__, **rules))
    from ..server.downloads.loading import load
    from ..server.store import people

    assert data is not None
    with open_service(data) as service:
        ids = {one.name: one.id for one in service.db.read(people.everyone)}

        def stored(name: str) -> "PersonData":
            return service.db.read(load, ids[name], service.now(), True)

        return list(_counted(read_roster(roster, own), list(ids), stored, **rules))


def _counted(
    rows: "list[RosterRow]",
    names: list[str],
    read: "Callable[[str], PersonData]",
    definition: Any,
    min_days: int,
    periods: int | None = None,
) -> "Iterator[PersonEndpoints]":
    import numpy as np

    from ..export.person import PersonData
    from ..export.study.endpoints import PersonEndpoints, days_of
    from ..models.diary import merge
    from ..models.study.endpoints import PERIOD, endpoints

    alike: dict[str, list[str]] = {}
    for name in names:
        # An export adds the mark to a simulated person's name.
        alike.setdefault(person_key(name.removesuffix(" (simulated)")), []).append(name)
    nobody = PersonData(diary=merge(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 7))))
    missing, unlisted = [], dict.fromkeys(names)
    for row in rows:
        found = [row.person] if row.person in unlisted else alike.get(person_key(row.person), [])
        if len(found) > 1:
            raise InputError(f"{row.person!r} could be {' or '.join(map(repr, found))}. Spell it exactly.")
        missing += [] if found else [row.person]
        person = read(found[0]) if found else nobody
        unlisted.pop(found[0] if found else "\0", None)
        written = person.diary.days[person.diary.written]
        last = max(written.max(initial=row.start), row.start) if row.end is None else row.end
        last = last if periods is None else row.start + PERIOD * (periods + 1) - 1
        days = days_of(person, row.start, int(last), definition)
        left_out = [] if row.end is None else range(row.end + 1 - row.start, len(days.completed))
        name = (
            f"{row.person} (simulated)" if person.simulated and not says_simulated(row.person) else row.person
        )
        yield PersonEndpoints(name, row.arm, endpoints(days, min_days, left_out=left_out), bool(person.doses))
    if len(missing) == len(rows):
        raise InputError(
            f"Nobody in the roster has a diary. It has {missing[0]!r}, and they are like {names[:3]}."
        )
    for which, listed in (("Without a diary", missing), ("Not in the roster, and left out", list(unlisted))):
        if listed:
            remark(f"{which}: {', '.join(map(repr, listed[:5]))}{' and more' * (len(listed) > 5)}.")
