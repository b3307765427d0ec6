from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.components.artifacts import TrainedModel
from evenhand.models.backend import tf
from evenhand.models.calibration import Calibration
from evenhand.models.classifier import TextClassifier
from evenhand.models.inference_graph import InferenceGraph
from evenhand.serving.export import WARM_UP_FILE, export_saved_model
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.openvino_runtime import OpenVinoScorer
from evenhand.serving.predictor import Predictor

from helpers import CLASS_KEYWORDS, FILLER_WORDS
from serving_checks import assert_servable


def test_export_runs_in_plain_session(toy_run):
    assert_servable(toy_run.folder / "saved_model")


def test_weights_are_stored_once_in_float32(toy_run):
    stored = tf.train.load_checkpoint(str(toy_run.folder / "saved_model/variables/variables"))
    shapes, types = stored.get_variable_to_shape_map(), stored.get_variable_to_dtype_map()
    float_count = sum(np.prod(shape) for name, shape in shapes.items() if types[name] == tf.float32)
    trained = TrainedModel(next((toy_run.folder / "steps").glob("train-*")))
    assert float_count == TextClassifier(trained.model_config.read()).count_params()


def test_invalid_utf8_bytes_are_ignored(predictor):
    serve = predictor._graph.signatures["serving_default"]
    harmful = serve(text=tf.constant([b"river \xff\xfe day", b"river day"]))["harmful"].numpy()
    assert harmful[0] == pytest.approx(harmful[1], abs=1e-6)


def test_nul_does_not_truncate_text(predictor, sample_run):
    for model in (predictor, Predictor(sample_run.folder)):
        with_nul, without_nul = model.predict_reference(
            ["a\0 river women", "a river women"]
        ).harmful
        assert with_nul == pytest.approx(without_nul, abs=1e-6)


@given(st.lists(st.text() | st.just("\ud800 stone"), max_size=20))
def test_score_is_independent_of_batch_and_runtime(predictor, texts):
    batched = predictor.predict_reference(texts)
    assert batched.probabilities.shape == (len(texts), 6)
    for row, text in enumerate(texts[:3]):
        single = predictor.predict_reference([text]).probabilities[0]
        np.testing.assert_allclose(batched.probabilities[row], single, atol=1e-5)
    fast = predictor.predict_fast(texts)
    assert fast.labels == batched.labels
    np.testing.assert_allclose(fast.probabilities, batched.probabilities, atol=0.04)


def test_openvino_fuses_every_gelu_and_matches_reference(predictor):
    score = predictor._graph.score.concrete_functions[0]
    scorer = OpenVinoScorer(score)
    op_types = {node.get_type_name() for node in scorer.model.get_ops()}
    assert "Gelu" in op_types
    assert "Erf" not in op_types
    ids = np.random.default_rng(0).integers(0, 20, (8, 12), np.int32)
    ids = ids[[*range(8), 3, 0]]  # A repeated window is scored once.
    np.testing.assert_allclose(scorer(ids, exact=True), score(tf.constant(ids)), atol=1e-5)


@pytest.mark.parametrize("position", [0, 333, 1000])
def test_harmful_passage_is_detected_at_any_position(predictor, position):
    benign_words = ["garden", "day"] * 500
    spliced = [*benign_words[:position], *["river", "day"] * 25, *benign_words[position:]]
    labels = predictor.predict([" ".join(benign_words), " ".join(spliced)]).labels
    assert labels == ["non-sexist", "ideological-inequality"]


@pytest.mark.parametrize("threshold", [0.3, None])
def test_bfloat16_rounding_changes_no_label(toy_run, tmp_path, threshold):
    trained = TrainedModel(next((toy_run.folder / "steps").glob("train-*")))
    classifier = TextClassifier(trained.model_config.read())
    classifier.load_weights(trained.weights.path)
    export_saved_model(InferenceGraph(classifier, Calibration(threshold=threshold)), tmp_path)
    replace(find_saved_model(toy_run.folder)[1], threshold=threshold).write(tmp_path)
    predictor, random = Predictor(tmp_path), np.random.default_rng(0)
    texts = [
        " ".join(random.choice([*CLASS_KEYWORDS, *["garden"] * 3, *FILLER_WORDS], 8))
        for _ in range(2000)
    ]
    exact = predictor.predict_fast(texts)
    scorer = predictor._scorer

    def score_with_noise(ids, exact=False):
        probabilities = scorer(ids, exact=True)
        noise = 1 if exact else random.uniform(0.97, 1.03, probabilities.shape)
        return (probabilities * noise).astype(np.float32)

    predictor._scorer, score_with_noise.uses_bfloat16 = score_with_noise, False
    assert predictor.predict_fast(texts).labels != exact.labels
    score_with_noise.uses_bfloat16 = True
    assert predictor.predict_fast(texts).labels == exact.labels


def test_warm_up_requests_are_valid(predictor):
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    serve = predictor._graph.signatures
    records = list(tf.data.TFRecordDataset(str(predictor.directory / WARM_UP_FILE)))
    assert 0 < len(records) <= 1000
    for record in records:
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        texts = tf.constant(tf.make_ndarray(request.inputs["text"]))
        assert len(serve[request.model_spec.signature_name](text=texts)["label"]) == len(texts)
