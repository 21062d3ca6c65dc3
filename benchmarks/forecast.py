"""The forecast on simulated cohorts: skill, calibration, intervals, training, and skipped attack days.

Each figure is the median and range of three seeds.
"""

import sys
from pathlib import Path

import numpy as np

from interictal.models.forecast.evaluation import FORECASTERS, held_out
from interictal.models.replay import replay
from interictal.models.simulate import Scenario, simulate
from interictal.models.training import Member, fit

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from lives import LIVES, carried_over, coverage, lived, skill


def default_model(people, days, scenario, seed):
    """Columns: risk, low, high, usual rate, the true risk, the outcome, and the day before's."""
    return np.vstack(
        [
            np.column_stack(
                [replay(p.diary).evening[:-1], p.risk, p.diary.attack, np.r_[np.nan, p.diary.attack[:-1]]]
            )
            for p in simulate(people, days, scenario, seed=days + seed)
        ]
    ).T


def figures(seed):
    """Each figure's name, format and value."""
    for name, life in LIVES.items():
        diaries, risk = lived(life, 100_000 // life.days, seed)
        yield f"{name}: saved over the own chain", ".1%", skill(diaries)
        # After an unknown day the forecast rightly differs from the risk given that day.
        if not life.missing:
            yield f"{name}: 90% intervals cover", ".0%", coverage(diaries, risk)
    yield "pain that runs past midnight: saved over the own chain", ".1%", skill(carried_over(200, 500, seed))

    for people, days in ((2000, 28), (1000, 108), (300, 365), (100, 1500)):
        risk, low, high, _, truth, attack, yesterday = default_model(people, days, Scenario(), seed)
        known = ~np.isnan(attack)
        tenth = np.searchsorted(np.quantile(risk[known], np.arange(1, 10) / 10), risk[known])
        error = np.abs(np.bincount(tenth, (risk - attack)[known])).sum() / known.sum()
        covered = ((low <= truth) & (truth <= high))[~np.isnan(yesterday)].mean()
        yield f"{days} days: calibration error", ".4f", error
        yield f"{days} days: 90% intervals cover", ".1%", covered

    for people in (20, 100):
        costs = []
        for cohort in range(10 * seed, 10 * seed + 10):
            days = held_out([Member(person.diary) for person in simulate(people, 108, seed=cohort)])
            briers = ((days.risks - days.attack[:, None]) ** 2)[~days.morning].mean(axis=0)
            costs.append(briers[FORECASTERS.index("trained")] - briers[FORECASTERS.index("default")])
        yield f"No effect, {people} people: training's mean cost in Brier", "+.5f", np.mean(costs)
        yield f"No effect, {people} people: its worst of ten", "+.5f", max(costs)

    found = []
    for cohort in range(40 * seed, 40 * seed + 40):
        _, effects = fit(
            [Member(p.diary) for p in simulate(100, 108, Scenario(surprisal_effect=0.3), seed=cohort)]
        )
        found.append(next(effect for effect in effects if effect.feature == "surprisal"))
    yield "A surprisal effect of 0.3: estimate", ".3f", np.mean([effect.estimate for effect in found])
    yield "Of 40 intervals at 95%, those that hold it", ".0f", sum(e.low <= 0.3 <= e.high for e in found)

    for skipped in (0, 0.25, 0.5):
        risk, _, _, usual, truth, _, _ = default_model(400, 365, Scenario(skip_in_attack=skipped), seed)
        for name, values in (("true rate", truth), ("mean forecast", risk), ("usual rate", usual)):
            yield f"{skipped:.0%} of attack days skipped: {name}", ".3f", values.mean()


if __name__ == "__main__":
    for runs in zip(*map(figures, range(3)), strict=True):
        (name, form, _), (low, median, high) = runs[0], sorted(value for *_, value in runs)
        print(f"{name}: {median:{form}} ({low:{form}} to {high:{form}})", flush=True)
