"""The trend and the regression are not fooled by differences between people, short diaries or gaps."""

import numpy as np
import pytest
from chains import ageing, diary, gaps, unlike
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from statsmodels.stats.contingency_tables import StratifiedTable

from interictal.intake.diary import read_diaries
from interictal.models.attacks import QUARANTINE_DAYS
from interictal.models.attacks_summary import summarise

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# People, days, and the share and the run of unknown days.
DESIGNS = [(600, 28, 0, 1), (60, 730, 0, 1), (300, 180, 0.2, 1), (300, 108, 0.3, 7)]


def diaries(rng, design, *rates):
    people, days, share, run = design
    attack = np.where(gaps(rng, (days, people), share, run), np.nan, ageing(rng, days, *rates))
    return list(map(diary, attack.T))


def is_near(estimate, error, truth):
    """Three standard errors, since these tests make some twenty such comparisons."""
    return abs(estimate - truth) < 3 * error


@pytest.mark.parametrize("design", DESIGNS)
def test_differences_between_people_make_no_trend(design):
    rng = np.random.default_rng(0)
    people = diaries(rng, design, *unlike(rng, design[0]))
    own, pooled = (summarise(people, resamples=0, paper=paper).trend for paper in (False, True))
    assert is_near(own.slope, own.standard_error, 0)
    assert pooled.p < 0.01


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("effect", [0, 2])
def test_the_regression_gives_peoples_own_odds_ratio(design, effect):
    rng = np.random.default_rng(0)
    mu, _ = unlike(rng, design[0])
    terms = summarise(diaries(rng, design, mu, expit(logit(mu) + effect)), resamples=0).regression
    assert all(
        is_near(terms[name].estimate, terms[name].standard_error, effect) for name in ("after_1", "after_2")
    )
    assert terms["after_1"].standard_error < 0.15


@pytest.mark.parametrize(("first", "slope"), [(0.2, 0.05), (0.45, -0.05)])
def test_a_planted_trend_is_found_at_its_size(first, slope):
    rng = np.random.default_rng(0)
    mu, delta = unlike(rng, 165)
    line = summarise(diaries(rng, (165, 180, 0.05, 1), mu, first + 0.4 * delta, slope), resamples=0).trend
    assert line.p < 0.001
    assert is_near(line.slope, line.standard_error, slope)


def test_one_null_cohort_in_twenty_has_a_finding():
    rng = np.random.default_rng(0)
    mu = expit(rng.normal(-1, 1, 1000))
    people = diaries(rng, (1000, 108, 0.05, 1), mu, mu)
    summaries = [summarise(people[first::200], resamples=0) for first in range(200)]
    # Of 200 tests at 5%, 2 to 19 reject with a chance of 99.7%.
    assert 2 <= sum(one.trend.p < 0.05 for one in summaries) <= 19
    assert 2 <= sum(one.regression["after_1"].p < 0.05 for one in summaries) <= 19


def test_the_trend_of_two_attacks_by_hand():
    # The short attack ends at age 1. The long one goes on at ages 1 and 2, and ends at 3. So the three pairs
    # differ by 0, 1 and 2 in age, and by 1, 1 and 0 in outcome.
    assert summarise([diary("..M...MMM...")]).trend.slope == pytest.approx(1 / 5)
    assert np.isnan(summarise([diary("..M..."), diary("..MMM...")]).trend.slope)


def test_in_long_diaries_the_regression_is_mantel_and_haenszels():
    rng = np.random.default_rng(0)
    mu = expit(rng.normal(-2, 0.5, 100))
    summary = summarise(diaries(rng, (100, 183, 0, 1), mu, expit(logit(mu) + 2)), resamples=0)
    rates = [(one.transitions.deltas[0], one.transitions.mu) for one in summary.people]
    expected = StratifiedTable([[[rate.k, rate.n - rate.k] for rate in both] for both in rates])
    # With about 14 attacks each, pairing an attack's end with its own onset takes 1/14 off the plain ratio.
    term = summary.regression["after_1"]
    assert term.estimate == pytest.approx(expected.logodds_pooled, abs=0.1)
    assert term.standard_error == pytest.approx(expected.logodds_pooled_se, rel=0.2)


@settings(max_examples=30)
@given(
    st.lists(st.text("MM...?", max_size=40), min_size=1, max_size=3), st.sampled_from(list(QUARANTINE_DAYS))
)
def test_the_order_of_people_does_not_matter(texts, method):
    def figures(texts):
        summary = summarise([diary("." + text) for text in texts], method, resamples=0)
        terms = summary.regression.values()
        return [summary.trend.slope, *(value for term in terms for value in (term.estimate, term.p))]

    assert figures(texts) == pytest.approx(figures(texts[::-1]), nan_ok=True)


def test_the_real_diaries_trend_is_between_people(shared):
    people = read_diaries(shared / "data/diaries/kostecki_dillon.csv")
    assert summarise(people, resamples=0, paper=True).trend.p < 1e-5
    assert summarise(people, resamples=0).trend.p > 0.3
    assert summarise(people, "raw", resamples=0).regression["after_1"].low > 0
