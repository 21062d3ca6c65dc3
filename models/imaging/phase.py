"""The migraine phase on the day of a scan, read from the person's diary."""

import numpy as np

from ..diary import HEADACHE, PAIN, Diary

PHASES = ICTAL, PERI_ICTAL, INTERICTAL = ("ictal", "peri-ictal", "interictal")
MARGIN_DAYS = 2


def phase_on(diary: Diary, day: int) -> str:
    """One of `PHASES`, or empty where a gap in the diary leaves it open.

    Any headache counts, migraine or not. Days are as observed, never filled.
    """
    headache = (diary.attack == 1) | (diary.answers[:, HEADACHE] == 1) | (diary.answers[:, PAIN] > 0)
    free = (diary.attack == 0) & ~headache
    distance = np.abs(diary.days - day)
    today, near = distance == 0, distance <= MARGIN_DAYS
    if headache[today].any():
        return ICTAL
    if free[today].any() and headache[near].any():
        return PERI_ICTAL
    return INTERICTAL if free[near].sum() == 2 * MARGIN_DAYS + 1 else ""
