"""Column parsers for dates. Day and month order is decided for the whole column, and never guessed."""

import datetime
import re
from collections.abc import Iterable

import polars as pl

from ..reading import DateOrder
from .cells import Ambiguous, Parser, Style

# English, German, French, Spanish, Italian, Dutch, Portuguese and Polish. Any start of a name of three letters or
# more stands for it, unless it starts another month's too.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio januari janeiro styczeń stycznia",
    "february februar février fevrier febrero febbraio februari fevereiro luty lutego",
    "march märz mrz mars marzo maart mrt março marzec marca",
    "april avril abril aprile kwiecień kwietnia",
    "may mai mayo maggio mei maio maj maja",
    "june juni juin junio giugno junho czerwiec czerwca",
    "july juli juillet julio luglio julho lipiec lipca",
    "august août aout agosto augustus sierpień sierpnia",
    "september septembre septiembre settembre setembro wrzesień września",
    "october oktober octobre octubre ottobre outubro październik października",
    "november novembre noviembre novembro listopad listopada",
    "december dezember décembre diciembre dicembre dezembro grudzień grudnia",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_WEEKDAY = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+|^[^\W\d]+\.?,\s+|^[^\W\d]{2}\.?\s+(?=\d)"
    r"|^(?:\w+(?:tag|dag|dì|-feira)|mittwoch|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|lunes|martes|mi[eé]rcoles"
    r"|jueves|viernes|s[aá]ba[dt]o|domingo|domenica)\s+"
    r"|\s+\(?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\)?$"
)
_FILLER = re.compile(r"(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b|[年月日]")
_THREE_PARTS = re.compile(r"([0-9]{1,4}|[^\W\d]+)[-/., ]*\b([0-9]{1,2}|[^\W\d]+)\b[-/., ]+([0-9]{1,4})[. ]*")
_PACKED = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})|([0-9]{1,2})([a-z]{3})([0-9]{2}|[0-9]{4})")
_TIME = (
    r"(?:t|,?\s+(?:at\s+)?)(?<hour>[0-9]{1,2}):(?<minute>[0-5][0-9])(?::[0-5][0-9](?:[.,][0-9]+)?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>z|utc|gmt|(?:gmt|utc)?[+-][0-9]{1,2}(?::?[0-9]{2})?|[a-z]{2,3}t|uhr)?"
    r"(?:\s*\([a-z][a-z0-9 :+-]*\))?$"
)
# A spreadsheet counts days from here. Only counts from 1990 to 2079 are taken for dates: SAS and Stata count
# from 1960 and R from 1970, so theirs are smaller.
_SERIAL_ZERO = datetime.date(1899, 12, 30)
_SERIALS = range(32874, 65746)
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_FIRST = {"dmy": "The day comes first", "mdy": "The month comes first", "ymd": "The year comes first"}
# Unix seconds or milliseconds, from 2001 to 2039.
_UNIX = r"^(1[0-9]{9}|2[01][0-9]{8})(?:[0-9]{3})?(?:\.[0-9]+)?$"
_HOUR_ALONE = r"(^|\s)([0-9]{1,2})\s*([ap]\.?m\.?)$"
_ANY_TIME = re.compile(f"{_TIME.replace('(?<', '(?P<')}|{_HOUR_ALONE}")

Readings = dict[DateOrder, datetime.date]


def _date(year: str, month: str, day: str) -> datetime.date | None:
    if not (year.isdigit() and day.isdigit()) or len(year) not in (2, 4) or len(day) > 2 or len(month) > 12:
        return None
    full = int(year)
    if len(year) == 2:
        full += 2000 if 2000 + full <= datetime.date.today().year + 10 else 1900
    try:
        return datetime.date(full, int(month) if month.isdigit() else _MONTHS.get(month, 0), int(day))
    except ValueError:
        return None


def _readings(text: str) -> datetime.date | Readings | None:
    """The date that `text` states outright, or else what it would be in each order that fits."""
    if re.fullmatch(r"[0-9]{5}(?:[.,][0-9]+)?", text):
        return _SERIAL_ZERO + datetime.timedelta(int(text[:5])) if int(text[:5]) in _SERIALS else None
    text = _FILLER.sub(" ", _WEEKDAY.sub("", text)).strip()
    found = _PACKED.fullmatch(text) or _THREE_PARTS.fullmatch(text)
    if not found:
        return None
    first, second, third = filter(None, found.groups())
    if not first.isdigit():
        return _date(third, first, second)
    if len(first) == 4:
        return _date(first, second, third)
    if len(third) == 4 and not second.isdigit():
        return _date(third, second, first)
    fits = (_date(third, second, first), _date(third, first, second), _date(first, second, third))
    return {order: date for order, date in zip(_ORDERS, fits, strict=True) if date} or None


def is_date(cell: str) -> bool:
    """Whether a cell could be a date, in any order."""
    if len(cell) > 80:
        return False
    return bool(re.match(_UNIX, cell) or _readings(" ".join(_ANY_TIME.sub("", cell.lower()).split())))


def month_of(name: str) -> str | None:
    """`Mar 2024` for a name such as `März 24` or `2024-03`, and `Mar` for one without a year."""
    match re.findall(r"[^\W\d_]+|[0-9]+", name.lower()):
        case [month] if month in _MONTHS:
            return f"{datetime.date(2000, _MONTHS[month], 1):%b}"
        case [first, second]:
            year, month = (
                (first, second)
                if second in _MONTHS or (first.isdigit() and len(first) == 4)
                else (second, first)
            )
            if (
                (len(year) == 4 or month in _MONTHS)
                and (date := _date(year, month, "1"))
                and date.year > 1900
            ):
                return f"{date:%b %Y}"
    return None


def month_in(text: str) -> str | None:
    """`Mar 2024` for a title that names this one month, with its year."""
    found = set(filter(None, map(month_of, re.findall(r"[^\W\d_]+\W+\d{4}\b", text))))
    return found.pop() if len(found) == 1 else None


def _years(cells: Iterable[Readings], order: DateOrder) -> int:
    return len({readings[order].year for readings in cells if order in readings})


def _order(cells: dict[str, Readings]) -> DateOrder:
    """The one order that fits all of `cells`."""
    orders: list[DateOrder] = [order for order in _ORDERS if any(order in cell for cell in cells.values())]
    # Nearly any 16/11/24 fits year-first too. That reading stays open only if it gathers the column into
    # fewer years, as it does when it is the true one: otherwise each day of the month would be another year.
    year_last = [_years(cells.values(), order) for order in orders if order != "ymd"]
    if "ymd" in orders and year_last and _years(cells.values(), "ymd") >= max(year_last):
        orders.remove("ymd")
        cells = {text: cell for text, cell in cells.items() if set(cell) != {"ymd"}}

    fitting: list[DateOrder] = [order for order in orders if all(order in cell for cell in cells.values())]
    if not fitting:
        most = max(orders, key=lambda order: sum(order in cell for cell in cells.values()))
        odd = next(text for text, cell in cells.items() if most not in cell)
        other = next((text for text, cell in cells.items() if not set(cell) & set(cells[odd])), None)
        beside = f'"{other}"' if other else "the rest of the column"
        raise Ambiguous(
            odd,
            f"has day and month in another order than {beside}",
            "date_order",
            _FIRST,
            "Correct it, or say which is meant.",
        )
    for text, cell in cells.items():
        if len(dates := sorted({cell[order] for order in fitting})) > 1:
            spelled = " or ".join(f"{date.day} {date:%B %Y}" for date in dates)
            raise Ambiguous(
                text,
                f"may be {spelled}, and no other date in the column settles it",
                "date_order",
                {order: f"{_FIRST[order]}: {cell[order].day} {cell[order]:%B %Y}" for order in fitting},
            )
    return fitting[0]


def _calendar(cells: pl.Series, texts: pl.Series, stated: DateOrder | None) -> pl.Series:
    """`texts` as dates. They are `cells` without their times, so few are distinct."""
    distinct = texts.drop_nulls().unique(maintain_order=True)
    found = {text: _readings(text) if len(text) < 60 else None for text in distinct}
    unsettled = {text: readings for text, readings in found.items() if isinstance(readings, dict)}
    try:
        order = stated or (_order(unsettled) if unsettled else "dmy")
    except Ambiguous as doubt:
        doubt.cell = cells.filter(texts == doubt.cell)[0]
        raise
    dates = [each.get(order) if isinstance(each, dict) else each for each in found.values()]
    return texts.replace_strict(distinct, pl.Series(dates, dtype=pl.Date), default=None, return_dtype=pl.Date)


def _minute() -> pl.Expr:
    """The minute of the day from the groups of `_TIME`: 1440 or more if there is no such time."""
    hour, half = pl.col("hour").cast(pl.Int32), pl.col("half")
    twelve = pl.when(hour <= 12).then(hour % 12 + 12 * (half == "p").cast(pl.Int32)).otherwise(24)
    return pl.when(half.is_null()).then(hour).otherwise(twelve) * 60 + pl.col("minute").cast(pl.Int32)


def _times(cells: pl.Series, _: Style) -> pl.Series:
    parts = (" " + cells.str.to_lowercase()).str.extract_groups("^" + _TIME).struct.unnest()
    return parts.select(pl.when(_minute() < 1440).then(_minute())).to_series()


def _split(cells: pl.Series, style: Style) -> pl.DataFrame:
    """Columns `date`, `minute` (of the day, if a time is given) `utc` and `on_the_dot`."""
    lower = cells.str.to_lowercase().str.replace(_HOUR_ALONE, "${1}${2}:00${3}")
    seconds = lower.str.extract(_UNIX).cast(pl.Int64)
    if seconds.count():
        lower = (seconds * 1000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%Sz").fill_null(lower)
    parts = lower.str.extract_groups(_TIME).struct.unnest()
    date = _calendar(
        cells, lower.str.replace(_TIME, "").str.replace_all(r"\s+", " "), style.reading.date_order
    )
    return parts.select(
        date=pl.when(_minute().fill_null(0) < 1440).then(date),
        minute=_minute(),
        utc=pl.col("zone").str.contains(r"^(z|utc|gmt|\+00(:?00)?)$").fill_null(False),
        on_the_dot=~lower.str.contains(r":\d\d:(?:[1-9]|0[1-9]|00[.,]0*[1-9])"),
    )


def _moments(cells: pl.Series, style: Style) -> pl.Series:
    parts = _split(cells, style)
    date, minute, utc = pl.col("date"), pl.col("minute"), pl.col("utc")
    # Programs write a bare date as midnight or noon UTC. Other UTC times may fall on another local date.
    # Each cell decides for itself, so that a later row never moves an earlier one.
    utc &= ~(minute.is_in([0, 720]) & pl.col("on_the_dot"))
    timed = parts.select(utc).to_series()
    if timed.any():
        if not style.reading.timezone:
            raise Ambiguous(
                cells.filter(timed)[0],
                "is in UTC, and a diary needs the local date. In which time zone was it kept",
                "timezone",
                {},
                "Name it like --timezone Europe/Paris.",
            )
        instant = (date.cast(pl.Datetime) + pl.duration(minutes=minute)).dt.replace_time_zone("UTC")
        local = instant.dt.convert_time_zone(style.reading.timezone)
        parts = parts.select(
            date=pl.when(utc).then(local.dt.date()).otherwise(date),
            minute=pl.when(utc)
            .then(local.dt.hour().cast(pl.Int32) * 60 + local.dt.minute())
            .otherwise(minute),
        )
    return parts.select(pl.when(date.is_not_null()).then(pl.struct(date, minute))).to_series()


DATE = Parser(lambda cells, style: _split(cells, style)["date"], "a date, like 2026-03-31")
"""Dates as written, without any time that follows them."""

MOMENT = Parser(_moments, DATE.expected)
"""A struct of the local `date` and the `minute` of the day, which is null where no time is given."""

TIME = Parser(_times, "a time, like 07:30")
"""The minute of the day."""
