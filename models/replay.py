"""A whole diary through the step, in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..schema.records import PROFILE_ID, Profile
from .diary import AM, SLEEP, STRESS, Bools, Diary, Floats
from .model import Model, Prior
from .priors import prior_matrix, with_onboarding
from .step.packing import empty_state
from .step.risk import DAY_ROWS, State, Step, step
from .step.timeline import MAX_DAYS

NO_ANSWERS = Profile(id=PROFILE_ID)

# A recalled monthly frequency is worth this many days of diary, spread with the Markov paper's persistence.
_RECALLED_DAYS = 30
_PERSISTENCE = 0.42


def day_inputs(diary: Diary) -> Floats:
    """[day, DAY_ROWS]."""
    morning = diary.slots[:, AM]
    days = np.empty((len(diary), len(DAY_ROWS)))
    days[:, 0], days[:, 1], days[:, 2] = diary.attack, diary.scored, diary.menstruation
    days[:, 3], days[:, 4], days[:, 5] = diary.morning_attack, morning[:, SLEEP], morning[:, STRESS]
    return days


def blank_days(count: int, variables: int) -> tuple[Floats, Floats]:
    """The step's two inputs for days without an entry."""
    days = np.full((count, len(DAY_ROWS)), np.nan)
    days[:, 1] = 0
    return days, np.full((count, variables), np.nan)


def origin(variables: int, usual_attack_days: float | None = None) -> State:
    """The state before anything. A diary starts with one blank day, whose evening forecasts its first."""
    state = empty_state(variables)
    if usual_attack_days is not None:
        rate = min(usual_attack_days / 30, 1.0)
        onset = rate * (1 - _PERSISTENCE)
        hazards = np.array([onset, onset + _PERSISTENCE, 0])
        days = _RECALLED_DAYS * np.array([1 - rate, rate, 0])
        state.hazard_sums[:6, 0] = np.concatenate([days * hazards, days * (1 - hazards)])
    return state


def steps(model: Model, state: State, priors: Floats, days: Floats, values: Floats) -> Iterator[Step]:
    """The step over any number of days, in blocks that stay in the processor's cache."""
    # Phones take float32, so everyone does: an answer near a bin's edge must fall on the same side.
    days, values = (np.ascontiguousarray(array.astype(np.float32).T, float) for array in (days, values))
    count = days.shape[1]
    longest = int(np.clip(5000 // len(values), 32, MAX_DAYS))
    size = -(-count // -(-count // longest))
    for start in range(0, count, size):
        block = slice(start, start + size)
        result = step(model, state, priors[..., None], days[:, block], values[:, block])
        state = State(*(part[..., -1:] for part in result.state))
        yield result


@dataclass(slots=True)
class Replay:
    """A diary's daily results. Forecasts have columns risk, low, high and usual rate."""

    bits: Floats
    """[day, variable]: surprisal, NaN without an answer."""
    expected: Floats
    """[day, variable]: the value expected from earlier days."""
    total: Floats
    """[day]: surprisal above the person's usual, which does not grow with the number of answers."""
    evening: Floats
    """[day + 1, 4]: for each day from earlier days alone, and for the day after the last."""
    morning: Floats
    """[day, 4]: for the rest of each day after its morning entry; NaN if there is none to give."""
    evening_features: Floats
    """[day + 1, EVENING_FEATURES], beside `evening`."""
    morning_features: Floats
    """[day, MORNING_FEATURES]."""
    silent: Bools
    """[day + 1], beside `evening`: where it is the usual rate, for want of recent entries."""


def replay(
    diary: Diary,
    model: Model | None = None,
    profile: Profile = NO_ANSWERS,
    priors: tuple[Prior, ...] | None = None,
) -> Replay:
    """Daily surprisal and risk. `profile` brings onboarding answers; `priors` overrides the model's."""
    model = model or Model()
    count = len(diary.variables)
    matrix = prior_matrix(diary.variables, priors or with_onboarding(model.priors, profile))
    blank = blank_days(1, count)
    days, values = np.concatenate([blank[0], day_inputs(diary)]), np.concatenate([blank[1], diary.values])
    blocks = [
        (s.surprisal.bits[0], s.surprisal.expected[0], s.surprisal.total, s.evening, s.morning, *s[6:])
        for s in steps(model, origin(count, profile.usual_attack_days), matrix, days, values)
    ]
    bits, expected, total, evening, morning, evening_features, morning_features, speaking = (
        np.concatenate(parts, axis=1).T for parts in zip(*blocks, strict=True)
    )
    resolution = np.array([variable.unit for variable in diary.variables])
    return Replay(
        bits[1:],
        expected[1:] * resolution,
        total[1:, 0],
        evening,
        morning[1:],
        evening_features,
        morning_features[1:],
        speaking[:, 0] == 0,
    )
