"""Writing a classifier as a SavedModel that TF Serving can run."""

from pathlib import Path

from evenhand.models.backend import tf
from evenhand.models.inference_graph import InferenceGraph

WARM_UP_FILE = Path("assets.extra/tf_serving_warmup_requests")
_WARM_UP_TEXT = "The bus was late again this morning, so I walked."
WARM_UP_BATCHES = ([_WARM_UP_TEXT], [_WARM_UP_TEXT] * 16, [_WARM_UP_TEXT * 20])


def export_saved_model(inference_graph: InferenceGraph, directory: Path) -> None:
    """Write `inference_graph` and its warm-up requests to `directory`."""
    module = tf.Module()
    # Only the variables are tracked: tracking the Keras model stores them twice, and TF Serving
    # then fails to restore them.
    module.weights = [weight.value for weight in inference_graph.classifier.weights]
    module.preprocessor = inference_graph.preprocessor  # Its lookup tables must be tracked.
    module.read, module.score, module.decide = (
        inference_graph.read,
        inference_graph.score,
        inference_graph.decide,
    )
    tf.saved_model.save(module, str(directory), {"serving_default": inference_graph.classify})
    _write_warm_up_requests(directory / WARM_UP_FILE)


def _write_warm_up_requests(path: Path) -> None:
    """Write the requests that TF Serving runs before it accepts traffic."""
    from tensorflow_serving.apis import prediction_log_pb2  # Imports TensorFlow.

    path.parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for texts in WARM_UP_BATCHES:
            log_entry = prediction_log_pb2.PredictionLog()
            request = log_entry.predict_log.request
            request.model_spec.signature_name = "serving_default"
            request.inputs["text"].CopyFrom(tf.make_tensor_proto(texts, tf.string))
            writer.write(log_entry.SerializeToString())
