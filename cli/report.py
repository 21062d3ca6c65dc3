"""`interictal report`."""

import datetime
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..schema.days import day_number, local_day
from ..schema.errors import InputError
from ..schema.names import find_person, says_simulated
from .exports import is_blinded, out_option, output, unblind_option
from .options import FILE, FOLDER
from .output import counted, progress
from .reading import Reading, reading_options

if TYPE_CHECKING:
    from ..export.person import PersonData


@click.command()
@click.argument("file", type=FILE, required=False)
@click.option("--data", type=FOLDER, help="The data directory, in place of FILE. [env var: INTERICTAL_DATA]")
@click.option("--person", metavar="NAME", help="Whose report, if there are several people.")
@click.option("--cohort", is_flag=True, help="Report on everyone: adherence, and the papers' tables.")
@out_option
@click.option("--json", "as_json", is_flag=True, help="Write a person's figures as JSON.")
@click.option("--months", type=click.IntRange(1, 12), help="How many to show: 12, or all of --since.")
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), help="Begin on this date, such as a visit's.")
@click.option("--until", type=click.DateTime(["%Y-%m-%d"]), help="Leave out the days after this date.")
@click.option("--quiet-after", default=3, type=click.IntRange(1), help="Missed days that make someone quiet.")
@click.option(
    "--study-days", type=click.IntRange(1), help="Days due from each first entry, without a protocol."
)
@click.option("--names", is_flag=True, help="Show a stored cohort's names in place of pseudonyms.")
@click.option("--simulated", is_flag=True, help="Say that FILE's people are not real.")
@unblind_option
@reading_options
def report(
    file: Path | None,
    data: Path | None,
    person: str | None,
    cohort: bool,
    out: Path | None,
    as_json: bool,
    months: int | None,
    since: datetime.datetime | None,
    until: datetime.datetime | None,
    quiet_after: int,
    study_days: int | None,
    names: bool,
    simulated: bool,
    unblind: bool,
    reading: Reading,
) -> None:
    """Write one HTML page: a person's report for their clinician, or a study's on its cohort.

    It reads the diary file FILE, or the data directory.
    """
    from ..export.reports.cohort import cohort_report
    from ..export.reports.personal import report as personal_report

    if file is None and data is None and os.environ.get("INTERICTAL_DATA"):
        data = Path(os.environ["INTERICTAL_DATA"])
    if (file is None) == (data is None):
        raise click.UsageError("Give either a diary file or --data.")
    if cohort and person is not None:
        raise click.UsageError("Give either --person or --cohort.")
    if file and out and out.exists() and out.samefile(file):
        raise click.UsageError("--out would overwrite the diary file.")
    if cohort and (as_json or since):
        raise click.UsageError("--json and --since are for one person's report.")
    if since and until and since > until:
        raise click.UsageError("--since is after --until.")
    first, last = since and day_number(since.date()), until and day_number(until.date())

    of_person = partial(_figures if as_json else personal_report, months=months, until=last, since=first)
    of_cohort = partial(cohort_report, until=last, quiet_after=quiet_after, study_days=study_days)
    if data and cohort:
        page = _stored_cohort(data, partial(of_cohort, names=names))
    elif data:
        page = of_person(*_stored_person(data, person, unblind))
    else:
        assert file is not None
        everyone, today = read_people(file, reading, simulated, cohort), day_number(datetime.date.today())
        if (since or until) and not everyone[0].diary.dated:
            option = "--until" if until else "--since"
            raise InputError(f"{file.name} numbers its days, so {option} has no date to go by.")
        if cohort:
            with progress("Reporting") as show:
                page = of_cohort(counted(everyone, show), today, names=True)
        else:
            chosen = _only([one.diary.person for one in everyone], person, file.name)
            page = of_person(everyone[chosen], today)
    with output(out) as target:
        target.write(page.encode())


def _figures(person: "PersonData", today: int, **period: int | None) -> str:
    import msgspec

    from ..export.reports.figures import figures

    return msgspec.json.format(msgspec.json.encode(figures(person, today, **period))).decode() + "\n"


def _only(names: list[str], wanted: str | None, where: str) -> int:
    if wanted is None and len(names) == 1:
        return 0
    if wanted is None:
        raise InputError(f"{where} holds {len(names):,} people. Choose one with --person, or give --cohort.")
    return find_person(names, wanted, where)


def _stored_cohort(data: Path, write: Callable[..., str]) -> str:
    from ..server import optional
    from ..server.downloads.cohort import loaded, members
    from ..server.service import Service
    from ..server.store import people

    with Service(data) as service, progress("Reporting") as show:
        db, now = service.db, service.clock()
        if db.read(optional.has_study):
            from ..server.study.results import spans

            write = partial(write, spans=spans(service))
        everyone = loaded(db, counted(members(db), show), service.now())
        return write(everyone, local_day(now, "UTC"), now=now, hidden=db.read(people.forecasts_hidden))


def _stored_person(data: Path, person: str | None, unblind: bool) -> "tuple[PersonData, int]":
    """Their data, and the day that it is for them."""
    from ..server.downloads.loading import load
    from ..server.service import Service
    from ..server.store import people

    with Service(data) as service:
        db = service.db
        everyone = db.read(people.everyone)
        chosen = everyone[_only([one.name for one in everyone], person, str(data))]
        own = db.read(load, chosen.id, service.now(), is_blinded(db.read(people.forecasts_hidden), unblind))
        return own, local_day(service.clock(), own.timezone)


def read_people(file: Path, reading: Reading, simulated: bool, cohort: bool) -> "list[PersonData]":
    from ..export.person import PersonData
    from ..intake.diary import diaries_of, read_whole
    from ..intake.diary.records import records_of

    rows = read_whole(file, reading)
    if cohort and rows.stress_question:  # Its tables score stress.
        raise rows.stress_question
    # A `Diary` holds no medicines or times.
    doses, episodes, treatments = (records_of(rows, table) for table in ("doses", "episodes", "treatments"))
    places = {name: place for place, name in enumerate(rows.people)}
    return [
        PersonData(
            diary=diary,
            simulated=simulated or says_simulated(diary.person),
            timezone=reading.timezone or "UTC",
            doses=doses[places[diary.person]],
            episodes=episodes[places[diary.person]],
            treatments=treatments[places[diary.person]],
        )
        for diary in diaries_of(rows)
    ]
