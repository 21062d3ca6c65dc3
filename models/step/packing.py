"""The state as one vector, which is how it is stored and sent to phones."""

import math
from itertools import pairwise

import numpy as np

from .arrays import Array, namespace
from .risk import DERIVED, State, empty_state

# First the parts of fixed size, then a block with a column for each variable.
_EMPTY = empty_state(0)
_FIXED = [part.size for part in _EMPTY[:5]]
_EDGES = [0, *np.cumsum(_FIXED).tolist()]
_PER_VARIABLE = [len(part) for part in _EMPTY[4:]]


def state_size(variables: int) -> int:
    return _EDGES[-1] + sum(_PER_VARIABLE) * variables


def pack(state: State) -> Array:
    """[state_size, day]."""
    xp = namespace(state.sums)
    derived, own = state.exposures[:, : len(DERIVED), :], state.exposures[:, len(DERIVED) :, :]
    block = xp.concat([own, state.sums, state.usual_bits])
    # Flattening the first two axes is one reshape only if one of the sizes is given.
    derived = xp.reshape(derived, (math.prod(_EMPTY.exposures.shape), -1))
    days = derived.shape[1] if xp is np else derived.dynamic_shape[1:]
    shape = (-1, days) if xp is np else xp.concat([xp.asarray(np.array([-1])), days])
    return xp.concat([*state[:4], derived, xp.reshape(block, shape)])


def unpack(vector: Array) -> State:
    """The inverse of `pack` for one day: `vector` is [state_size, 1]."""
    xp = namespace(vector)
    hazard_sums, last_days, cycles, forecast, derived = (vector[a:b, :] for a, b in pairwise(_EDGES))
    block = xp.reshape(vector[_EDGES[-1] :, :], (sum(_PER_VARIABLE), -1, 1))
    own, sums = _PER_VARIABLE[0], sum(_PER_VARIABLE[:2])
    exposures = xp.concat([xp.reshape(derived, _EMPTY.exposures.shape), block[:own, ...]], axis=1)
    return State(hazard_sums, last_days, cycles, forecast, exposures, block[own:sums, ...], block[sums:, ...])


def to_halves(state: Array, axis: int) -> Array:
    """Float64 as high and low float32 halves along a new axis. Plain float32 sums would cancel."""
    xp = namespace(state)
    high = xp.astype(state, xp.float32)
    low = xp.astype(state - xp.astype(high, xp.float64), xp.float32)
    return xp.stack([high, low], axis=axis)


def from_halves(halves: Array) -> State:
    """The state in `halves` [2, state_size]."""
    xp = namespace(halves)
    return unpack(xp.reshape(xp.sum(xp.astype(halves, xp.float64), axis=0), (-1, 1)))
