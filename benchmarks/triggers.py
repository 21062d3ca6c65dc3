"""False alarms, power and the bias of skipped entries, on simulated diaries.

python benchmarks/triggers.py [false-alarms] [power] [skipping] [looks] [lengths] [within] [--people N]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from interictal.models.attacks.rates import wilson
from interictal.models.attacks_summary import summarise
from interictal.models.triggers import find_triggers

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))
from chains import ageing, autocorrelated, cohort, gaps, simulate, unlike, weekly, with_locked_days

YEAR = 365
UPPER_QUARTILE = 0.6745


def share(flags):
    rate = wilson(int(np.sum(flags)), len(flags))
    return f"{rate.estimate:6.1%} ({rate.low:.1%} to {rate.high:.1%})"


def rate(summary, name):
    """With half the width of the bootstrap's 95% interval."""
    ends = summary.bootstrap[name]
    return f"{summary.transitions.by_name()[name].estimate:.3f} ± {(ends.high - ends.low) / 2:.3f}"


def told(diary, warned=True):
    """Without `warned`, a link that says that the attack may be its cause does not count."""
    found = [trigger for trigger in find_triggers(diary) if trigger.answer != "not enough evidence"]
    return any(warned or not trigger.may_be_effect for trigger in found)


def at_lag(trigger, lag=1):
    return next(one for one in trigger.comparisons if one.lag == lag)


def varied(rng, shape, onset=0.0):
    """Attacks of people whose mu and delta differ about as much as the paper's estimates do."""
    mu, delta = 0.45 * rng.standard_normal(shape[1]), 0.6 * rng.standard_normal(shape[1])
    return with_locked_days(rng, simulate(rng, shape, onset + mu, delta))


def planted(factors, odds_ratio=4, lag=1):
    """Log odds that follow the first factor."""
    return np.log(odds_ratio) * np.roll(factors[:, :, 0], lag, axis=0)


def found(diaries, outcome="onset"):
    """The planted factor's answers."""
    return [next(t for t in find_triggers(diary) if t.outcome == outcome) for diary in diaries]


def false_alarms(rng, people):
    print("People told of any trigger, with 20 inert factors over a year")
    shape, wide = (YEAR, people), (YEAR, people, 20)
    plain, slow, by_weekday = (
        rng.random(wide) < 0.25,
        autocorrelated(rng, wide, 0.95) > UPPER_QUARTILE,
        weekly(rng, wide),
    )
    steady = varied(rng, shape)
    weekend = np.log(3) * (np.arange(YEAR) % 7 > 4)[:, None]
    seasons = 0.8 * autocorrelated(rng, shape, 0.98)
    mixed = np.concatenate([slow[:, :, :10], by_weekday[:, :, :10]], axis=2)
    for label, attack, factors in [
        ("independent factors", steady, plain),
        ("autocorrelated factors", steady, slow),
        ("weekly factors", steady, by_weekday),
        ("autocorrelated factors, drifting onset rate", varied(rng, shape, seasons), slow),
        ("weekly factors, weekend attacks", varied(rng, shape, weekend), by_weekday),
        ("both kinds of factor, both patterns", varied(rng, shape, weekend + seasons), mixed),
    ]:
        print(f"  {label:48}{share([told(diary) for diary in cohort(attack, factors)])}", flush=True)
    caused = cohort(steady, rng.random(wide) < 0.2 + 0.5 * steady[..., None])
    print(
        f"  {'factors that attacks cause, without the warning':48}{share([told(one, False) for one in caused])}"
    )
    noise = rng.standard_normal(wide)
    rhythms = np.concatenate(
        [autocorrelated(rng, wide, 0.95)[..., :10], (noise + by_weekday)[..., 10:]], axis=2
    )
    for label, attack, amounts, skipped in [
        ("independent quantities", steady, noise, None),
        ("quantities, both patterns", varied(rng, shape, weekend + seasons), rhythms, None),
        (
            "the same, 20% skipped in weeks",
            varied(rng, shape, weekend + seasons),
            rhythms,
            gaps(rng, shape, 0.2, 7),
        ),
    ]:
        diaries = cohort(attack, (2 * amounts).round(), skipped, "rounded")
        print(f"  {label:48}{share([told(diary) for diary in diaries])}", flush=True)


def power(rng, people):
    print("A planted factor found: odds ratio 4 for onset, a quarter of days, five factors, a year")
    for label, options in [
        ("as stated", {}),
        ("on the same day", {"lag": 0}),
        ("quantities: a high quarter", {"levels": (10, 11, 12)}),
        ("quantities: a low quarter", {"levels": (1, 2, 3)}),
        ("people who differ", {"make": varied}),
        ("10% of days skipped", {"skip": 0.1}),
        ("20 factors", {"count": 20}),
        ("90 days", {"days": 90}),
        ("180 days", {"days": 180}),
        ("two years", {"days": 2 * YEAR}),
        ("two years, 10% of days skipped", {"days": 2 * YEAR, "skip": 0.1}),
        ("odds ratio 2", {"odds_ratio": 2}),
        ("continuation instead of onset", {"outcome": "continuation"}),
    ]:
        print(f"  {label:34}{_power(rng, people, **options)}", flush=True)


def _power(
    rng, people, days=YEAR, count=5, skip=0.0, odds_ratio=4, make=simulate, outcome="onset", lag=1, levels=()
):
    shape = (days, people)
    factors = rng.integers(1, 13, (*shape, count)) if levels else rng.random((*shape, count)) < 0.25
    attack = make(rng, shape, **{outcome: planted(np.isin(factors, levels or True), odds_ratio, lag)})
    answers = found(
        cohort(attack, factors, rng.random(shape) < skip, "rounded" if levels else "binary"), outcome
    )
    if levels:
        # The cut that is reported is chosen by its result, and so is no fixed odds ratio's estimate.
        return share([trigger.answer != "not enough evidence" for trigger in answers])
    effects = [at_lag(trigger, lag) for trigger in answers]
    return (
        f"{share([trigger.answer == 'raises' for trigger in answers])}"
        f"  median odds ratio {np.nanmedian([effect.odds_ratio for effect in effects]):.2f}"
        f"  interval covers {np.mean([not (e.low > odds_ratio or e.high < odds_ratio) for e in effects]):.1%}"
    )


def skipping(rng, people):
    print("Skipped entries: the chance of skipping a clear day, and a migraine day")
    shape = (YEAR, people)
    inert, five = rng.random((*shape, 20)) < 0.25, rng.random((*shape, 5)) < 0.25
    steady = with_locked_days(rng, simulate(rng, shape))
    triggered = with_locked_days(rng, simulate(rng, shape, planted(five)))
    for clear, ill in [(0, 0), (0.1, 0.1), (0.1, 0.3), (0.1, 0.5)]:
        skipped = rng.random(shape) < np.where(steady == 1, ill, clear)
        diaries = list(cohort(steady, inert, skipped))
        summary = summarise(diaries)
        answers = found(cohort(triggered, five, rng.random(shape) < np.where(triggered == 1, ill, clear)))
        print(
            f"  {clear:.0%}, {ill:.0%}: mu {rate(summary, 'mu')}"
            f"  delta {rate(summary, 'delta_omni')}"
            f"  mean duration {summary.mean_duration.estimate:.2f}"
            f"  attacks a year {summary.counts.attacks / people:.1f}"
            f"  false alarms {share([told(diary) for diary in diaries])}"
            f"  found {share([trigger.answer == 'raises' for trigger in answers])}"
            f"  median odds ratio {np.nanmedian([at_lag(t).odds_ratio for t in answers]):.2f}",
            flush=True,
        )
    # The one kind of skipping that can make a trigger: it depends on the exposure and the attack together.
    after = np.roll(five[:, :, 0], 1, axis=0)
    skipped = rng.random(shape) < np.where((steady == 1) & ~after, 0.5, 0.1)
    answers = found(cohort(steady, five, skipped))
    print(
        "  half of migraine days skipped, unless a suspected (inert) factor came before:"
        f" blamed {share([trigger.answer == 'raises' for trigger in answers])}"
        f"  median odds ratio {np.nanmedian([at_lag(t).odds_ratio for t in answers]):.2f}"
    )


def lengths(rng, people):
    print("Mean duration and delta_omni with days dropped: by default, and by the paper's procedure")
    attack = varied(rng, (YEAR, people))
    for dropped, run in [(0, 1), (0.3, 1), (0.3, 3), (0.3, 7), (0.5, 1)]:
        diaries = list(cohort(attack, np.zeros((YEAR, people, 0)), gaps(rng, attack.shape, dropped, run)))
        both = (summarise(diaries, paper=paper) for paper in (False, True))
        figures = (f"{one.mean_duration.estimate:.2f}  {rate(one, 'delta_omni')}" for one in both)
        print(f"  {dropped:4.0%} in runs of {run}:", *figures, sep="    ")


def within(rng, people):
    print("Cohorts of very different people with p < 0.05: by default, and by the paper's procedure")
    for size, days, dropped in [(10, YEAR, 0), (50, 28, 0), (50, 108, 0.3)]:
        mu, delta = unlike(rng, size * (people // 5))
        for label, rates, test in [
            ("no trend", (delta, 0), lambda summary: summary.trend),
            ("a trend of 0.05", (0.2 + 0.4 * delta, 0.05), lambda summary: summary.trend),
            ("after_1 where delta is mu", (mu, 0), lambda summary: summary.regression["after_1"]),
        ]:
            attack = ageing(rng, days, mu, *rates)
            diaries = list(cohort(attack, np.zeros((*attack.shape, 0)), gaps(rng, attack.shape, dropped)))
            cohorts = [diaries[first : first + size] for first in range(0, len(diaries), size)]
            figures = (
                share([test(summarise(one, resamples=0, paper=paper)).p < 0.05 for one in cohorts])
                for paper in (False, True)
            )
            print(f"  {size} people, {days} days, {dropped:.0%} dropped, {label}:", *figures, sep="    ")


def looks(rng, people):
    attack, factors = varied(rng, (360, people)), rng.random((360, people, 20)) < 0.25
    months = [[told(diary) for diary in cohort(attack[:end], factors[:end])] for end in range(30, 361, 30)]
    print(f"Told of an inert factor at any of twelve monthly looks: {share(np.any(months, axis=0))}")


if __name__ == "__main__":
    studies = {
        "false-alarms": false_alarms,
        "power": power,
        "skipping": skipping,
        "looks": looks,
        "lengths": lengths,
        "within": within,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--people", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.studies:
        studies[name](np.random.default_rng(0), arguments.people)
