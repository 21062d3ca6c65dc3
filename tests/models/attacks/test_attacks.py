from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from chains import DELTA, MU, cohort, diary, pattern, simulate, with_locked_days
from hypothesis import given
from hypothesis import strategies as st

from interictal.models.attacks import QUARANTINE_DAYS, fill, follow, state_name
from interictal.models.attacks.rates import trend, wilson
from interictal.models.attacks_summary import summarise
from interictal.models.diary import AM, PM, merge
from interictal.schema.errors import InputError

TABLE_1 = ".M.M..MM."

# k, then N, the estimate and its interval as printed, for mu, each delta_i and delta_omni. The paper gives no
# k: for mu it is the number of attacks, and for a delta the count that rounds to the estimate.
TABLE_4 = {
    "raw": [
        (1347, 15407, 0.087, 0.083, 0.092),
        (561, 1336, 0.420, 0.393, 0.447),
        (253, 559, 0.453, 0.411, 0.495),
        (84, 252, 0.333, 0.276, 0.396),
        (31, 84, 0.369, 0.268, 0.482),
        (13, 31, 0.419, 0.251, 0.607),
        (7, 13, 0.538, 0.261, 0.796),
        (3, 7, 0.429, 0.118, 0.798),
        (3, 3, 1.000, 0.310, 1.000),
        (0, 3, 0.000, 0.000, 0.690),
        (955, 2288, 0.417, 0.397, 0.438),
    ],
    "fill48": [
        (1207, 14221, 0.085, 0.080, 0.090),
        (605, 1197, 0.505, 0.477, 0.534),
        (347, 603, 0.575, 0.535, 0.615),
        (149, 345, 0.432, 0.379, 0.486),
        (74, 149, 0.497, 0.414, 0.579),
        (33, 74, 0.446, 0.332, 0.566),
        (16, 33, 0.485, 0.312, 0.661),
        (6, 16, 0.375, 0.163, 0.641),
        (4, 6, 0.667, 0.241, 0.940),
        (1, 4, 0.250, 0.013, 0.781),
        (0, 1, 0.000, 0.000, 0.945),
        (1235, 2427, 0.509, 0.489, 0.529),
    ],
}

methods = st.sampled_from(list(QUARANTINE_DAYS))


def fractions(text, method="fill48"):
    rates = summarise([diary(text)], method, paper=True).transitions
    return {name: (rate.k, rate.n) for name, rate in rates.by_name().items()}


def states(text, method="fill48"):
    return " ".join(map(state_name, follow(diary(text), method).states))


def test_table_1():
    raw, filled = (summarise([diary(TABLE_1, start=29)], method) for method in ("raw", "fill48"))
    assert (raw.counts.days, raw.counts.attack_days, raw.counts.locked_days, raw.counts.attacks) == (
        9,
        4,
        1,
        3,
    )
    assert (filled.counts.days, filled.counts.attack_days, filled.counts.attacks) == (9, 5, 2)
    assert raw.people[0].course.attacks.first_day.tolist() == [30, 32, 35]
    assert filled.people[0].course.attacks.first_day.tolist() == [30, 35]
    assert summarise([diary(filled.people[0].course.attack)]).counts.locked_days == 0


def test_table_2():
    assert summarise([diary(TABLE_1)]).transitions == summarise([diary(TABLE_1)], paper=True).transitions
    assert states(TABLE_1) == "W W 1 2 3 Q W 1 2"
    assert fractions(TABLE_1) == {
        "mu": (2, 3),
        "delta_1": (2, 2),
        "delta_2": (1, 2),
        "delta_3": (0, 1),
        "delta_omni": (3, 5),
    }


@pytest.mark.parametrize(("k", "n", "estimate", "low", "high"), TABLE_4["raw"] + TABLE_4["fill48"])
def test_table_4(k, n, estimate, low, high):
    rate = wilson(k, n)
    assert [round(value, 3) for value in (rate.estimate, rate.low, rate.high)] == [estimate, low, high]


@pytest.mark.parametrize(("method", "p"), [("raw", 0.56), ("fill48", 0.29)])
def test_trend_is_weighted_least_squares(method, p):
    deltas = [wilson(k, n) for k, n, *_ in TABLE_4[method][1:-1]]
    ages = sm.add_constant(np.arange(1, len(deltas) + 1))
    expected = sm.WLS([rate.estimate for rate in deltas], ages, [rate.n for rate in deltas]).fit()
    line = trend(deltas)
    assert [line.intercept, line.slope] == pytest.approx(expected.params)
    assert [line.standard_error, line.p] == pytest.approx([expected.bse[1], expected.pvalues[1]])
    assert line.p == pytest.approx(p, abs=0.01)


def test_three_points_on_a_line_are_not_a_certain_trend():
    line = summarise([diary(TABLE_1)], paper=True).trend
    assert line.slope == pytest.approx(-0.5)
    assert np.isnan(line.p)


def test_other_methods():
    assert states(TABLE_1, "raw") == "W W 1 W 1 W W 1 2"
    assert states("M..M...M....", "fill72") == "W 1 2 3 4 Q Q W 1 Q Q W"
    assert summarise([diary("M..M...M")], "fill72").durations.tolist() == [1, 0, 0, 1]


def test_an_attack_on_the_last_day_is_censored():
    assert fractions("..MM") == {"mu": (1, 3), "delta_1": (1, 1), "delta_omni": (1, 1)}
    assert summarise([diary("..MM")]).counts.censored_attacks == 1


def test_nothing_is_filled_or_counted_across_an_unknown_day():
    assert states(".M?MM..?...") == "W W 1 unknown ongoing ongoing Q W unknown unknown W"
    assert fractions(".M?MM..?...") == {"mu": (1, 3), "delta_omni": (1, 2)}
    counts = summarise([diary(".M?MM..?...")]).counts
    assert (counts.days, counts.unknown_days, counts.attack_days, counts.locked_days) == (9, 2, 3, 0)
    assert (counts.attacks, counts.censored_attacks, counts.fewest_attacks) == (2, 2, 1)


def test_a_morning_attack_sets_the_state_but_is_no_trial():
    # Day 2 has only a morning entry. Had it said no, the day would be unknown.
    answers = np.full((5, 7), np.nan)
    answers[:, 0] = [0, 0, 1, 1, 0]
    summary = summarise([merge(np.arange(5), np.array([PM, PM, AM, PM, PM]), answers)])
    assert (summary.counts.attack_days, summary.transitions.mu.k, summary.transitions.mu.n) == (2, 0, 2)
    assert [(rate.k, rate.n) for rate in summary.transitions.deltas] == [(1, 1), (0, 1)]


@given(st.text("M.", min_size=1, max_size=40), methods)
def test_states_match_a_walk_through_the_chain(text, method):
    quarantine = QUARANTINE_DAYS[method]
    filled = text
    for gap in range(1, quarantine + 1):
        while (locked := f"M{'.' * gap}M") in filled:
            filled = filled.replace(locked, "M" * (gap + 2))
    walked, age, wait = [], 0, 0
    for letter in filled:
        walked.append(str(age) if age else "Q" if wait else "W")
        age, wait = (age + 1, 0) if letter == "M" else (0, quarantine if age else max(wait - 1, 0))
    assert np.array_equal(fill(pattern(text), method), pattern(filled))
    assert states(text, method).split() == walked


@given(st.text("M..?", min_size=1, max_size=9).filter(lambda text: text.count("?") < 4), methods)
def test_what_is_said_of_a_diary_with_gaps_holds_whatever_they_hid(text, method):
    course = follow(diary(text), method)
    guesses = product("M.", repeat=text.count("?"))
    complete = [follow(diary(text.replace("?", "{}").format(*guess)), method) for guess in guesses]
    assert course.fewest_attacks == min(len(one.attacks) for one in complete)
    assert all(one.at_risk[course.at_risk].all() for one in complete)


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    return list(cohort(with_locked_days(rng, simulate(rng, (108, 165))), np.zeros((108, 165, 0))))


def test_the_papers_chain_is_recovered(people):
    filled, raw = summarise(people), summarise(people, "raw")
    assert filled.transitions.mu.low < MU < filled.transitions.mu.high
    assert filled.transitions.delta_omni.low < DELTA < filled.transitions.delta_omni.high
    assert filled.counts.attacks == raw.counts.attacks - raw.counts.locked_days
    assert filled.counts.attack_days == raw.counts.attack_days + raw.counts.locked_days
    assert sum(person.transitions.mu.n for person in filled.people) == filled.transitions.mu.n


def test_the_papers_regression_matches_a_fitted_one(people):
    summary = summarise(people, resamples=0, paper=True)
    ages = [age for age, rate in enumerate(summary.transitions.deltas, 1) if 0 < rate.k < rate.n]
    state = np.concatenate([person.course.states for person in summary.people])
    attack = np.concatenate([person.course.attack for person in summary.people])
    kept = np.isin(state, [0, *ages])
    fitted = sm.Logit(attack[kept], sm.add_constant(1.0 * (state[kept, None] == ages))).fit(disp=0)
    terms = [summary.regression[name] for name in ["intercept", *(f"after_{age}" for age in ages)]]
    ours = [[term.estimate, term.standard_error, term.p, term.low, term.high] for term in terms]
    theirs = np.column_stack([fitted.params, fitted.bse, fitted.pvalues, fitted.conf_int()])
    assert np.allclose(ours, theirs, atol=1e-6)


def test_bootstrap_holds_differences_between_people():
    rng = np.random.default_rng(1)
    people = list(cohort(simulate(rng, (300, 150), rng.standard_normal(150)), np.zeros((300, 150, 0))))
    summary = summarise(people)
    k, n = np.array([(one.transitions.mu.k, one.transitions.mu.n) for one in summary.people]).T
    # The ratio estimator's variance under cluster sampling.
    width = 2 * 1.96 * np.sqrt(((k - n * k.sum() / n.sum()) ** 2).sum()) / n.sum()
    interval, pooled = summary.bootstrap["mu"], summary.transitions.mu
    assert interval.high - interval.low == pytest.approx(width, rel=0.05)
    assert interval.high - interval.low > 2 * (pooled.high - pooled.low)
    assert summarise(people).bootstrap == summary.bootstrap != summarise(people, seed=1).bootstrap


def test_table_3():
    diaries = [diary("M.M......."), diary("." * 20), diary("MM" + "." * 27 + "M"), diary("??")]
    summary = summarise(diaries, paper=True)
    rows = {name: (row.median, row.mean) for name, row in summary.description.items()}
    assert rows == {
        "days": (20, 20),
        "locked_days_per_30": (0, 1),
        "attack_days": (3, 2),
        "attacks": (1, 1),
        "censored_attacks": (0, 1 / 3),
        "attack_days_per_30": (3, 4),
        "duration": (2, 2),
    }
    assert (summary.description["days"].lower_quartile, summary.description["days"].upper_quartile) == (
        15,
        25,
    )


@pytest.mark.parametrize("diaries", [[], [diary("???")], [diary("")]])
def test_diaries_without_answers_are_refused(diaries):
    with pytest.raises(InputError, match="headache"):
        summarise(diaries)
