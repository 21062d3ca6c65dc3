"""Classification performance, overall and by visit and migraine phase."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from ..diary import Bools, Floats
from .cohort import Scans
from .phase import ICTAL, INTERICTAL, PERI_ICTAL

METRICS = ("accuracy", "sensitivity", "specificity", "f1", "auc")
SUBSETS = {
    ICTAL: (ICTAL,),
    PERI_ICTAL: (PERI_ICTAL,),
    "ictal or peri-ictal": (ICTAL, PERI_ICTAL),
    INTERICTAL: (INTERICTAL,),
}


@dataclass(frozen=True)
class Performance:
    """Means over the repeats."""

    visit: str
    phase: str
    cases: int
    controls: int
    accuracy: float
    sensitivity: float
    specificity: float
    f1: float
    auc: float
    auc_sd: float
    """The spread between repeats, which reuse the same people: not a standard error."""


def auc(probabilities: Floats, case: Bools) -> Floats:
    """The area under the ROC curve along the last axis. A tie counts half."""
    cases, controls = case.sum(), (~case).sum()
    ranks = rankdata(probabilities, axis=-1)[..., case].sum(axis=-1)
    return (ranks - cases * (cases + 1) / 2) / (cases * controls)


def performances(probabilities: Floats, scans: Scans, *, by_phase: bool = True) -> list[Performance]:
    """From [repeat, scan]: a row for each visit and phase that has both cases and controls."""
    rows = []
    for visit, at_visit in (("baseline", scans.baseline), ("follow-up", scans.follow_up)):
        subsets = {"all": at_visit} | (_phase_subsets(scans, at_visit) if by_phase else {})
        for phase, subset in subsets.items():
            case = scans.case[subset]
            if case.any() and not case.all():
                rows.append(_performance(visit, phase, probabilities[:, subset], case))
    return rows


def _phase_subsets(scans: Scans, at_visit: Bools) -> dict[str, Bools]:
    """The patients in each phase with their matched controls, or with all controls if none are matched."""
    if scans.phases is None:
        return {}
    subsets = {}
    for name, phases in SUBSETS.items():
        patients = at_visit & scans.case & np.isin(scans.phases, phases)
        controls = at_visit & ~scans.case
        if scans.pairs is not None:
            pairs = np.array(scans.pairs)
            controls &= np.isin(pairs, pairs[patients]) & (pairs != "")
        subsets[name] = patients | controls
    return subsets


def _performance(visit: str, phase: str, probabilities: Floats, case: Bools) -> Performance:
    cases, controls = int(case.sum()), int((~case).sum())
    called = probabilities > 0.5
    hits, alarms = called[:, case].sum(axis=1), called[:, ~case].sum(axis=1)
    areas = auc(probabilities, case)
    return Performance(
        visit,
        phase,
        cases,
        controls,
        accuracy=float((hits + controls - alarms).mean() / len(case)),
        sensitivity=float(hits.mean() / cases),
        specificity=float(1 - alarms.mean() / controls),
        f1=float((2 * hits / (hits + alarms + cases)).mean()),
        auc=float(areas.mean()),
        auc_sd=float(areas.std(ddof=1)) if len(areas) > 1 else float("nan"),
    )
