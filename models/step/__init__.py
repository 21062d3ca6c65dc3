"""The step: a person's state and their next days in; the new state, surprisal and risk out.

It is written once, over the array API. NumPy runs it for files and training, and ndonnx traces it into the
graph that the server and the phones run. Time is the last axis of every array. ONNX Runtime spends about as
long on a node as on a hundred numbers, so quantities that take the same operations are stacked.
"""
