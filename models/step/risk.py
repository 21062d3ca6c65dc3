"""From hazards and surprisal to a risk: the cohort's logistic model, then the person's own weights."""

from typing import NamedTuple

import numpy as np

from ..model import EVENING_FEATURES, HISTORY_FEATURES, Model
from . import expectations, hazards
from .arrays import Array, clip, discounted, forgetting_rate, namespace, number, rows, sigmoid, total

# Rows of the day's attack-related inputs. NaN is unknown.
DAY_ROWS = ("attack", "scored", "menstruation", "morning_attack", "morning_sleep", "morning_stress")
RISK_ROWS = ("risk", "low", "high", "usual_rate")
# Exposures that are no single variable. Each variable's signed deviation follows them.
DERIVED = ("surprisal", "stress_fall", "menstrual_window")

PERSONAL_HALF_LIFE = 730
PERSONAL_SD = 0.4
_Z90 = 1.6448536269514722


class State(NamedTuple):
    """Everything that a person's past leaves behind. Each array ends in a time axis."""

    hazard_sums: Array
    last_days: Array
    cycles: Array
    last_forecast: Array
    """[7]: what the next day needs from this one's forecast."""
    exposures: Array
    """[4, exposure]: the value, its effect on the forecast, and the gradient and curvature of its weight."""
    sums: Array
    usual_bits: Array


class Step(NamedTuple):
    """Results for each day given. `evening` is for the day after it, and `morning` for the rest of it."""

    state: State
    surprisal: expectations.Surprisal
    evening: Array
    """[RISK_ROWS, day]."""
    morning: Array
    """[RISK_ROWS, day]; NaN without a morning entry, or once it reports an attack."""
    evening_reasons: Array
    """[1 + exposure, day]: log odds against the usual rate, owed to recent attacks and to each exposure."""
    morning_reasons: Array
    """As `evening_reasons`, then one row for each of MORNING_FEATURES."""
    evening_features: Array
    morning_features: Array
    cohort_log_odds: Array
    """[1, day]: the classifier's verdict on `evening_features`."""


def empty_state(variables: int) -> State:
    return State(
        np.zeros((hazards.SUM_ROWS, 1)),
        np.zeros((2, 1)),
        np.zeros((hazards.CYCLE_ROWS, 1)),
        np.zeros((7, 1)),
        np.zeros((4, len(DERIVED) + variables, 1)),
        np.zeros((expectations.SUM_ROWS, variables, 1)),
        np.zeros((2, variables, 1)),
    )


def step(model: Model, state: State, priors: Array, days: Array, values: Array, **quadrature: int) -> Step:
    """Advance `state` through consecutive days: `days` is [DAY_ROWS, day] and `values` [variable, day].

    `priors` is [PRIOR_ROWS, variable, 1]. At most `arrays.MAX_DAYS` days go in at once.
    """
    xp = namespace(values)
    missing = xp.isnan(days)
    given = number(~missing)
    attack, scored, menstruation, morning_attack, _, morning_stress = rows(xp.where(missing, 0.0, days), 6)
    known, _, _, morning_known, slept, stressed = rows(given, 6)
    elapsed = xp.cumulative_sum(xp.concat([xp.asarray(np.zeros((1, 1))), given[1:2, :]], axis=1), axis=1)

    felt = expectations.surprisal(
        state.sums, state.usual_bits, priors, values[None, ...], elapsed, **quadrature
    )
    deviation = felt.deviation[0, ...]
    logged = number(total(xp.concat([known, morning_known, xp.abs(deviation)])) > 0)
    chain = hazards.hazards(
        state.hazard_sums,
        state.last_days,
        attack + attack - known,
        scored,
        logged,
        menstruation,
        elapsed,
        np.array(model.hazard_mixture).T,
        np.array(model.hazard_shares),
    )
    cycles, window = hazards.menstrual_window(state.cycles, menstruation, chain.menstruated, elapsed)

    # Exposures act on onset, so they fade as it grows likely that an attack is already running.
    stress = deviation[:1, :]
    stress_before = xp.concat([state.last_forecast[6:, :], stress[:, :-1]], axis=1)
    fall = xp.where(stress == 0, 0.0, xp.maximum(stress_before - stress, 0.0))
    exposures = xp.concat([felt.total, fall, window, deviation]) * (1 - chain.attack)
    history = xp.concat([chain.log_odds, chain.history])
    shared = exposures[: len(EVENING_FEATURES) - len(HISTORY_FEATURES), :]
    of_history, of_shared, of_morning = np.split(
        np.array(model.weights)[:, None], [len(HISTORY_FEATURES), len(EVENING_FEATURES)]
    )
    from_history = xp.asarray(of_history.T) @ history + model.intercept
    from_shared = xp.asarray(of_shared) * shared
    cohort = from_history + total(from_shared)

    # Each day is learned from with the forecast and the exposures of the day before.
    last_exposure, last_effect = state.exposures[0, ...], state.exposures[1, ...]
    evidence, weight, weight_variance = _personal_weights(
        state.exposures[2:, ...],
        _delayed(last_exposure, exposures),
        sigmoid(_delayed(state.last_forecast[:1, :], cohort)),
        attack,
        scored,
        elapsed,
        priors[-1, :1, :],
    )
    personal = weight * exposures
    speaking = number(~chain.silent)
    usual_log_odds = chain.log_odds[1:, :]
    split = len(of_shared)
    reasons = speaking * xp.concat(
        [from_history - usual_log_odds, personal[:split, :] + from_shared, personal[split:, :]]
    )
    variance = chain.variance + total(weight_variance * exposures * exposures) + model.variance
    forecast = xp.concat(
        [
            cohort,
            usual_log_odds + total(reasons),
            variance,
            chain.attack,
            chain.usual_rate,
            reasons[:1, :],
            stress,
        ]
    )

    # The morning revises last evening's forecast, with nothing of today but the morning's answers.
    _, log_odds_before, variance_before, attack_before, usual_before, history_before = rows(
        _delayed(state.last_forecast, forecast), 6
    )
    stress_now = expectations.standardised(morning_stress - felt.expected[:, 0, :], felt.sd[:, 0, :])
    morning_features = xp.concat(
        [
            morning_known,
            morning_known * attack_before,
            slept * deviation[1:2, :],
            slept * felt.excess[:, 1, :],
            stressed * stress_now,
        ]
    )
    from_morning = xp.asarray(of_morning) * morning_features
    log_odds = xp.concat([forecast[1:2, :], log_odds_before + total(from_morning)])
    margin = xp.sqrt(xp.concat([variance, variance_before])) * xp.asarray(
        np.array([0, -_Z90, _Z90])[:, None, None]
    )
    risks = sigmoid(clip(log_odds, -7.0, 7.0) + margin)
    open_morning = (total(given[3:, :]) > 0) & (morning_attack == 0)

    effects = reasons[1:, :]
    return Step(
        State(
            chain.sums,
            chain.last_days,
            cycles,
            forecast,
            xp.concat([exposures[None, ...], effects[None, ...], evidence]),
            felt.sums,
            felt.usual_bits,
        ),
        felt,
        xp.concat([risks[:, 0, :], chain.usual_rate]),
        xp.where(open_morning, xp.concat([risks[:, 1, :], usual_before]), np.nan),
        reasons,
        xp.concat([history_before, _delayed(last_effect, effects), from_morning]),
        xp.concat([history, shared]),
        morning_features,
        cohort,
    )


def _delayed(last: Array, series: Array) -> Array:
    return namespace(series).concat([last, series[..., :-1]], axis=-1)


def _personal_weights(
    sums: Array, exposures: Array, risk: Array, attack: Array, scored: Array, elapsed: Array, log_odds: Array
) -> tuple[Array, Array, Array]:
    """The new sums, and the posterior mean and variance of each exposure's weight beyond the cohort's.

    One Newton step from zero under a Normal prior, times the probability that the exposure matters at all,
    so that two hundred inert factors add no more noise than three.
    """
    xp = namespace(exposures)
    error = attack - risk
    # The mean of the curvature at the cohort's risk and at the person's. The first alone overshoots.
    curvature = (risk * (1 - risk) + error * error) * 0.5
    counted = scored * exposures
    increments = xp.concat([(counted * error)[None, ...], (counted * exposures * curvature)[None, ...]])
    running = discounted(sums, increments, elapsed * forgetting_rate(PERSONAL_HALF_LIFE))[..., 1:]
    gradient = running[0, ...]
    variance = 1 / (running[1, ...] + PERSONAL_SD**-2)
    estimate = gradient * variance
    matters = 1 / (1 + PERSONAL_SD * xp.exp(gradient * estimate * -0.5 - log_odds) / xp.sqrt(variance))
    weight = matters * estimate
    return running, weight, matters * variance + weight * (estimate - weight)
