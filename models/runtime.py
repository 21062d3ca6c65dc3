"""ONNX Runtime, with its telemetry off. Everything that runs a graph gets its session here."""

import os

# Official builds report to Microsoft unless this is set before the first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime import InferenceSession, SessionOptions  # pyright: ignore[reportAttributeAccessIssue]

# The newest that ONNX Runtime 1.18 loads.
OPSET = 21
ML_OPSET = 3
IR_VERSION = 10
OLDEST_RUNTIME = "1.18"


def session(graph: bytes) -> InferenceSession:
    options = SessionOptions()
    # Our graphs are small, so a thread pool would cost more than it saves.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return InferenceSession(graph, options, providers=["CPUExecutionProvider"])
