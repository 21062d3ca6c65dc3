"""`interictal export`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from ..schema.names import find_person
from .options import FOLDER, data_option, open_service
from .output import Command, progress, remark

if TYPE_CHECKING:
    from ..export.tables.dictionary import Privacy
    from ..server.store.people import Person

out_option = click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Without it, standard output.",
)
_folder_option = click.option("--out", type=FOLDER, required=True, help="The folder to write to.")
_person_option = click.option("--person", metavar="NAME", required=True, help="Whose data.")
unblind_option = click.option(
    "--unblind",
    is_flag=True,
    help="Include what a study hides from its participants. Do not give them the file.",
)


@contextmanager
def output(path: Path | None) -> Iterator[IO[bytes]]:
    """Standard output, or a private file that appears whole or not at all."""
    from ..export.files import replacing

    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        yield file
    remark(f"Wrote {path}")


def is_blinded(hidden: bool, unblind: bool) -> bool:
    if hidden and not unblind:
        remark(
            "This study hides forecasts and trigger answers, so they are left out. --unblind includes them."
        )
    return hidden and not unblind


@click.group()
def export() -> None:
    """Write diaries as JSON, CSV, SQLite or FHIR, and the live model as ONNX."""


def _stored_person(everyone: "list[Person]", name: str, data: Path) -> int:
    return everyone[find_person([one.name for one in everyone], name, str(data))].id


def _write_one(data: Path, name: str, file: str, out: Path | None, unblind: bool) -> None:
    from ..server.downloads import personal
    from ..server.store import people

    with open_service(data) as service:
        person = _stored_person(service.db.read(people.everyone), name, data)
        blinded = is_blinded(service.db.read(people.forecasts_hidden), unblind)
        with output(out) as target:
            service.db.read(personal.write, person, file, service.now(), target, personal.Period(), blinded)


@export.command("json")
@data_option
@_person_option
@out_option
@unblind_option
def json_(data: Path, person: str, out: Path | None, unblind: bool) -> None:
    """Everything about one person, which `interictal import` reads back to the same diary and state."""
    from ..server.downloads.personal import ARCHIVE

    _write_one(data, person, ARCHIVE, out, unblind)


@export.command()
@data_option
@_person_option
@out_option
@unblind_option
def fhir(data: Path, person: str, out: Path | None, unblind: bool) -> None:
    """One person's FHIR R4 bundle of observations, medicines and risk assessments."""
    from ..server.downloads.personal import FHIR

    _write_one(data, person, FHIR, out, unblind)


def _tidy_options(command: Command) -> Command:
    unblind_option(command)
    click.option("--names", is_flag=True, help="Add a cohort's names and time zones to its people.")(command)
    click.option(
        "--free-text", is_flag=True, help="Add a cohort's notes, symptoms, and drug and factor names."
    )(command)
    click.option("--person", metavar="NAME", help="This person alone, by name and with their own text.")(
        command
    )
    return command


def _tidy(
    data: Path, person: str | None, free_text: bool, names: bool, unblind: bool
) -> Iterator[tuple[int, dict[str, bytes]]]:
    """The tidy tables, as pieces of CSV by table, each with the number of people done by then."""
    from ..export.tables.tidy import table_names
    from ..server.store import people

    reveal: list[Privacy] = ["text"] if free_text else []
    if names:
        reveal.append("identity")
    with open_service(data) as service, progress("Exporting") as advance:
        db = service.db
        if person is None:
            from ..server.downloads import cohort

            ids = cohort.members(db)
            for done, piece in cohort.tables(db, ids, reveal, service.now()):
                yield done, piece
                advance(done, len(ids))
        else:
            from ..server.downloads.loading import load
            from ..server.downloads.personal import own_tables

            blinded = is_blinded(db.read(people.forecasts_hidden), unblind)
            who = _stored_person(db.read(people.everyone), person, data)
            yield 1, own_tables(db.read(load, who, service.now(), blinded), table_names(blinded))


@export.command()
@data_option
@_folder_option
@_tidy_options
def csv(out: Path, **options: Any) -> None:
    """Tidy tables of entries, days, attacks, doses and issued forecasts, with a data dictionary.

    Without --person it is the whole cohort, under pseudonyms and without free text.
    """
    from ..export.files import replacing

    files, count = {}, 0
    with ExitStack() as stack:
        for done, piece in _tidy(**options):
            count = done
            for name, text in piece.items():
                if name not in files:
                    scratch = stack.enter_context(replacing(out / f"{name}.csv"))
                    files[name] = stack.enter_context(scratch.open("wb"))
                files[name].write(text)
    if "forecasts" not in files:
        (out / "forecasts.csv").unlink(missing_ok=True)
    remark(f"Wrote {len(files)} tables of {count:,} {'person' if count == 1 else 'people'} to {out}")


@export.command()
@data_option
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The file to write."
)
@_tidy_options
def sqlite(out: Path, **options: Any) -> None:
    """The tables of `export csv` as one SQLite file, with keys and views, ready for Datasette."""
    from ..export.files import replacing
    from ..export.tables.sqlite import write_sqlite

    with replacing(out) as scratch:
        write_sqlite(scratch, (piece for _, piece in _tidy(**options)))
    remark(f"Wrote {out}")


@export.command()
@data_option
@_folder_option
def onnx(data: Path, out: Path) -> None:
    """The live model's bundle: step.onnx, manifest.json, test vectors and, once trained, classifier.onnx."""
    from ..export.files import write_file
    from ..server.store import models

    with open_service(data) as service:
        version = service.live_model().version
        files = service.db.read(models.files, version)
    manifest = files.pop("manifest.json")
    for name, content in files.items():
        write_file(out / name, content)
    if "classifier.onnx" not in files:
        (out / "classifier.onnx").unlink(missing_ok=True)
    # Last, so that whoever sees the new manifest finds all that it lists.
    write_file(out / "manifest.json", manifest)
    remark(f"Wrote model {version} to {out}")
