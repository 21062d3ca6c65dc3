"""The study file, and which of its diseases a claim's code stands for."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl

from ...models.comorbidity.study import Codes, Study
from ...schema.errors import InputError
from ..tables.cells import MISSING
from ..tables.table import quoted

DEFAULT_STUDY = Path(__file__).with_name("study.toml")
MAX_STUDY_BYTES = 5_000_000

# Diseases are numbered from 0, in the study's order.
CASE, RELATED = -1, -2
# An ICD version and a prefix -> the groups that list it.
Prefixes = dict[tuple[int, str], set[int]]

_ICD9 = re.compile(r"[0-9]{3,5}|V[0-9]{2,4}|E(?:0[0-2][0-9]|030|[89][0-9]{2})[0-9]?")
_ICD10 = re.compile(r"[A-Z][0-9][0-9A-Z]{1,5}")
# Where both versions have a code and nothing else decides, the one in which it is complete and in use.
_LIKELIER_ICD10 = re.compile(r"E[0-9]{2,3}|E87[27][0-9]")
# NHANES marks a drug taken to prevent a disease: I21.P, E78.0P. A real seventh character is the only other P.
_PREVENTION = re.compile(r"[A-Z][0-9]{2,5}P")


class Wider(NamedTuple):
    """Whose `wider_` codes count."""

    condition: bool
    diseases: bool


def load_study(path: Path | str = DEFAULT_STUDY) -> Study:
    path = Path(path)
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(f"{path.name} is larger than {MAX_STUDY_BYTES // 10**6} MB, so it is no study file.")
    try:
        study = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Study)
        _prefixes(study, Wider(condition=True, diseases=True))
        _exceptions(study)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not a valid study file: {error}") from error
    for entries in (study.diseases, study.drugs):
        if repeated := [name for name, n in Counter(entry.name for entry in entries).items() if n > 1]:
            raise InputError(f"{path.name} lists {quoted(repeated[0])} twice.")
    if empty := [codes.name for codes in (study.condition, *study.diseases) if not codes.icd9 + codes.icd10]:
        raise InputError(f"{path.name} gives no code for {quoted(empty[0])}.")
    return study


def _expand(entries: Iterable[str]) -> Iterator[str]:
    for entry in entries:
        first, _, last = re.sub(r"[.\s]", "", entry.upper()).partition("-")
        if not last and re.fullmatch(r"[A-Z][0-9][0-9A-Z]{0,5}|[0-9]{2,5}", first):
            yield first
            continue
        ends = re.fullmatch(r"([A-Z]?)([0-9]{2,5})-\1([0-9]{2,5})", f"{first}-{last}")
        if not ends or len(first) != len(last) or first > last:
            raise ValueError(f'{quoted(entry)} is neither a code nor a range like "490-496" or "F11-F16".')
        yield from (f"{ends[1]}{n:0{len(ends[2])}}" for n in range(int(ends[2]), int(ends[3]) + 1))


def _prefixes(study: Study, wider: Wider) -> Prefixes:
    def listed(codes: Codes, wide: bool) -> tuple[tuple[str, ...], ...]:
        return codes.icd9 + codes.wider_icd9 * wide, codes.icd10 + codes.wider_icd10 * wide

    condition = study.condition
    lists = [(place, listed(disease, wider.diseases)) for place, disease in enumerate(study.diseases)]
    lists += [(CASE, listed(condition, wider.condition)), (RELATED, listed(condition, True))]
    lists += [(RELATED, (condition.related_icd9, condition.related_icd10))]
    return _by_prefix(lists)


def _exceptions(study: Study) -> Prefixes:
    groups = [*enumerate(study.diseases), (CASE, study.condition)]
    return _by_prefix((group, (codes.except_icd9, codes.except_icd10)) for group, codes in groups)


def _by_prefix(lists: Iterable[tuple[int, tuple[tuple[str, ...], ...]]]) -> Prefixes:
    """From each group's ICD-9 and ICD-10 entries."""
    found: Prefixes = {}
    for group, both in lists:
        for version, entries in zip((9, 10), both, strict=True):
            for prefix in _expand(entries):
                found.setdefault((version, prefix), set()).add(group)
    return found


def _listing(prefixes: Prefixes, version: int, code: str) -> set[int]:
    return {group for end in range(2, len(code) + 1) for group in prefixes.get((version, code[:end]), ())}


def nested_diseases(study: Study, wider: Wider) -> tuple[tuple[int, int], ...]:
    """Places of a disease, and of another that lists all of its codes in either ICD."""
    prefixes = _prefixes(study, wider)
    around: dict[tuple[int, int], set[int]] = {}
    for (version, prefix), groups in prefixes.items():
        including = _listing(prefixes, version, prefix)
        for group in groups:
            around.setdefault((version, group), set(including)).intersection_update(including)
    pairs = {(inner, outer) for (_, inner), outers in around.items() for outer in outers - {inner}}
    return tuple(sorted(pair for pair in pairs if min(pair) >= 0))


def _read_code(text: str) -> tuple[str, set[int]]:
    """A code without its dot, and the versions of the ICD in which it could be written so."""
    head, dot, tail = text.rstrip("*\u2020+!-").partition(".")
    if dot and head.isdigit():
        head = head.zfill(3)  # a spreadsheet turns 042.8 into 42.8, which is not 428
    code = head + tail
    versions = set()
    if _ICD9.fullmatch(code) and (not dot or len(head) == 3 + code.startswith("E")):
        versions.add(9)
    if _ICD10.fullmatch(code) and (not dot or len(head) == 3):
        versions.add(10)
    return code, versions


def _read_cell(cell: str) -> list[tuple[str, set[int]]]:
    """A cell holds a code, a list of codes, or a code and its description."""
    text = re.sub(r"^(\w{1,3}),([0-9]{1,2})$", r"\1.\2", cell.strip().strip("'\"=").upper())
    codes = [_read_code(word) for word in re.split(r"[\s;,|]+", text) if word]
    return codes if all(versions for _, versions in codes) else codes[:1]


def classify_codes(cells: pl.DataFrame, study: Study, wider: Wider) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From distinct `code` and `version` (9, 10 or null): a row for each `group`, and the unreadable rows.

    A cell may hold several codes, so `icd` is the one that the group lists.
    """
    read = [[] if cell.strip().lower() in MISSING else _read_cell(cell) for cell in cells["code"]]
    certain = {min(versions) for codes in read for _, versions in codes if len(versions) == 1}
    prefixes, exceptions = _prefixes(study, wider), _exceptions(study)
    found, unreadable = set(), []
    for place, (codes, stated) in enumerate(zip(read, cells["version"], strict=True)):
        for code, versions in codes:
            if not versions:
                unreadable.append(place)
                continue
            # V43.4 and E87.8 mean one thing in ICD-9 and another in ICD-10.
            versions = versions & {stated} or versions & certain or versions
            version = min(versions) if len(versions) == 1 else 10 if _LIKELIER_ICD10.fullmatch(code) else 9
            matches = _listing(prefixes, version, code) - _listing(exceptions, version, code)
            # Someone who takes a drug to prevent migraine is no case by code, and no control either.
            if _PREVENTION.fullmatch(code) and len(code) < 7:
                matches &= {RELATED}
            found |= {(place, code, group) for group in matches}
    rows = pl.DataFrame(
        sorted(found), {"place": pl.UInt32, "icd": pl.String, "group": pl.Int16}, orient="row"
    )
    return cells[rows["place"]].hstack(rows.drop("place")), cells[unreadable]
