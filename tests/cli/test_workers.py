import os
import time
from functools import partial
from operator import mul

import pytest

from interictal.cli.workers import task_map

CALLS = []
STOP_AT = []


def square(number):
    if number in STOP_AT:
        raise KeyboardInterrupt
    CALLS.append(number)
    return number**2


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    CALLS.clear()
    return tmp_path / "interictal" / "tasks"


def interrupt(at, items):
    STOP_AT.append(at)
    with pytest.raises(KeyboardInterrupt), task_map("Squaring", jobs=1) as spread:
        spread(square, items)
    STOP_AT.clear()
    CALLS.clear()


def test_processes_give_results_in_order():
    with task_map("Tripling", jobs=2) as spread:
        assert spread(partial(mul, 3), range(40)) == list(range(0, 120, 3))
        assert spread(partial(mul, 3), []) == []


def test_an_interrupted_run_computes_only_the_rest_and_leaves_nothing(saved, capsys):
    interrupt(4, range(7))
    assert saved.stat().st_mode & 0o077 == 0
    with task_map("Squaring", jobs=1) as spread:
        assert spread(square, range(7)) == [0, 1, 4, 9, 16, 25, 36]
    assert CALLS == [4, 5, 6]
    assert "4 of 7" in capsys.readouterr().err
    assert not list(saved.iterdir())


def test_other_work_never_gets_saved_results():
    interrupt(4, range(7))
    with task_map("Squaring", jobs=1) as spread:
        assert spread(square, range(1, 8)) == [1, 4, 9, 16, 25, 36, 49]
        assert spread(partial(mul, 2), range(7)) == [0, 2, 4, 6, 8, 10, 12]


def test_abandoned_results_expire(saved):
    interrupt(4, range(7))
    (abandoned,) = saved.iterdir()
    os.utime(abandoned, (0, time.time() - 31 * 86400))
    with task_map("Squaring", jobs=1) as spread:
        spread(square, [1])
    assert not abandoned.exists()


def test_work_goes_on_where_nothing_can_be_saved(tmp_path, capsys):
    (tmp_path / "interictal").write_text("a file in the way")
    with task_map("Squaring", jobs=1) as spread:
        assert spread(square, [2, 3]) == [4, 9]
    assert "cannot be resumed" in capsys.readouterr().err
