"""A model: everything that is learned from a cohort. It holds nothing about any one person."""

import hashlib
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

# Raise this with any change to what the step computes. Stored states and graphs are then rebuilt.
STEP_REVISION = 5

HISTORY_FEATURES = (
    "markov_log_odds",
    "usual_log_odds",
    "attack_today",
    "attack_yesterday",
    "first_clear_day",
    "recent_3",
    "recent_10",
    "recent_30",
)


class Sign(NamedTuple):
    """An outcome of today that bears on tomorrow. It is never a trigger."""

    input: str
    on_attack_day: bool
    weight: float
    """Untrained, in log odds for a point of pain or for a yes."""
    sd: float
    """Of the weight between people."""
    reason: str
    typical: float = 0
    above: float = 0
    """Only what exceeds this counts."""


SIGNS = {
    "pain_on_clear_day": Sign("worst_pain", False, 0.06, 0.1, "pain"),
    "pain_now_on_clear_day": Sign("evening_pain", False, 0.2, 0.13, "pain_now"),
    "headache_on_clear_day": Sign("headache_day", False, 0.1, 0.25, "pain"),
    "premonitory_on_clear_day": Sign("felt_coming", False, 0.5, 0.4, "premonitory"),
    "dose_on_clear_day": Sign("acute_dose", False, 0.1, 0.35, "acute_dose"),
    "pain_in_attack": Sign("worst_pain", True, 0.04, 0.1, "pain", typical=6),
    "pain_now_in_attack": Sign("evening_pain", True, 0.2, 0.13, "pain_now", typical=3),
    # An attack that is still severe at bedtime runs past midnight.
    "severe_pain_now_in_attack": Sign("evening_pain", True, 0.25, 0.25, "pain_now", typical=0.5, above=4),
    "premonitory_in_attack": Sign("felt_coming", True, 0.1, 0.25, "premonitory"),
    "dose_in_attack": Sign("acute_dose", True, 0.05, 0.35, "acute_dose"),
    "open_episode": Sign("open_episode", True, 0.7, 0.4, "open_episode"),
}
# These bear on the rest of a day that has shown no attack yet.
MORNING_SIGNS = {
    "morning_pain_now": Sign("morning_pain_now", False, 0.25, 0, "morning_pain_now"),
    "morning_premonitory": Sign("morning_premonitory", False, 0.7, 0, "morning_premonitory"),
}
ALL_SIGNS = SIGNS | MORNING_SIGNS
SIGN_INPUTS = tuple(dict.fromkeys(sign.input for sign in ALL_SIGNS.values()))
SIGN_REASONS = tuple(dict.fromkeys(sign.reason for sign in SIGNS.values()))
# Exposures that are no single variable. Each variable's signed deviation follows them.
DERIVED = ("surprisal", "stress_fall", "menstrual_window")
SHARED_EXPOSURES = (*DERIVED, "stress", "sleep", "exercise")
REASONS = ("recent_attacks", "unsure_links", *SIGN_REASONS, *DERIVED)
"""The first of the step's reasons. One for each variable follows."""

EVENING_FEATURES = (*HISTORY_FEATURES, *SIGNS, *SHARED_EXPOSURES)
MORNING_FEATURES = (
    "morning_clear",
    "morning_clear_after_attack",
    "morning_sleep",
    "morning_sleep_surprisal",
    "morning_stress",
    *MORNING_SIGNS,
)
FEATURES = (*EVENING_FEATURES, *MORNING_FEATURES)


class Prior(Struct, frozen=True):
    """What is believed of a variable before a person answers, in levels. Each weight is a number of days."""

    mean: float
    mean_weight: float
    sd: float
    sd_weight: float = 4
    positive_share: float = 0.5
    """Of a hurdle variable: the share of days above zero."""
    positive_weight: float = 2
    shape: float = 2.5
    """Of a hurdle variable: the Gamma's shape."""


def _betas(onset: float, continuation: float, weights: tuple[float, float, float]) -> tuple[float, ...]:
    means = (onset, continuation, onset / (1 - continuation + onset))
    attacks = [mean * weight for mean, weight in zip(means, weights, strict=True)]
    return (*attacks, *(weight - a for weight, a in zip(weights, attacks, strict=True)))


_DEFAULT_WEIGHTS = {
    "markov_log_odds": 1.0,
    **{name: sign.weight for name, sign in ALL_SIGNS.items()},
    "menstrual_window": 0.64,  # An odds ratio of 1.9 (Stewart 2000).
    "morning_clear": -0.693,  # Half of all attack days are assumed to show by the morning entry.
}


class Model(Struct, frozen=True):
    """The defaults are the untrained model: published figures, and no other trigger until a diary shows one."""

    priors: tuple[Prior, Prior, Prior] = (
        Prior(mean=8, mean_weight=0.4, sd=6, positive_share=0.8, positive_weight=3),
        Prior(mean=7.3, mean_weight=2, sd=1.1),
        Prior(mean=0.25, mean_weight=3, sd=0.43),
    )
    """Stress, sleep and exercise."""
    hazard_mixture: tuple[tuple[float, ...], ...] = (
        _betas(0.08, 0.49, (40, 8, 19)),  # The Markov paper's episodic patients.
        _betas(0.04, 0.15, (14, 8, 10)),  # Rare, short attacks. As in Park 2016, many have almost none.
        _betas(0.18, 0.30, (22, 12, 14)),  # Frequent, short ones.
        _betas(0.42, 0.68, (12, 12, 10)),  # Chronic migraine.
        _betas(0.60, 0.93, (6, 14, 8)),  # Nearly daily.
        _betas(0.16, 0.70, (12, 10, 6)),  # Long attacks.
        _betas(0.5, 0.5, (2, 2, 2)),  # Anyone else.
    )
    """For each kind of person, Beta pseudo-counts in the order of `step.hazards.TRANSITIONS`."""
    hazard_shares: tuple[float, ...] = (0.31, 0.13, 0.25, 0.15, 0.08, 0.04, 0.04)
    weights: tuple[float, ...] = tuple(_DEFAULT_WEIGHTS.get(name, 0.0) for name in FEATURES)
    """The classifier's coefficients, in the order of FEATURES."""
    intercept: float = 0.0
    variance: float = 0.0
    """What doubt about the coefficients adds to the variance of a forecast's log odds."""
    people: int = 0
    days: int = 0
    through: int = 0
    """The number of the newest day that it was trained on."""
    simulated: bool = False
    scores: dict[str, Any] = {}
    """On held-out people."""

    def weight(self, feature: str) -> float:
        return self.weights[FEATURES.index(feature)]

    @property
    def version(self) -> str:
        # As it reads back from storage, where 8 is 8.0.
        stored = msgspec.json.decode(msgspec.json.encode(self), type=Model)
        digest = hashlib.sha256(msgspec.json.encode([STEP_REVISION, stored])).hexdigest()[:10]
        return f"{'simulated' if self.simulated else 'trained' if self.people else 'default'}-{digest}"


def stored_model(parameters: str) -> Model:
    """A model as this release runs it, whichever release stored it."""
    model = msgspec.json.decode(parameters, type=Model)
    if len(model.weights) == len(FEATURES):
        return model
    if not model.people:
        return Model()
    # Step revision 2 had no signs. They start from the default, and all that was learned is kept.
    learned = dict(zip((name for name in FEATURES if name not in ALL_SIGNS), model.weights, strict=True))
    # It also left the menstrual window without a weight where the cohort logged no periods.
    learned["menstrual_window"] = learned["menstrual_window"] or _DEFAULT_WEIGHTS["menstrual_window"]
    weights = tuple((_DEFAULT_WEIGHTS | learned)[name] for name in FEATURES)
    return msgspec.structs.replace(model, weights=weights)
