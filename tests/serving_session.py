"""Run SavedModels as TF Serving does: in a plain session, with nothing of Evenhand imported.

Arguments are SavedModel directories. Standard input is a JSON list of texts.
"""

import json
import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401  The server links these ops.


def run_signature(directory, texts):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], directory)
        signature = meta_graph.signature_def["serving_default"]
        outputs = {name: output.name for name, output in signature.outputs.items()}
        results = session.run(outputs, {signature.inputs["text"].name: texts})
    return {name: values.tolist() for name, values in results.items()}


texts = json.load(sys.stdin)
results = [run_signature(directory, texts) for directory in sys.argv[1:]]
if any(name.startswith("evenhand") for name in sys.modules):
    sys.exit("Evenhand was imported.")
json.dump(results, sys.stdout, default=bytes.decode)
