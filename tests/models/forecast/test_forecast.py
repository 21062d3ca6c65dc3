"""The forecast: no look ahead, calibration, training, and real diaries."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from chains import simulate as attack_days
from hypothesis import given, settings
from hypothesis import strategies as st
from lives import LIVES, lived, skill
from scipy.special import logit
from sklearn.metrics import log_loss, roc_auc_score

from interictal.intake.diary import Reading, read_diaries
from interictal.models.diary import AM, DAY, DETAILS, EXERCISE, PM, merge
from interictal.models.forecast.evaluation import FORECASTERS, evaluate, held_out
from interictal.models.forecast.model import FEATURES, Model
from interictal.models.forecast.priors import prior_matrix, with_onboarding
from interictal.models.forecast.reasons import LEADING, SMALLEST
from interictal.models.replay import blank_days, day_inputs, origin, recalled_days, replay, replays, steps
from interictal.models.simulate import Scenario, simulate
from interictal.models.step.risk import step
from interictal.models.training import Member, fit
from interictal.schema.days import day_date
from interictal.schema.records import Profile

# Every feature has a weight, so that none can look ahead unseen.
WEIGHTED = Model(weights=tuple(np.linspace(0.9, 0.1, len(FEATURES)).tolist()))


def from_slots(slots, variables, details=None):
    day, slot = np.nonzero(~np.isnan(slots).all(axis=2))
    details = None if details is None else details[day, slot]
    return merge(day, slot, slots[day, slot], details=details, variables=variables, span=(0, len(slots) - 1))


def members(people):
    return [Member(person.diary) for person in people]


@settings(max_examples=25)
@given(st.integers(0, 1000), st.integers(0, 59))
def test_no_forecast_sees_what_came_after_it(seed, day):
    one, other = (person.diary for person in simulate(2, 60, Scenario(factors=4, adherence=0.8), seed=seed))
    rng = np.random.default_rng(seed)
    details, marks = rng.integers(0, 2, (2, 60, 3, len(DETAILS))) * 1.0, rng.random((2, 2, 60)) < 0.3
    details[..., 0] *= 7

    def replayed(slots, details, marks):
        marked = (np.flatnonzero(each).tolist() for each in marks)
        return replay(from_slots(slots, one.variables, details).marking(*marked), WEIGHTED)

    original = replayed(one.slots, details[0], marks[0])
    slots = np.concatenate([one.slots[:day], other.slots[day:]])
    details[1, :day], marks[1, :, :day] = details[0, :day], marks[0, :, :day]
    changed = replayed(slots, details[1], marks[1])
    np.testing.assert_array_equal(changed.evening[: day + 1], original.evening[: day + 1])
    np.testing.assert_array_equal(changed.outlook[: day + 1], original.outlook[: day + 1])

    slots[day, AM], details[1, day, AM] = one.slots[day, AM], details[0, day, AM]
    slots[day, PM] = slots[day, DAY] = 1
    changed = replayed(slots, details[1], marks[1])
    np.testing.assert_array_equal(changed.morning[: day + 1], original.morning[: day + 1])


def test_blocks_do_not_change_a_long_diary():
    diary = simulate(1, 1400, seed=1)[0].diary
    short = replay(from_slots(diary.slots[:500], diary.variables), WEIGHTED)
    np.testing.assert_allclose(replay(diary, WEIGHTED).evening[:501], short.evening, rtol=1e-9)


def test_a_new_person_gets_about_parks_pooled_figures():
    answers = np.full((2, 7), np.nan)
    answers[:, 0] = 0, 1
    after_clear, after_attack = replay(merge(np.arange(2), np.full(2, DAY), answers)).evening[1:, 0]
    assert (after_clear, after_attack) == pytest.approx((0.18, 0.40), abs=0.05)


@pytest.fixture(scope="module")
def plain_cohort():
    return simulate(500, 110, seed=7)


def test_the_default_model_is_calibrated_and_its_intervals_cover(plain_cohort):
    days = pd.concat(
        pd.DataFrame(replay(person.diary).evening[:-1, :3], columns=["risk", "low", "high"]).assign(
            attack=person.diary.attack, truth=person.risk, yesterday=np.r_[np.nan, person.diary.attack[:-1]]
        )
        for person in plain_cohort
    ).dropna()
    errors = (days.risk - days.attack).groupby(pd.qcut(days.risk, 10).to_numpy()).sum()
    # These attacks go on with a chance of 0.57, about 0.15 more than a prior for all real diaries expects. The nine
    # attack days that a person has on average leave a third of that: 0.05 on 16% of days, or 0.008. The usual
    # rate is right, so as much is over on clear days. Chance adds 0.8 x sqrt(0.1 / 4,400) = 0.004 to each tenth.
    assert errors.abs().sum() / len(days) <= 0.02
    assert 0.85 <= days.truth.between(days.low, days.high).mean() <= 0.95


def test_training_without_an_effect_costs_next_to_nothing(plain_cohort):
    scores = evaluate(held_out(members(plain_cohort[:40]))).scores
    assert scores["trained"]["brier"].estimate < scores["default"]["brier"].estimate + 0.001


def test_planted_effects_are_recovered():
    model, effects = fit(members(simulate(200, 200, Scenario(surprisal_effect=0.3), seed=1)))
    surprisal = next(effect for effect in effects if effect.feature == "surprisal")
    assert 0.2 < surprisal.low < 0.3 < surprisal.high < 0.4
    weights = dict(zip(FEATURES, model.weights, strict=True))
    # Half of the simulated attacks show in the morning.
    assert weights["morning_clear"] == pytest.approx(np.log(0.5), abs=0.1)
    assert model.priors[1].mean == pytest.approx(7.3, abs=0.15)


@pytest.mark.parametrize(
    "scenario", [Scenario(stress_effect=0.8), Scenario(menstrual_effect=1.5)], ids=["stress", "cycle"]
)
def test_personal_weights_grow_with_evidence(scenario):
    def error(days):
        return np.mean([(replay(person.diary).evening[:-1, 0] - person.risk)[days] ** 2 for person in people])

    people = simulate(12, 900, scenario, seed=2)
    assert error(slice(600, None)) < 0.65 * error(slice(0, 100))


def test_inert_factors_cost_nothing():
    people = simulate(6, 365, Scenario(factors=40), seed=3)
    gaps = [
        replay(p.diary).evening[:, 0]
        - replay(from_slots(p.diary.slots[..., :7], p.diary.variables[:3])).evening[:, 0]
        for p in people
    ]
    assert np.mean(np.square(gaps)) < 0.0005


def test_the_metrics_agree_with_scikit_learn(plain_cohort):
    days = held_out(members(plain_cohort[:25]))
    scores = evaluate(days).scores["trained"]
    rows = pd.DataFrame(
        {
            "person": days.person,
            "attack": days.attack,
            "yesterday": days.yesterday,
            "risk": days.risks[:, FORECASTERS.index("trained")],
        }
    )[~days.morning].dropna()
    onset = rows[rows.yesterday == 0]
    within = [
        (roc_auc_score(own.attack, own.risk), len(own))
        for _, own in rows.groupby("person")
        if own.attack.nunique() == 2
    ]
    expected = {
        "log_loss": log_loss(rows.attack, rows.risk),
        "auc": roc_auc_score(rows.attack, rows.risk),
        "auc_onset": roc_auc_score(onset.attack, onset.risk),
        "auc_within": np.average([auc for auc, _ in within], weights=[size for _, size in within]),
    }
    assert {name: scores[name].estimate for name in expected} == pytest.approx(expected, abs=0.001)
    assert all(score.low <= score.estimate <= score.high for score in scores.values())


def test_real_diaries(cli, shared, tmp_path):
    result = cli(
        "evaluate", shared / "data/diaries/kostecki_dillon.csv", "--json", "--plot", tmp_path / "plot.png"
    )
    found = json.loads(result.stdout)
    brier = {name: scores["brier"]["estimate"] for name, scores in found["scores"].items()}
    assert found["days"] == 2712
    assert (brier["pooled_chain"], brier["individual_chain"]) == pytest.approx((0.191, 0.180), abs=0.0005)
    assert brier["trained"] <= 0.171
    assert brier["default"] <= 0.178
    assert (tmp_path / "plot.png").stat().st_size > 10_000


def test_the_forecast_command_has_a_row_for_each_day_and_the_next(cli, shared, tmp_path):
    diaries = pd.read_csv(shared / "data/diaries/kostecki_dillon.csv")
    test = diaries[diaries.person % 5 == 0]
    test.to_csv(tmp_path / "test.csv", index=False)
    diaries.drop(test.index).to_csv(tmp_path / "train.csv", index=False)
    briers = []
    for flags in ([], ["--train", tmp_path / "train.csv"]):
        found = pd.read_csv(io.StringIO(cli("forecast", tmp_path / "test.csv", *flags, "--csv").stdout))
        assert len(found) == len(test) + test.person.nunique()
        both = found.merge(test)
        briers.append(((both.risk - both.headache.eq("yes")) ** 2).mean())
    assert briers[1] < briers[0]


def test_one_diary_is_judged_against_its_own_chain(cli, tmp_path):
    (diary,), _ = lived(LIVES["bad spells"], 1)
    pd.DataFrame({"day": diary.days, "migraine": diary.attack.astype(int)}).to_csv(
        tmp_path / "d.csv", index=False
    )
    scores = json.loads(cli("evaluate", tmp_path / "d.csv", "--json").stdout)["scores"]
    assert list(scores) == ["individual_chain", "default"]
    found = scores["default"]["skill"]
    assert (
        found["low"] < found["estimate"] == pytest.approx(skill([diary]))
        and found["estimate"] < found["high"]
    )
    assert "one person" in cli("evaluate", tmp_path / "d.csv", "--plot", tmp_path / "plot.png").stdout


def test_too_little_to_train_on_is_said(cli, tmp_path):
    (tmp_path / "d.csv").write_text("day,headache\n1,yes\n2,no\n")
    assert (
        "Training needs 20 people"
        in cli("forecast", tmp_path / "d.csv", "--train", tmp_path / "d.csv", fails=True).stderr
    )


def test_an_answer_that_never_varies_and_one_wild_answer_do_not_distort_training():
    cohort = []
    for person in simulate(30, 100, Scenario(stress_effect=0.6), seed=4):
        person.diary.slots[:, PM, EXERCISE] = 0
        cohort.append(Member(from_slots(person.diary.slots, person.diary.variables)))
    usual = fit(cohort).model
    assert abs(usual.weights[FEATURES.index("exercise")]) < 1
    cohort[0].diary.values[50, 0] = 1e6
    assert fit(cohort).model.priors[0].mean == pytest.approx(usual.priors[0].mean, rel=0.1)


def named_exposures(diary):
    """The columns of the step's reasons, from surprisal on, that would ever be shown."""
    priors = prior_matrix(diary.variables, Model().priors)
    blocks = steps(Model(), origin(len(diary.variables)), priors, day_inputs(diary), diary.values)
    shown = {int(row) for block in blocks for row in np.nonzero(np.abs(block.evening_reasons) >= SMALLEST)[0]}
    # The cycle has its published effect from the start.
    return shown - {*range(LEADING.index("surprisal")), LEADING.index("menstrual_window")}


def test_reasons_seldom_name_an_inert_factor_and_do_name_a_real_one():
    assert (
        sum(
            bool(named_exposures(person.diary)) for person in simulate(100, 365, Scenario(factors=20), seed=5)
        )
        <= 5
    )
    stress = LEADING.index("stress")
    assert (
        sum(
            stress in named_exposures(p.diary) for p in simulate(10, 730, Scenario(stress_effect=0.8), seed=5)
        )
        >= 8
    )


@pytest.mark.parametrize("always", [0, 1])
def test_the_usual_rate_never_contradicts_the_chain(always):
    answers = np.full((200, 7), np.nan)
    answers[:, 0] = always
    risk, _, _, usual = replay(merge(np.arange(200), np.full(200, DAY), answers)).evening[-1]
    assert (risk > usual) == always
    assert usual == pytest.approx(always, abs=0.05)


def test_a_list_of_attacks_alone_teaches_no_rate(cli, tmp_path):
    (tmp_path / "d.csv").write_text("day,headache\n" + "".join(f"{day},yes\n" for day in range(0, 180, 8)))
    found = pd.read_csv(
        io.StringIO(cli("forecast", tmp_path / "d.csv", "--unlogged", "unknown", "--csv").stdout)
    )
    assert found.usual_rate.nunique() == 1


def test_the_reasons_add_up_to_the_risk():
    diary = simulate(1, 300, Scenario(stress_effect=0.8, factors=3), seed=6)[0].diary
    priors = prior_matrix(diary.variables, Model().priors)
    (block,) = steps(Model(), origin(len(diary.variables)), priors, day_inputs(diary), diary.values)
    risk, _, _, usual = logit(block.evening)
    np.testing.assert_allclose(block.evening_reasons.sum(axis=0), risk - usual, atol=1e-9)


def test_a_cohort_replays_as_each_diary_stepped_alone():
    rng, cohort = np.random.default_rng(7), []
    for seed, days in enumerate([1, 2, 30, 31, 33, 33, 400, 500, 511, *rng.integers(1, 60, 30).tolist()]):
        diary = simulate(1, days, Scenario(adherence=0.8, factors=seed % 2 * 5), seed=seed)[0].diary
        answers = {"usual_attack_days": seed % 20, "usual_sleep": 5.0} if seed % 3 else {}
        cohort.append(Member(diary, Profile(id="profile", **answers)))
    for (diary, profile, _), result in zip(cohort, replays(cohort), strict=True):
        count = len(diary.variables)
        priors = prior_matrix(diary.variables, with_onboarding(Model().priors, profile))
        inputs = zip(blank_days(1, count), (day_inputs(diary), diary.values), strict=True)
        days, values = (np.concatenate(parts).T for parts in inputs)
        alone = step(Model(), origin(count, recalled_days(Model(), profile)), priors[..., None], days, values)
        np.testing.assert_allclose(result.bits, alone.surprisal.bits[0].T[1:], atol=1e-9)
        np.testing.assert_allclose(result.evening, alone.evening.T, atol=1e-9)
        np.testing.assert_allclose(result.morning, alone.morning.T[1:], atol=1e-9)


def test_a_factor_that_never_varies_moves_no_risk_wherever_a_block_ends():
    (person,) = simulate(1, 700, Scenario(adherence=1, stress_effect=0.8, factors=6), seed=3)
    for start in range(335, 355, 4):
        slots = person.diary.slots.copy()
        slots[:, PM, 8], slots[:start, PM, 8] = 5, np.nan
        whole, short = (replay(from_slots(part, person.diary.variables)) for part in (slots, slots[:400]))
        np.testing.assert_allclose(whole.evening[:400], short.evening[:400], atol=1e-10)


def test_training_learns_nothing_from_a_pain_that_was_known_only_afterwards(tmp_path):
    # Each day's pain is noise, but the worst of several is higher, which tells day 1 that the attack goes on.
    rng, rows = np.random.default_rng(0), ["person,start,end,pain"]
    for person, attack in enumerate(attack_days(rng, (200, 20)).T):
        for first, stop in np.flatnonzero(np.diff(attack, prepend=0, append=0)).reshape(-1, 2).tolist():
            pain = rng.integers(2, 10, stop - first).max()
            rows.append(f"p{person},{day_date(20_000 + first)},{day_date(19_999 + stop)},{pain}")
    (tmp_path / "attacks.csv").write_text("\n".join(rows))
    diaries = read_diaries(tmp_path / "attacks.csv", Reading(unlogged="clear", remark=lambda _: None))
    assert fit(list(map(Member, diaries))).model.weight("pain_in_attack") == Model().weight("pain_in_attack")
