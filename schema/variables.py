"""The exposures whose surprisal is tracked: the paper's three, and a person's custom factors."""

from typing import Literal

from msgspec import Struct

Kind = Literal["binary", "rounded", "hurdle", "ordinal"]

MAX_FACTORS = 200
MAX_ORDINAL = 20
MAX_VALUE = 1_000_000


class Variable(Struct, frozen=True):
    """One exposure and the family of distributions that describes it.

    `binary` is 0 or 1; `ordinal` is a whole number from 0 to `maximum`; `rounded` is any number and `hurdle`
    is zero or positive, both reported in steps of `resolution`.
    """

    name: str
    kind: Kind
    resolution: float = 1.0
    maximum: int = 10

    @property
    def bounds(self) -> tuple[float, float]:
        match self.kind:
            case "binary":
                return 0, 1
            case "ordinal":
                return 0, self.maximum
            case "hurdle":
                return 0, MAX_VALUE
            case "rounded":
                return -MAX_VALUE, MAX_VALUE

    @property
    def unit(self) -> float:
        """The size of one level."""
        return self.resolution if self.kind in ("rounded", "hurdle") else 1.0

    def admits(self, value: float) -> bool:
        low, high = self.bounds
        return low <= value <= high and (self.kind in ("rounded", "hurdle") or value == int(value))


STRESS = Variable("stress", "hurdle")
SLEEP = Variable("sleep", "rounded")
EXERCISE = Variable("exercise", "binary")
BUILT_IN = (STRESS, SLEEP, EXERCISE)
