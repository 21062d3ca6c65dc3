"""What a study looks for, and the cohort that claims give under it."""

from dataclasses import dataclass, field
from typing import Annotated

import msgspec
import polars as pl

from ..diary import Bools, Integers

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=80)]


class Codes(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Prefixes, dotted or not, or ranges of them. The paper omits `wider` ones. `except` ones never count."""

    name: Name
    icd9: tuple[str, ...] = ()
    icd10: tuple[str, ...] = ()
    wider_icd9: tuple[str, ...] = ()
    wider_icd10: tuple[str, ...] = ()
    except_icd9: tuple[str, ...] = ()
    except_icd10: tuple[str, ...] = ()


class Condition(Codes, frozen=True):
    """What makes a case. Anyone with a `related` or `wider` code, at any time, is no control."""

    related_icd9: tuple[str, ...] = ()
    related_icd10: tuple[str, ...] = ()


class Disease(Codes, frozen=True):
    category: str = ""


class Drug(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A `check` drug is described in the tables, but is no feature."""

    name: Name
    words: tuple[Name, ...] = ()
    codes: tuple[Name, ...] = ()
    ddd_mg: Annotated[float, msgspec.Meta(gt=0)] | None = None
    check: bool = False


class Study(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    condition: Condition
    diseases: Annotated[tuple[Disease, ...], msgspec.Meta(min_length=1, max_length=5000)]
    drugs: Annotated[tuple[Drug, ...], msgspec.Meta(max_length=100)] = ()


@dataclass(frozen=True)
class ControlPool:
    """Everyone who could be a control, drawn or not, in strata of sex, age and the year of an index date."""

    strata: Integers  # of the cohort's people
    people: Integers  # by stratum
    affected: dict[str, Integers]  # period -> diseases by strata


@dataclass(frozen=True)
class CountedVisits:
    """The visits at which a disease is compared, as diseases by people.

    A visit does not count if it has a code of another disease that the person has on several. That disease may
    have caused it, and it is then no equal chance for this one to be noted.
    """

    visits: Integers
    affected: Bools  # at one of them


@dataclass(frozen=True)
class MatchedCohort:
    """Cases and their controls. `people`, `exposures` and each of `outcomes` have a row for each person."""

    study: Study
    people: pl.DataFrame  # person, set (numbered from 0), case, sex, age, index_date
    exposures: pl.DataFrame  # for each drug, as far as known: <drug>_prescriptions, _days, _mg and _ddd
    outcomes: dict[str, Bools]  # period -> people by diseases
    flow: pl.DataFrame  # step, people: everyone in the people file once; controls, then cases, come last
    design: dict[str, str] = field(default_factory=dict)  # how it was drawn, in words
    notes: tuple[str, ...] = ()
    simulated: bool = False
    visits: dict[str, Integers] = field(default_factory=dict)  # by period, if people are compared by them
    counted: dict[str, CountedVisits] = field(default_factory=dict)  # likewise
    extract: bool = False  # visits matter, but the files do not show them
    pool: ControlPool | None = None  # if controls were drawn for their visits
    # The places of a disease, and of one whose codes include all of its own.
    nested: tuple[tuple[int, int], ...] = ()

    @property
    def features(self) -> list[str]:
        """Days and milligrams of each drug or, where a file has neither, its number of prescriptions."""
        names = []
        for drug in self.study.drugs:
            known = [name for unit in ("days", "mg") if (name := f"{drug.name}_{unit}") in self.exposures]
            if not drug.check and f"{drug.name}_prescriptions" in self.exposures:
                names += known or [f"{drug.name}_prescriptions"]
        return names
