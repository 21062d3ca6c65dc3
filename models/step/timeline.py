"""How the step's last axis relates to the state: all that it knows of the passing of days."""

from .arrays import Array, namespace, sum_before

# `discounted` scales by growth ** days, which must stay finite at the fastest growth in use, 3.
MAX_DAYS = 512


def daily_growth(half_life: float) -> float:
    return 2 ** (1 / half_life)


class Consecutive:
    """The last axis holds one person's consecutive days."""

    def count(self, events: Array) -> Array:
        """How many there have been, up to and including each day."""
        return namespace(events).cumulative_sum(events, axis=-1)

    def discounted(self, carry: Array, increments: Array, growth: Array) -> tuple[Array, Array]:
        """Sums that forget, before and after each day's increment. `growth` is `daily_growth` ** `count`."""
        before = self._undiscounted(carry, increments, growth) / growth
        return before, before + increments

    def _undiscounted(self, carry: Array, increments: Array, growth: Array) -> Array:
        return sum_before(increments * growth, carry)

    def delayed(self, last: Array, series: Array) -> Array:
        """Each day's value from the day before; `last` is the one before the first."""
        return namespace(series).concat([last, series[..., :-1]], axis=-1)


class SideBySide(Consecutive):
    """The last axis holds one day each of several people, whose variables are of the same kinds.

    A call costs about the same for one person as for ten, so a busy server steps its pushes together.
    """

    def count(self, events: Array) -> Array:
        return events

    def _undiscounted(self, carry: Array, increments: Array, growth: Array) -> Array:
        return carry

    def delayed(self, last: Array, series: Array) -> Array:
        return last


CONSECUTIVE, SIDE_BY_SIDE = Consecutive(), SideBySide()
