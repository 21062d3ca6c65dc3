"""Letting threads that wait for the same thing share one go at it."""

import threading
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
    """One thread at a time does `work` for all who are waiting. Nobody waits for a batch to fill.

    `work` returns a result or an exception for each item.
    """

    def __init__(self, work: Callable[[list[Item]], Sequence[Result | Exception]]) -> None:
        self._work, self._guard = work, threading.Lock()
        self._waiting: list[_Waiter] = []
        self._busy = False

    def submit(self, item: Item) -> Result:
        waiter = _Waiter(item)
        with self._guard:
            self._waiting.append(waiter)
            follows, self._busy = self._busy, True
        if follows:
            waiter.wake.acquire()
        if not waiter.done:
            self._lead()
        if isinstance(waiter.outcome, BaseException):
            raise waiter.outcome
        return cast(Result, waiter.outcome)

    def _lead(self) -> None:
        with self._guard:
            batch, self._waiting = self._waiting, []
        try:
            outcomes: Sequence[object] = self._work([cast(Item, waiter.item) for waiter in batch])
        except BaseException as error:
            outcomes = [error] * len(batch)
        for waiter, outcome in zip(batch, outcomes, strict=True):
            waiter.outcome, waiter.done = outcome, True
            waiter.wake.release()
        with self._guard:
            self._busy = bool(self._waiting)
            if self._busy:
                self._waiting[0].wake.release()
