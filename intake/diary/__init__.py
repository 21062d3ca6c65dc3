"""Diary files as `Diary` arrays, for the commands that analyse them."""

from collections import defaultdict

import polars as pl

from ...models.clinical import acute_days
from ...models.diary import Diary
from ...schema.errors import InputError
from ..reading import Choice, Question, Reading, Understood
from ..tables.source import File, as_file
from ..tables.table import LINE
from .diaries import each_diary
from .file import DiaryFile, read_diary_file
from .records import records_of

__all__ = [
    "Choice", "Question", "Reading", "Understood", "diaries_of", "read_diaries", "read_whole", "records_of",
]  # fmt: skip

_DEFAULT = Reading()


def read_diaries(
    path: File | str, reading: Reading = _DEFAULT, *, scales: bool = True, attacks: bool = False
) -> list[Diary]:
    """Each person's diary from a diary file, or an export of Migraine Buddy, Bearable, Daylio or REDCap.

    People come in natural order of their names (2 before 10), and all have the same `variables`: stress,
    sleep and exercise, even if the file lacks them, and then its custom factors. A file without a `person`
    column gives one diary whose person is "". There is at least one diary, and each has at least one day.

    A value that cannot be read is an InputError that names its line. So is a doubt about the scale of stress,
    unless `scales` is false: surprisal and forecasts need scales, counts and triggers do not. For those, or
    with `attacks`, so is a file that says nothing of headaches. A doubt is a `Question`, which has choices.
    `reading.remark` is told of columns and rows that were left out because they hold no answers.
    """
    file = read_whole(path, reading, attacks=attacks or not scales)
    if scales and file.stress_question:
        raise file.stress_question
    return diaries_of(file)


def read_whole(path: File | str, reading: Reading, *, attacks: bool = True) -> DiaryFile:
    """A diary file that has entries, and no row that cannot be read."""
    file = read_diary_file(path, reading)
    file.unused.refuse_faults()
    if attacks and file.headache_question:
        raise file.headache_question
    if not len(file.entries) + len(file.episodes) + len(file.doses):
        raise InputError(f"{as_file(path).name} has no diary entries below its header.")
    if len(skipped := file.unused.rows[LINE]):
        lines = ", ".join(map(str, skipped[:5])) + " and more" * (len(skipped) > 5)
        reading.remark(f"Rows that hold no diary answers were passed over: line {lines}.")
    if len(file.folded):
        reading.remark(
            f"{len(file.folded):,} rows were combined with another of the same person, day and slot, "
            f"first at line {file.folded[LINE].min()}."
        )
    return file


def diaries_of(file: DiaryFile) -> list[Diary]:
    acute: list[set[int]] = [set()] * len(file.people)
    if len(file.doses):
        acute = list(map(acute_days, records_of(file, "doses"), records_of(file, "treatments")))
    # In a list without any ends, no attack was left open: they were not asked for.
    is_open = pl.col("end_day").is_null() & pl.col("end_day").is_not_null().any()
    unended = dict(file.episodes.filter(is_open).group_by("person").agg("day").iter_rows())
    pains = defaultdict(list)
    if "pain" in file.episodes:
        graded = file.episodes.filter(pl.col("end_day").is_null()).drop_nulls("pain")
        for person, day, pain in graded.select("person", "day", "pain").iter_rows():
            pains[person].append((day, pain))
    return [
        diary.marking(acute[person], unended.get(person, ()), pains[person])
        for person, diary in zip(file.spans["person"], each_diary(file), strict=True)
    ]
