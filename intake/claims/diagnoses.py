"""A diagnoses file, streamed: only its distinct cells and a row for each finding are ever in memory."""

import re
from functools import cached_property

import polars as pl

from ...models.comorbidity.study import Study
from ...schema.errors import InputError
from ..tables.cells import MISSING
from ..tables.table import choice, name_key, quoted
from .codes import CASE, Wider, classify_codes
from .files import ClaimsTable, about, note_strays

# Claims often have a column for each position, or for each version: dx1, ICD9_DGNS_CD_2, icd10cm.
_CODE_COLUMN = re.compile(
    r"(?:a?code)?icd(?:9|10)(?:cm)?(?:code|dgnscd)?[0-9]{0,2}|(?:code|icd|dx|diag|diagnosis|rxdrsc)[0-9]{1,2}"
)
_VERSIONS: dict[str, object] = {
    f"{start}{version}{end}": version
    for version in (9, 10)
    for start in ("", "0", "icd", "icd-", "icd ", "icd_")
    for end in ("", ".0", "cm", "-cm", " cm", "_cm")
}
_VERSION = choice({**_VERSIONS, "0": 10}, "an ICD version, 9 or 10")  # 0 is how CMS writes 10


class Diagnoses:
    def __init__(self, file: ClaimsTable, study: Study, wider: Wider, notes: list[str]) -> None:
        self._table = table = file.table
        self.name, columns = file.name, _code_columns(file)
        dates = file.dates()
        self.dated = dates is not None
        stated = file.find("version")
        version = (
            table.expression(stated, _VERSION).cast(pl.Int8).fill_null(0) if stated else pl.lit(0, pl.Int8)
        )
        rows = table.rows.select(
            file.person,
            date=pl.lit(None, pl.Date) if dates is None else dates,
            version=version,
            code=pl.concat_list(columns) if len(columns) > 1 else pl.col(columns[0]),
        )
        self.days = rows.select("person", "date")
        self._rows = (rows.explode("code") if len(columns) > 1 else rows).drop_nulls("code")

        cells = table.collect(self._rows.group_by("code", "version").len()).sort("code")
        self._groups, unreadable = classify_codes(cells, study, wider)
        if 2 * unreadable["len"].sum() > cells["len"].sum():
            raise InputError(
                f"{file.name}: most of {quoted(columns[0])} is neither ICD-9 nor ICD-10, such as "
                f'{quoted(unreadable["code"][0])}. If another column has the codes: --map "code=ITS NAME".'
            )
        if count := int(unreadable["len"].sum()):
            notes.append(
                f"{file.name}: {about(count, 'cells')} hold no ICD-9 or ICD-10 code and were passed over."
            )
        listed = self._groups.group_by("code", "version").agg(pl.col("len", "group").max())
        unlisted = cells.filter(~_is_missing(pl.col("code"))).join(listed, ["code", "version"], "anti")
        self.disease_codes = int(listed.filter(pl.col("group") >= 0)["len"].sum())
        self.other_codes = int(unlisted["len"].sum())

    def _findings(self, rows: pl.LazyFrame, which: pl.Expr) -> pl.LazyFrame:
        groups = self._groups.filter(which).drop("len")
        rows = rows.filter(pl.col("code").is_in(groups["code"].implode()))
        return rows.join(groups.lazy(), ["code", "version"])

    @cached_property
    def condition_days(self) -> pl.DataFrame:
        """Each `person` and `date` with any code of the condition. `coded`: it is one that makes a case."""
        found = self._findings(self._rows, pl.col("group") < 0).group_by("person", "date")
        return self._table.collect(found.agg(coded=(pl.col("group") == CASE).any()))

    def records(self) -> pl.DataFrame:
        """How many codes of anything but the condition each person has."""
        condition = self._groups.filter(pl.col("group") < 0)["code"].implode()
        others = self._rows.filter(~pl.col("code").is_in(condition), ~_is_missing(pl.col("code")))
        return self._table.collect(others.group_by("person").len("records"))

    def outcomes(
        self, people: pl.DataFrame, period: pl.Expr, left_out: pl.DataFrame | None, notes: list[str]
    ) -> pl.DataFrame:
        """Each distinct `row` of the cohort, disease `group` and `period`, which is null without a date.

        For those who are `detailed`, also each `icd` and its `visit`: the day or, without dates, the cell.
        Nothing counts on the days that are `left_out`, as pairs of `person` and `date`.
        """
        rows = self._rows.with_columns(visit="date") if self.dated else self._rows.with_row_index("visit")
        findings = self._findings(rows, pl.lit(True)).join(people.lazy(), "person", "left")
        if left_out is not None:
            listed = left_out.join(people, "person", how="semi")
            findings = findings.join(listed.lazy(), ["person", "date"], "anti")
        detail = pl.when("detailed", period >= 0).then
        keys = {"period": period, "icd": detail("icd"), "visit": detail(pl.col("visit").cast(pl.Int64))}
        found = self._table.collect(findings.group_by("listed", "row", "group", **keys).len())
        note_strays(self.name, int(found.filter(pl.col("listed").is_null())["len"].sum()), notes)
        return found.filter(pl.col("row").is_not_null(), pl.col("group") >= 0)


def condition_days(sources: list[Diagnoses]) -> pl.DataFrame:
    return pl.concat(source.condition_days.drop("coded") for source in sources)


def _is_missing(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars().str.to_lowercase().is_in(MISSING)


def _code_columns(file: ClaimsTable) -> list[str]:
    columns = [name for name in file.table.columns if _CODE_COLUMN.fullmatch(name_key(name))]
    if "code" in file.mapped or not columns:
        columns = [file.need("code")]
    elif (plain := file.find("code")) and plain not in columns:
        columns.insert(0, plain)
    for column in columns:
        if file.types.get(column, pl.String()).is_numeric():
            raise InputError(
                f"{file.name} stores {quoted(column)} as numbers, which lose their zeros: 0414 is an infection, "
                "and 414 a heart disease. Store it as text."
            )
    return columns
