"""What entries mean as days."""

import numpy as np
import pytest

from interictal.models.diary import SLOTS, SYMPTOMS, merge

COLUMNS = (*SYMPTOMS, "stress", "sleep", "exercise")


def one_day(entries, **more):
    answers = np.array([[entry.get(name) for name in COLUMNS] for entry in entries.values()], float).reshape(
        -1, 7
    )
    slots = np.array([SLOTS.index(slot) for slot in entries], int)
    return merge(np.zeros(len(entries), int), slots, answers, **more)


@pytest.mark.parametrize(
    ("entries", "attack", "scored"),
    [
        ({"pm": {"migraine": 1}}, 1, True),
        ({"day": {"headache": 1}}, 1, True),
        ({"pm": {"headache": 1, "migraine": 0}}, 0, True),
        ({"pm": {"headache": 0}}, 0, True),
        ({"pm": {"stress": 3}}, np.nan, False),
        ({"am": {"headache": 0}}, np.nan, False),
        ({"am": {"headache": 1}}, 1, False),
        ({"am": {"headache": 1}, "pm": {"headache": 0}}, 1, True),
    ],
)
def test_attack_clear_or_unknown(entries, attack, scored):
    diary = one_day(entries)
    np.testing.assert_equal((diary.attack[0], diary.scored[0]), (attack, scored))


def test_episodes_set_the_state_and_clear_ranges_make_days_count():
    diary = one_day({}, episodes=[(1, 2), (6, 6)], clear=[(0, 3)])
    np.testing.assert_equal(diary.attack, [0, 1, 1, 0, np.nan, np.nan, 1])
    assert diary.scored.tolist() == [True] * 4 + [False] * 3


def test_sleep_is_the_mornings_stress_the_evenings_and_any_yes_counts():
    diary = one_day(
        {"am": {"sleep": 6, "stress": 9, "exercise": 1}, "pm": {"sleep": 8, "stress": 0, "exercise": 0}}
    )
    assert diary.values.tolist() == [[0, 6, 1]]
