"""A model's `step.onnx` in ONNX Runtime: the server runs the very file that phones download."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from ..models.diary import Floats
from ..models.model import Model
from ..models.runtime import session
from .store import models
from .store.database import Connection

_OUTPUTS = ["next_state", "evening", "morning", "evening_reasons", "morning_reasons"]
# Days times variables in one call. The runtime keeps the memory of its largest.
_BLOCK_CELLS = 400


class Day(NamedTuple):
    """The graph's outputs for one day."""

    state: np.ndarray
    evening: np.ndarray
    morning: np.ndarray
    evening_reasons: np.ndarray
    morning_reasons: np.ndarray


class Engine:
    def __init__(self, version: str, model: Model, graph: bytes) -> None:
        self.version, self.model = version, model
        self._session = session(graph)

    @classmethod
    def load(cls, connection: Connection, version: str) -> "Engine":
        stored, graph = models.get(connection, version), models.file(connection, version, "step.onnx")
        assert stored is not None and graph is not None
        return cls(version, msgspec.json.decode(stored.parameters, type=Model), graph)

    def run(
        self, state: bytes, priors: bytes, days: Floats, values: Floats, wanted: Iterable[int]
    ) -> dict[int, Day]:
        """Step through the rows of `days` and `values`, and return the results of the `wanted` rows."""
        count, variables = values.shape
        inputs = {
            "state": np.frombuffer(state, "<f4").reshape(2, -1),
            "priors": np.frombuffer(priors, "<f4").reshape(-1, variables),
        }
        size = max(_BLOCK_CELLS // variables, 8)
        results = {}
        for start in range(0, count, size):
            inputs["days"] = days[start : start + size].astype(np.float32)
            inputs["values"] = values[start : start + size].astype(np.float32)
            outputs = [np.asarray(output) for output in self._session.run(_OUTPUTS, inputs)]
            inputs["state"] = outputs[0][-1]
            for row in wanted:
                if start <= row < start + size:
                    results[row] = Day(*[output[row - start] for output in outputs])
        return results
