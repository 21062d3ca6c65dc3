"""Diaries for the attack and trigger tests and benchmarks, made without the code under test."""

import numpy as np
from scipy.special import expit, logit

from interictal.models.diary import DAY, HEADACHE, MENSTRUATION, SYMPTOMS, merge
from interictal.schema.variables import BUILT_IN, Variable

MU, DELTA = 0.085, 0.509
# The share of days inside an attack that are logged as clear. It gives the paper's 140 in 1,207 attacks.
LOCKED = 0.24


def pattern(text):
    """`M` is an attack day, `.` a clear day and `?` an unknown one."""
    return np.array([{"M": 1.0, ".": 0.0, "?": np.nan}[letter] for letter in text])


def diary(attack, *, start=0, dated=True, menstruation=np.nan, kinds=None, person="", **factors):
    """A once-daily diary. Factors that are not built in are binary unless `kinds` says otherwise."""
    attack = pattern(attack) if isinstance(attack, str) else attack
    names = [variable.name for variable in BUILT_IN]
    custom = [Variable(name, (kinds or {}).get(name, "binary")) for name in factors if name not in names]
    variables = (*BUILT_IN, *custom)
    answers = np.full((len(attack), len(SYMPTOMS) + len(variables)), np.nan)
    answers[:, HEADACHE], answers[:, MENSTRUATION] = attack, menstruation
    for column, variable in enumerate(variables, len(SYMPTOMS)):
        answers[:, column] = factors.get(variable.name, np.nan)
    days, slots = np.arange(len(attack)) + start, np.full(len(attack), DAY)
    return merge(days, slots, answers, variables=variables, person=person, dated=dated)


def simulate(rng, shape, onset=0.0, continuation=0.0):
    """[day, person] from the paper's chain. `onset` and `continuation` are added to its log odds."""
    mu = np.broadcast_to(expit(logit(MU) + onset), shape)
    delta = np.broadcast_to(expit(logit(DELTA) + continuation), shape)
    attack, chance = np.zeros(shape, bool), rng.random(shape)
    for day in range(2, shape[0]):
        begins = ~attack[day - 2] & (chance[day] < mu[day])
        attack[day] = np.where(attack[day - 1], chance[day] < delta[day], begins)
    return attack.astype(float)


def with_locked_days(rng, attack):
    """Clears single days inside attacks, about as often as in the paper's diaries."""
    raw = attack.copy()
    for day in range(1, len(raw) - 1):
        raw[day, (raw[day - 1] == 1) & (raw[day + 1] == 1) & (rng.random(raw.shape[1]) < LOCKED)] = 0
    return raw


def autocorrelated(rng, shape, correlation):
    """Standard normal values with this correlation from one day (the first axis) to the next."""
    values = rng.standard_normal(shape)
    for day in range(1, shape[0]):
        values[day] = correlation * values[day - 1] + np.sqrt(1 - correlation**2) * values[day]
    return values


def weekly(rng, shape):
    """Yes or no, with odds that differ widely by weekday, each person and factor in its own way."""
    chance = expit(-1.5 + 2 * rng.standard_normal((7, *shape[1:])))
    return rng.random(shape) < chance[np.arange(shape[0]) % 7]


def gaps(rng, shape, share, run=1):
    """[day, person]: about `share` of days, in runs of `run` days."""
    blocks = rng.random((shape[0] // run + 2, shape[1])) < share
    shift = rng.integers(run, size=shape[1])
    return np.take_along_axis(blocks, (np.arange(shape[0])[:, None] + shift) // run, axis=0)


def cohort(attack, factors, skipped=None, kind="binary"):
    """Diaries from attacks by [day, person] and factors by [day, person, factor]."""
    if skipped is not None:
        attack, factors = np.where(skipped, np.nan, attack), np.where(skipped[..., None], np.nan, factors)
    for person in range(attack.shape[1]):
        columns = {f"factor_{number}": values for number, values in enumerate(factors[:, person].T)}
        yield diary(attack[:, person], person=str(person), kinds=dict.fromkeys(columns, kind), **columns)


def ageing(rng, days, mu, delta, slope=0.0):
    """[day, person] from the paper's chain with people's own rates, begun a month before the diary.

    Delta changes by `slope` with each day of an attack's first week.
    """
    age, clear, attack = np.zeros(len(mu), int), np.full(len(mu), 2), []
    for _ in range(30 + days):
        chance = np.where(age > 0, delta + slope * (np.minimum(age, 7) - 1), mu * (clear > 1))
        attack.append(today := rng.random(len(mu)) < chance)
        age, clear = (age + 1) * today, (clear + 1) * ~today
    return with_locked_days(rng, np.array(attack[30:], float))


def unlike(rng, people):
    """Mu and delta of very different people: 95% have 0.02 to 0.49, and 0.07 to 0.93."""
    return expit(rng.normal(-2, 1, people)), expit(rng.normal(0, 1.3, people))
