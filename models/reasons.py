"""A forecast's reasons in words."""

import math
from collections.abc import Sequence

from msgspec import Struct

from .model import MORNING_FEATURES
from .step.risk import DERIVED

# What each reason is about. A custom factor goes by its own name.
SUBJECTS = {
    "recent_attacks": "Your recent pattern of attacks",
    "surprisal": "How unusual the day was",
    "stress_fall": "A fall in stress",
    "menstrual_window": "The time in your cycle",
    "stress": "Your stress",
    "sleep": "Your sleep",
    "exercise": "Whether you exercised",
    "morning_clear": "A morning without an attack",
    "morning_clear_after_attack": "A clear morning after an attack day",
    "morning_sleep": "Last night's sleep",
    "morning_sleep_surprisal": "How unusual last night was",
    "morning_stress": "This morning's stress",
}
LEADING = ("recent_attacks", *DERIVED, "stress", "sleep", "exercise")
"""The first columns of the step's reasons. Custom factors follow and then, in the morning, MORNING_FEATURES."""

SMALLEST = 0.05
"""The least log odds worth a mention."""
MOST = 4


class Reason(Struct):
    code: str
    text: str
    odds_ratio: float


def explain(log_odds: Sequence[float], factors: Sequence[str]) -> list[Reason]:
    """The strongest of a row of the step's reasons. `factors` names the custom factors."""
    strong = sorted((-abs(value), column) for column, value in enumerate(log_odds) if abs(value) >= SMALLEST)
    codes = (*LEADING, *["factor"] * len(factors), *MORNING_FEATURES)
    reasons = []
    for _, column in strong[:MOST]:
        code, value = codes[column], log_odds[column]
        subject = SUBJECTS.get(code) or factors[column - len(LEADING)]
        text = f"{subject} {'raises' if value > 0 else 'lowers'} the risk."
        reasons.append(Reason(code, text, round(math.exp(value), 2)))
    return reasons or [Reason("usual_rate", "Nothing stands out, so this is close to your usual rate.", 1.0)]


SILENCE = Reason("no_recent_entries", "There are no recent entries, so this is your usual rate.", 1.0)
