"""Letting threads that wait for the same thing share one go at it."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Waiter:
    __slots__ = ("done", "item", "outcome", "wake")

    def __init__(self, item: object) -> None:
        self.item, self.done = item, False
        self.outcome: object = None
        self.wake = threading.Lock()
        self.wake.acquire()


class Batches(Generic[Item, Result]):
    """One thread at a time does `work` for all who are waiting.

    `work` returns a result or an exception for each item. Like PostgreSQL's commit delay, `linger` is how many
    seconds after a batch the next may wait to be as well attended. A lone caller never waits.
    """

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]], linger: float = 0) -> None:
        self._work, self._linger, self._guard = work, linger, threading.Condition(threading.Lock())
        self._expected, self._deadline = 0, 0.0
        self._waiting: list[_Waiter] = []
        self._busy = False

    def submit(self, item: Item) -> Result:
        waiter = _Waiter(item)
        with self._guard:
            self._waiting.append(waiter)
            follows, self._busy = self._busy, True
            if len(self._waiting) == self._expected:
                self._guard.notify()
        if follows:
            waiter.wake.acquire()
        if not waiter.done:
            self._lead()
        if isinstance(waiter.outcome, BaseException):
            raise waiter.outcome
        return cast(Result, waiter.outcome)

    def _lead(self) -> None:
        with self._guard:
            if len(self._waiting) < self._expected and (left := self._deadline - time.monotonic()) > 0:
                self._guard.wait(left)
            batch, self._waiting = self._waiting, []
        try:
            outcomes: Sequence[object] = self._work([cast(Item, waiter.item) for waiter in batch])
        except BaseException as error:
            outcomes = [error] * len(batch)
        with self._guard:
            self._expected, self._deadline = len(batch) + len(self._waiting), time.monotonic() + self._linger
            for waiter, outcome in zip(batch, outcomes, strict=True):
                waiter.outcome, waiter.done = outcome, True
                waiter.wake.release()
            self._busy = bool(self._waiting)
            if self._busy:
                self._waiting[0].wake.release()
