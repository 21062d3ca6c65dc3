"""Fitting a model to a cohort: priors, the mixture of attack rates, and the classifier."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import betaln, digamma, expit, log_softmax

from ..schema.errors import InputError
from ..schema.variables import BUILT_IN
from .diary import Diary, Floats, Integers
from .forecast.model import (
    EVENING_FEATURES,
    FEATURES,
    HISTORY_FEATURES,
    MORNING_FEATURES,
    SHARED_EXPOSURES,
    SIGNS,
    Model,
)
from .forecast.priors import fit_prior, summarise
from .replay import Member, replays
from .step.hazards import TRANSITIONS

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression

MIN_PEOPLE = 20
"""From fewer, a model is worse for others than the default. `fit` leaves this to its callers, for folds."""
MIN_DAYS = 100
MIN_OF_EACH_OUTCOME = 10

# The untrained model's own terms are left almost free. Each group of others gets the prior spread, in log odds
# for a standard deviation, that the evidence favours, so a group without an effect costs nothing.
_FREE = ("markov_log_odds", "usual_log_odds", "morning_clear")
_GROUPS = (HISTORY_FEATURES, tuple(SIGNS), SHARED_EXPOSURES, MORNING_FEATURES)
_SPREADS = np.array([0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.6])
_WIDE = 3.0


class Effect(Struct):
    """A feature's log odds for one unit, without shrinkage, and its 95% interval with people as clusters."""

    feature: str
    estimate: float
    low: float
    high: float


class Fit(NamedTuple):
    model: Model
    effects: list[Effect]


class _Rows(NamedTuple):
    """A row for each forecast that could be scored. Where days have two, each row has half the weight."""

    design: Floats
    """FEATURES, and a column of ones."""
    attack: Floats
    weight: Floats
    person: Integers


def fit(cohort: Sequence[Member]) -> Fit:
    summaries = np.array([summarise(member.diary)[: len(BUILT_IN)] for member in cohort])
    default = Model()
    priors = [fit_prior(BUILT_IN[i], summaries[:, i], default.priors[i]) for i in range(len(BUILT_IN))]
    mixture, shares = _fit_mixture(np.array([transition_counts(member.diary) for member in cohort]), default)
    model = Model(priors=(priors[0], priors[1], priors[2]), hazard_mixture=mixture, hazard_shares=shares)

    rows = _training_rows(cohort, model)
    days, attacks = round(rows.weight.sum()), float(rows.weight @ rows.attack)
    if days < MIN_DAYS or min(attacks, days - attacks) < MIN_OF_EACH_OUTCOME:
        raise InputError(
            f"Training needs {MIN_DAYS} days that follow an entry, with {MIN_OF_EACH_OUTCOME} migraine days and "
            f"{MIN_OF_EACH_OUTCOME} clear ones. These diaries have {days}, with {attacks:.0f} migraine days."
        )
    coefficients, variance, effects = _fit_classifier(rows)
    return Fit(
        replace(
            model,
            weights=tuple(coefficients[:-1].tolist()),
            intercept=float(coefficients[-1]),
            variance=variance,
            people=len(np.unique(rows.person)),
            days=days,
            through=max(member.diary.start + len(member.diary) - 1 for member in cohort),
        ),
        effects,
    )


def transition_counts(diary: Diary) -> Floats:
    """How often each of TRANSITIONS occurred."""
    sign = np.nan_to_num(2 * diary.attack - 1)
    codes = diary.scored * (sign + 4 * np.r_[0, sign[:-1]])
    return (codes == TRANSITIONS[:, None]).sum(axis=1).astype(float)


def _fit_mixture(counts: Floats, default: Model) -> tuple[tuple[tuple[float, ...], ...], tuple[float, ...]]:
    """Maximum marginal likelihood, held near the default so that a small cohort keeps room for other people."""
    pseudo = np.array(default.hazard_mixture)
    a, b = pseudo[:, :3], pseudo[:, 3:]
    start = np.concatenate([np.log(a / b).ravel(), np.log(a + b).ravel(), np.log(default.hazard_shares)])
    freedom = np.r_[np.full(2 * a.size, 0.6), np.full(len(a), 2.0)]
    patterns, repeats = np.unique(counts, axis=0, return_counts=True)
    attacks, clear = patterns[:, None, :3], patterns[:, None, 3:]

    def unpacked(parameters: Floats) -> tuple[Floats, Floats, Floats]:
        log_odds, log_weight = parameters[: 2 * a.size].reshape(2, *a.shape)
        weight = np.exp(log_weight)
        return weight * expit(log_odds), weight * expit(-log_odds), log_softmax(parameters[2 * a.size :])

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        a, b, log_shares = unpacked(parameters)
        by_kind = (betaln(a + attacks, b + clear) - betaln(a, b)).sum(axis=2) + log_shares
        evidence = np.logaddexp.reduce(by_kind, axis=1)
        members = repeats[:, None] * np.exp(by_kind - evidence[:, None])
        of_a, of_b, of_both = (
            np.einsum("pk,pkt->kt", members, digamma(prior + seen) - digamma(prior))
            for prior, seen in ((a, attacks), (b, clear), (a + b, attacks + clear))
        )
        slopes = (
            (of_a - of_b) * a * b / (a + b),
            of_a * a + of_b * b - of_both * (a + b),
            members.sum(axis=0) - repeats.sum() * np.exp(log_shares),
        )
        moved = (parameters - start) / freedom
        return moved @ moved / 2 - repeats @ evidence, moved / freedom - np.concatenate(slopes, axis=None)

    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-8})
    a, b, log_shares = unpacked(best.x)
    return tuple(map(tuple, np.hstack([a, b]).tolist())), tuple(np.exp(log_shares).tolist())


def _training_rows(cohort: Sequence[Member], model: Model) -> _Rows:
    parts = []
    for person, result in enumerate(replays(cohort, model)):
        diary = cohort[person].diary
        evening = diary.scored & ~result.silent[:-1]
        morning = evening & ~np.isnan(result.morning[:, 0])
        features = np.hstack(
            [result.evening_features[:-1], result.morning_features, np.ones((len(diary), 1))]
        )
        before_morning = features[evening]
        before_morning[:, len(EVENING_FEATURES) : -1] = 0
        days = np.r_[np.flatnonzero(evening), np.flatnonzero(morning)]
        # Days that the morning leaves open are mostly clear, so halving only their evening rows would bias those.
        weight = np.full(len(days), 0.5 if morning.any() else 1.0)
        parts.append(
            (
                np.vstack([before_morning, features[morning]]),
                diary.attack[days],
                weight,
                np.full(len(days), person),
            )
        )
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_classifier(rows: _Rows) -> tuple[Floats, float, list[Effect]]:
    """The weights and then the intercept, the variance that they add to a forecast, and the plain effects."""
    sd = rows.design[:, :-1].std(axis=0)
    varies = sd > 1e-6
    rows.design[:, :-1] *= varies
    # An answer that never changes still drifts a little against its prior, which must not earn a huge weight.
    sd = np.where(varies, np.maximum(sd, 0.1), 1.0)

    # The first column becomes the untrained model's whole evening forecast. The other weights are then departures
    # from the default, so a cohort that says little leaves the published effects in place.
    to_features = np.eye(len(FEATURES) + 1)
    to_features[: len(EVENING_FEATURES), 0] = Model().weights[: len(EVENING_FEATURES)]
    departures = rows._replace(design=rows.design @ to_features)

    plain = _ridge(departures, _WIDE / sd)
    design = departures.design
    risk = expit(design @ plain)
    information = design.T @ (design * (rows.weight * risk * (1 - risk))[:, None])
    covariance = np.linalg.inv(_precision(information, _WIDE / sd))
    effects = _effects(rows, to_features @ plain, to_features @ covariance @ to_features.T, varies)

    prior_sd = _favoured_spreads(information, plain, sd) / sd
    coefficients = to_features @ _ridge(departures, prior_sd)
    # A cohort without morning entries says nothing about them.
    coefficients[:-1] = np.where(varies, coefficients[:-1], Model().weights)
    variance = np.trace(np.linalg.solve(_precision(information, prior_sd), design.T @ design)) / len(design)
    return coefficients, float(variance), effects


def _precision(information: Floats, prior_sd: Floats) -> Floats:
    return information + np.diag(np.r_[prior_sd**-2.0, 1e-6])


def _favoured_spreads(information: Floats, plain: Floats, sd: Floats) -> Floats:
    """Near its maximum the likelihood is Normal, so the evidence for each group's spread has a closed form."""
    spread = np.full(len(FEATURES), _WIDE)
    pull = _precision(information, spread / sd) @ plain

    def log_evidence(spread: Floats) -> float:
        matrix = _precision(information, spread / sd)
        fit = float(pull @ np.linalg.solve(matrix, pull) - np.linalg.slogdet(matrix)[1]) / 2
        return fit - np.log(spread).sum()

    for group in _GROUPS * 2:
        members = np.isin(FEATURES, group) & ~np.isin(FEATURES, _FREE)
        spread = max((np.where(members, value, spread) for value in _SPREADS), key=log_evidence)
    return spread


def _ridge(rows: _Rows, prior_sd: Floats) -> Floats:
    """Logistic regression with a Normal prior of its own for each weight, by rescaling the columns."""
    from sklearn.linear_model import LogisticRegression

    classifier = LogisticRegression(C=1.0, solver="newton-cholesky", tol=1e-8)
    classifier.fit(rows.design[:, :-1] * prior_sd, rows.attack, sample_weight=rows.weight)
    return np.r_[classifier.coef_[0] * prior_sd, classifier.intercept_]


def _effects(rows: _Rows, estimate: Floats, covariance: np.ndarray, varies: np.ndarray) -> list[Effect]:
    residual = rows.weight * (rows.attack - expit(rows.design @ estimate))
    scores = (
        np.column_stack([np.bincount(rows.person, column * residual) for column in rows.design.T])
        @ covariance
    )
    # With few people the sandwich is too narrow, so it is never allowed below the model's own variance.
    margin = 1.96 * np.sqrt(np.maximum((scores**2).sum(axis=0), np.diag(covariance)))
    return [
        Effect(name, float(estimate[i]), float(estimate[i] - margin[i]), float(estimate[i] + margin[i]))
        for i, name in enumerate(FEATURES)
        if varies[i]
    ]


def as_classifier(model: Model) -> "LogisticRegression":
    """The model's classifier as scikit-learn's, over FEATURES in their own units."""
    from sklearn.linear_model import LogisticRegression

    classifier = LogisticRegression()
    vars(classifier).update(
        coef_=np.array([model.weights]),
        intercept_=np.array([model.intercept]),
        classes_=np.array([0, 1]),
        n_features_in_=len(FEATURES),
    )
    return classifier
