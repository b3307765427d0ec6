"""A SavedModel's network on OpenVINO. It is converted at load time, so no copy is stored."""

import math
import os
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evenhand.models.backend import tf
from evenhand.models.batching import batch_by_length

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # It is read on import.
import openvino as ov
from openvino import opset13, passes

Probabilities = NDArray[np.float32]

# Small enough that a batch's activations stay in the processor's cache.
BATCH_TOKENS = 512
# A server's batches are small and vary in length, so an extra batch is cheaper than more padding.
MAX_PADDING_FRACTION = 0.12


class UnsupportedModelError(Exception):
    """The network has an op that OpenVINO cannot convert, such as Keras's LSTM loop."""


class OpenVinoScorer:
    """Maps windows of token ids, padded on the right with -1, to class probabilities.

    Args:
        score: The SavedModel's `score` function.

    Raises:
        UnsupportedModelError: `score` cannot be converted.
    """

    def __init__(self, score: tf.types.experimental.ConcreteFunction) -> None:
        self.core = ov.Core()
        try:
            self.model = ov.convert_model(score)
        except ov.frontend.OpConversionFailure as error:
            raise UnsupportedModelError from error
        _fuse_gelu(self.model)
        self.class_count = score.structured_outputs.shape[1]
        # The default is bfloat16 only on processors that have it.
        self.uses_bfloat16 = (
            self.core.get_property("CPU", "INFERENCE_PRECISION_HINT") == ov.Type.bf16
        )
        self.queue = self._create_queue(ov.Type.bf16 if self.uses_bfloat16 else ov.Type.f32)

    def __call__(self, ids: NDArray[np.int32], exact: bool = False) -> Probabilities:
        """Return the probabilities of `ids`, computed in float32 if `exact`. Not thread-safe."""
        distinct_ids, rows = np.unique(ids, axis=0, return_inverse=True)
        return self._run_batches(self.exact_queue if exact else self.queue, distinct_ids)[rows]

    @cached_property
    def exact_queue(self) -> ov.AsyncInferQueue:
        return self._create_queue(ov.Type.f32)

    def _create_queue(self, precision: ov.Type) -> ov.AsyncInferQueue:
        settings = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_PRECISION_HINT": precision,
            # It keeps kernels for each batch shape, and would otherwise grow with the input.
            "CPU_RUNTIME_CACHE_CAPACITY": 500,
        }
        return ov.AsyncInferQueue(self.core.compile_model(self.model, "CPU", settings))

    def _run_batches(self, queue: ov.AsyncInferQueue, ids: NDArray[np.int32]) -> Probabilities:
        lengths = (ids >= 0).sum(1)
        probabilities = np.full((len(ids), self.class_count), np.nan, np.float32)

        def store_result(request: ov.InferRequest, rows: NDArray[np.int64]) -> None:
            probabilities[rows] = request.get_output_tensor().data

        queue.set_callback(store_result)
        max_rows = math.ceil(len(ids) / len(queue))  # A few windows still use every stream.
        for rows in batch_by_length(lengths, BATCH_TOKENS, max_rows, MAX_PADDING_FRACTION):
            queue.start_async([ids[rows, : lengths[rows[0]]]], rows)
        queue.wait_all()
        return probabilities


def _fuse_gelu(model: ov.Model) -> None:
    """Replace TensorFlow's GELU subgraph by the op that OpenVINO fuses into the matmul."""

    def match_constant(value: float) -> ov.Node:
        is_equal = passes.Predicate(
            lambda output: bool(np.allclose(output.get_node().get_data(), value))
        )
        return passes.WrapType("opset13.Constant", is_equal)

    x = passes.AnyInput()
    half = passes.WrapType("opset13.Multiply", [match_constant(0.5), x])
    scaled = passes.WrapType("opset13.Multiply", [x, match_constant(-math.sqrt(0.5))])
    erfc = passes.WrapType(
        "opset13.Subtract", [match_constant(1), passes.WrapType("opset13.Erf", [scaled])]
    )
    gelu = passes.Matcher(passes.WrapType("opset13.Multiply", [half, erfc]), "gelu")
    for node in model.get_ordered_ops():
        if gelu.match(node):
            node.output(0).replace(opset13.gelu(gelu.get_pattern_value_map()[x], "erf").output(0))
