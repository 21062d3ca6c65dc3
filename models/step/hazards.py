"""The attack state, Beta posteriors for onset and continuation, and the calendar of recent days."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, clip, discounted, forgetting_rate, log_gamma, namespace, number, rows, total

HALF_LIFE = 365
RECENT_HALF_LIVES = (3, 10, 30)

# A day is +1 (attack), -1 (clear) or 0 (unknown). These values of today + 4 x yesterday are an attack after
# a clear day, after an attack day and after an unknown day, and then a clear day after each.
TRANSITIONS = np.array([-3.0, 5, 1, -5, 3, -1])

# A sum that loses two thirds a day is ruled by its latest event, so its logarithm says when that was.
_CLOCK = float(np.log(3))
_RATES = np.array(
    [
        *[forgetting_rate(HALF_LIFE)] * len(TRANSITIONS),
        *[forgetting_rate(half_life) for half_life in RECENT_HALF_LIVES * 2],
        _CLOCK,  # any entry
        _CLOCK,  # menstruation
    ]
)[:, None]
SUM_ROWS = len(_RATES)
CYCLE_ROWS = 3

SILENT_DAYS = 3
"""After this many days without an entry, the forecast is the person's usual rate."""


class Hazards(NamedTuple):
    """Each array is [1, day], and speaks of the end of that day, unless it says otherwise."""

    sums: Array
    """[SUM_ROWS, day]."""
    last_days: Array
    """[2, day]: the signs of that day and of the one before."""
    attack: Array
    """The probability that the day was an attack day: 0 or 1 where it is known."""
    log_odds: Array
    """[2, day]: of an attack tomorrow by the personal Markov chain, and of an attack on a usual day."""
    variance: Array
    """Of the first log odds."""
    usual_rate: Array
    history: Array
    """[6, day]: today, yesterday, a first clear day and three recent spans, against the usual rate."""
    silent: Array
    """True after SILENT_DAYS without an entry."""
    menstruated: Array
    """The clock of menstruation days, before that day."""


def posterior(counts: Array, mixture: Array, shares: Array) -> tuple[Array, Array]:
    """Mean and variance [2, day] of onset and continuation, given `counts` [6, day] of TRANSITIONS.

    The prior is a mixture of kinds of people: `mixture` [6, kind] holds each kind's Beta pseudo-counts. Days
    after an unknown day are no transitions, but they do tell which kind a person is.
    """
    xp = namespace(counts)
    kinds = len(shares)
    # Rows: a, b and a + b of the three Betas, for each kind.
    spread = np.concatenate([np.eye(6), np.tile(np.eye(3), 2)])
    prior = (spread @ mixture).reshape(-1, 1)
    signs = np.kron(np.repeat([1.0, 1, -1], 3), np.eye(kinds))
    parameters = xp.asarray(np.repeat(spread, kinds, axis=0)) @ counts + xp.asarray(prior)
    offset = np.log(shares)[:, None] - signs @ log_gamma(prior)
    log_evidence = xp.asarray(signs) @ log_gamma(parameters) + xp.asarray(offset)
    weights = xp.exp(log_evidence - xp.max(log_evidence, axis=0))
    weights = weights / total(weights)
    a, both = parameters[: 2 * kinds, :], parameters[6 * kinds : 8 * kinds, :]
    first = xp.concat([weights, weights]) * a / both
    over_kinds = xp.asarray(np.kron(np.eye(2), np.ones(kinds)))
    mean = over_kinds @ first
    return mean, over_kinds @ (first * (a + 1) / (both + 1)) - mean * mean


def usual_rate(counts: Array, onset: Array, persistence: Array) -> Array:
    """The person's share of attack days, shrunk towards their chain's stationary rate."""
    return (total(counts[:3, :]) + 10 * onset / (1 - persistence)) / (total(counts) + 10)


def hazards(
    sums: Array,
    last_days: Array,
    sign: Array,
    scored: Array,
    logged: Array,
    menstruation: Array,
    elapsed: Array,
    mixture: Array,
    shares: Array,
) -> Hazards:
    xp = namespace(sign)
    signs = xp.concat([last_days[1:, :], last_days[:1, :], sign], axis=1)
    yesterday = signs[:, 1:-1]
    transition = number(scored * (sign + 4 * yesterday) == xp.asarray(TRANSITIONS[:, None]))
    scored_attack = scored * xp.maximum(sign, 0.0)
    increments = xp.concat([transition, *[scored_attack] * 3, *[scored] * 3, logged, menstruation])
    running = discounted(sums, increments, elapsed * xp.asarray(_RATES))
    after = running[:, 1:]
    counts, recent_attacks, recent_days = after[:6, :], after[6:9, :], after[9:12, :]

    mean, variance = posterior(counts, mixture, shares)
    onset, continuation = rows(mean, 2)
    persistence = continuation - onset
    usual = usual_rate(counts, onset, persistence)

    # Walk the chain over the last three days. Across an unknown day it relaxes towards the usual rate.
    last_three = xp.concat([sign, yesterday, signs[:, :-2]])
    unknown = number(last_three == 0)
    attacked = xp.maximum(last_three, 0.0)
    known = 1 - unknown
    lift, lift_1, lift_2 = rows(known * (onset - usual + persistence * attacked), 3)
    fade, fade_1 = rows(unknown * persistence, 2)
    lift_today = lift_1 + fade_1 * lift_2
    rates = clip(xp.concat([usual + lift + fade * lift_today, usual]), 1e-3, 1 - 1e-3)
    unknown_today = unknown[:1, :]
    attack = attacked[:1, :] + unknown_today * clip(usual + lift_today, 0.0, 1.0)

    # The delta method. Where today is unknown both hazards count, as they do for the usual rate.
    of_onset, of_continuation = rows(variance / (mean * (1 - mean)) ** 2, 2)
    mixed = of_onset + attack * (of_continuation - of_onset)
    relapse = number(sign - yesterday == -2)
    recent = (recent_attacks - usual * recent_days) / (recent_days + 2)
    return Hazards(
        after,
        last_three[:2, :],
        attack,
        xp.log(rates / (1 - rates)),
        mixed + unknown_today * of_continuation * (continuation * continuation),
        usual,
        xp.concat([(known * (attacked - usual))[:2, :], relapse, recent]),
        after[12:13, :] < 2 * 3.0**-SILENT_DAYS,
        running[13:, :-1],
    )


def menstrual_window(
    cycles: Array, menstruation: Array, menstruated: Array, elapsed: Array
) -> tuple[Array, Array]:
    """The new cycle sums, and how likely tomorrow is to lie in days -2 to +3 of a period."""
    xp = namespace(cycles)
    # A period starts on a day of bleeding that follows ten without.
    start = menstruation * number(menstruated < 2 * 3.0**-10)
    clock = discounted(cycles[:1, :], start, elapsed * _CLOCK)
    since = xp.round(xp.log(xp.maximum(clock, 3.0**-70)) * (-1 / _CLOCK))
    # A cycle over 45 days more likely holds a period that was not logged.
    previous = since[:, :-1]
    counted = start * number(previous < 45)
    lengths = discounted(
        cycles[1:, :], xp.concat([counted, counted * previous]), elapsed * forgetting_rate(HALF_LIFE)
    )[:, 1:]
    count, days = rows(lengths, 2)
    today = since[:, 1:]
    # Tomorrow is in the window if it is day 2 or 3 of this period, or if the next starts within three days.
    early = today + 1 - (days + 27) / (count + 1)
    window = xp.where(today < 2, 1.0, 0.6 * xp.exp(early * early * (-1 / 12)))
    return xp.concat([clock[:, 1:], lengths]), window
