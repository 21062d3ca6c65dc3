"""The step, traced into the ONNX graph that the server and the phones run."""

import ndonnx as ndx
import numpy as np

from ..models.model import MORNING_FEATURES, Model
from ..models.runtime import IR_VERSION
from ..models.step.arrays import Array, namespace
from ..models.step.expectations import PRIOR_ROWS
from ..models.step.packing import from_halves, pack, to_halves
from ..models.step.risk import DAY_ROWS, step


def boundary(model: Model, state: Array, priors: Array, days: Array, values: Array) -> dict[str, Array]:
    """The step with the graph's inputs and outputs: float32, and a row for each day."""
    xp = namespace(values)
    priors, days, values = (xp.astype(array, xp.float64) for array in (priors, days, values))
    result = step(model, from_halves(state), priors[..., None], days.T, values.T)
    # In the evening the classifier's morning inputs are zero.
    unused = xp.asarray(np.zeros((len(MORNING_FEATURES), 1))) * result.cohort_log_odds
    by_day = {
        "surprisal": result.surprisal.bits[0, ...],
        "evening": result.evening,
        "morning": result.morning,
        "evening_reasons": result.evening_reasons,
        "morning_reasons": result.morning_reasons,
        "features": xp.concat([result.evening_features, unused]),
    }
    return {
        "next_state": to_halves(pack(result.state).T, axis=1),
        **{name: xp.astype(array.T, xp.float32) for name, array in by_day.items()},
    }


def trace(model: Model) -> bytes:
    shapes = {
        "state": (2, "state_size"),
        "priors": (len(PRIOR_ROWS), "variables"),
        "days": ("days", len(DAY_ROWS)),
        "values": ("days", "variables"),
    }
    inputs = {name: ndx.argument(shape=shape, dtype=ndx.float32) for name, shape in shapes.items()}
    graph = ndx.build(inputs, boundary(model, **inputs))
    graph.ir_version = IR_VERSION
    graph.producer_name, graph.doc_string = "interictal", f"Interictal's step, model {model.version}"
    return graph.SerializeToString()
