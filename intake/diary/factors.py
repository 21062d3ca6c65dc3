"""The custom factors: columns of numbers, or of yes and no, that are neither outcomes nor facts about a person."""

import re
from collections.abc import Iterable

import msgspec
import polars as pl

from ...schema.errors import InputError
from ...schema.variables import BUILT_IN, MAX_FACTORS, MAX_VALUE, Variable
from ...schema.words import UNKNOWN, is_outcome, meanings, role_of, split
from ..reading import Choice, Question, misfit, name_key, quoted
from ..tables.cells import YES_NO, Parser, hours, number
from ..tables.table import LINE, ParsedColumn, Table
from .draft import Draft
from .scales import stated_factor

# These number the rows or restate the date. They are numbers, but no exposures.
_BOOKKEEPING = re.compile(
    r"|column\d+|unnamed\d+|index|id|row|rownames|no|nr|num|#|weekday|dayofweek|week|month|year|geohash"
)
_NO_EXPOSURES = ("person", "date", "day", "time", "start", "end", "hours", "mg", "dose_time", "deleted")
_VALUE = number(-MAX_VALUE, MAX_VALUE)
_CODES = {99, 999, 9999, 99999, -9, -99, -999, -9999, 888, -88, -888}
# Fewer answers than these may be alike by chance.
_STEADY = 14


def ask_about_codes(table: Table, column: str, numbers: Iterable[float], *, flags: bool = False) -> None:
    """Asks about a number such as -999 that lies far from the rest. Among `flags`, so are 9 and -1."""
    numbers = set(numbers)
    codes = numbers & (_CODES | {9, -1} if flags else _CODES)
    widest = max(map(abs, numbers - codes), default=None)
    if table.reading.missing or widest is None:
        return
    if far := [f"{code:g}" for code in sorted(codes) if abs(code) > 4 * widest or code == -1]:
        raise Question(
            f"{table.path.name}: {quoted(column)} holds {far[0]}, unlike its other values. Is that a code for "
            "no answer?",
            "missing",
            (
                Choice("It is no answer", "missing", "|".join(far), tuple(far)),
                Choice("It is a real value", "missing", "none"),
            ),
        )


def _best_reading(table: Table, column: str) -> tuple[Parser, ParsedColumn] | None:
    """The column as yes or no, or as numbers, whichever reads more of it; nothing if most of it is text."""
    answers = table.attempt(column, YES_NO)
    if not answers.unreadable.any():
        return YES_NO, answers
    numbers = table.reparse(column, answers, _VALUE)
    parser, best = min((YES_NO, answers), (_VALUE, numbers), key=lambda each: len(each[1].bad_rows))
    bad = len(best.bad_rows)
    return (parser, best) if not bad or 2 * bad <= bad + best.values.count() else None


def _could_be_exposure(column: str) -> bool:
    key, said = name_key(column), meanings(column)
    trait = "trait" in said and (UNKNOWN not in said or key.startswith("age"))
    taken = key in (variable.name for variable in BUILT_IN) or role_of(column) in _NO_EXPOSURES
    serial = bool({"id", "lat", "latitude", "lon", "lng", "longitude"} & set(split(column)[-1:]))
    return not (_BOOKKEEPING.fullmatch(key) or trait or taken or serial or is_outcome(column))


def _is_steady(draft: Draft, parsed: ParsedColumn) -> bool:
    """Whether a column describes the person, as their weight at enrolment does, and not the day."""
    kinds = parsed.distinct.drop_nulls().n_unique()
    if kinds == 1:
        return parsed.distinct.dtype != pl.Boolean and parsed.values.count() >= _STEADY
    if "person" not in draft.roles:
        return False
    rows = pl.DataFrame(
        {"person": draft.table.frame[draft.roles["person"]], "value": parsed.values}
    ).drop_nulls()

    def steady(rows: pl.DataFrame) -> bool:
        return rows.n_unique() == rows["person"].n_unique()

    return (
        steady(rows.head(200)) and steady(rows) and len(rows) >= max(_STEADY, 3 * rows["person"].n_unique())
    )


def _as_stated(table: Table, variable: Variable) -> tuple[Parser, ParsedColumn]:
    parser = (
        YES_NO if variable.kind == "binary" else number(*variable.bounds, whole=variable.kind == "ordinal")
    )
    parsed = table.attempt(variable.name, parser)
    if variable.kind in ("hurdle", "rounded") and parsed.cells.str.contains(":").any():
        parsed = table.reparse(variable.name, parsed, parser := hours(MAX_VALUE))
    return parser, parsed


def find_factors(draft: Draft) -> list[tuple[Variable, pl.Series]]:
    """A column of numbers whose kind is not stated is `rounded` here, until `scales.infer_factor` has its days."""
    table = draft.table
    stated = {table.need(name): kind for name, kind in table.reading.factor.items()}
    if fixed := sorted(stated.keys() & draft.uses.keys()):
        raise InputError(f"{quoted(fixed[0])} is a fixed column of a diary. --factor cannot name it.")
    stored = {name_key(variable.name): variable for variable in table.reading.stored_factors}
    factors = [(Variable(name, "binary"), values) for name, values in draft.tags.items()]
    for column in table.columns:
        if column in stated:
            parser, parsed = _as_stated(table, variable := stated_factor(column, stated[column]))
        elif column in draft.uses or not table.frame[column].count() or not _could_be_exposure(column):
            continue
        elif name_key(column) in stored:
            variable = msgspec.structs.replace(stored[name_key(column)], name=column)
            parser, parsed = _as_stated(table, variable)
        elif (found := _best_reading(table, column)) and found[1].distinct.count():
            parser, parsed = found
            if _is_steady(draft, parsed):
                continue
            variable = Variable(column, "binary" if parser is YES_NO else "rounded")
        else:
            continue
        table.find(column)  # Refuses a second column of this name.
        if len(column) > 200:
            raise InputError(f"The name of the column {quoted(column)} is longer than 200 characters.")
        if parser is not YES_NO:
            ask_about_codes(table, column, parsed.distinct.drop_nulls())
        if parsed.unreadable.any():
            bad = parsed.unreadable.gather(parsed.codes)
            if column not in stated and name_key(column) in stored:
                cells = zip(table.frame[LINE].filter(bad), draft.text(column).filter(bad), strict=True)
                draft.misfits |= {line: misfit(quoted(cell), variable) for line, cell in cells}
            decisive = column in stated or (draft.strict and name_key(column) not in stored)
            draft.unreadable(column, bad, parser.expected, decisive=decisive)
        draft.uses[column] = "factor"
        factors.append((variable, parsed.values))
        if len(factors) > MAX_FACTORS:
            raise InputError(
                f"{table.path.name} has more than {MAX_FACTORS} custom factors. Leave some out with --ignore."
            )
    return factors
