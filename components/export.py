"""Write the SavedModel, and check that OpenVINO agrees with it. TFX: InfraValidator."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace

from evenhand.components.artifacts import Dataset, ExportedModel, FittedCalibration, TrainedModel
from evenhand.components.base import component
from evenhand.evaluation.schema import RuntimeAgreement
from evenhand.serving.metadata import ModelMetadata

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExportConfig:
    """The name that is stored in the model's metadata."""

    model_name: str


@component(workload="scoring")
def export_model(
    config: ExportConfig,
    dataset: Dataset,
    trained: TrainedModel,
    calibration: FittedCalibration,
    output: ExportedModel,
) -> None:
    """Export in float32, and enable the fast runtime if it agrees on the validation split."""
    from evenhand.evaluation.runtime_agreement import compare_runtimes
    from evenhand.models.classifier import TextClassifier
    from evenhand.models.inference_graph import InferenceGraph
    from evenhand.serving.export import export_saved_model
    from evenhand.serving.openvino_runtime import UnsupportedModelError
    from evenhand.serving.predictor import Predictor

    info, summary, directory = dataset.info.read(), trained.summary.read(), output.saved_model.path
    classifier = TextClassifier(trained.model_config.read())
    parameters = calibration.parameters.read()
    classifier.load_weights(trained.weights.path)
    export_saved_model(InferenceGraph(classifier, parameters), directory)
    metadata = ModelMetadata(
        name=config.model_name + ("-sample" if info.sample else ""),
        task=info.task,
        model=summary["model"],
        labels=list(info.labels),
        benign=info.benign,
        notice=info.notice,
        fast_runtime=False,
        threshold=parameters.threshold,
        thresholds=parameters.get_label_thresholds(info.labels) if info.is_multi_label else None,
        vocabulary_from_raw_text=summary["vocabulary_from_raw_text"],
    )
    metadata.write(directory)

    predictor, examples = Predictor(directory), dataset.validation.read()
    reference = predictor.predict_reference(example.text for example in examples)
    output.validation_predictions.write(reference)
    agreement: RuntimeAgreement = {"passed": False, "unsupported": True}
    message = "isn't used for this kind of network"
    if classifier.model_config.architecture.encoder == "transformer":  # Word models gain nothing.
        with suppress(UnsupportedModelError):
            fast = predictor.predict_fast(example.text for example in examples)
            agreement = compare_runtimes(reference, fast, examples, info)
            message = f"gives the SavedModel's label for {agreement['same_label']:.1%} of the texts"
    output.runtime_agreement.write(agreement)
    replace(metadata, fast_runtime=agreement["passed"]).write(directory)
    log.info(
        f"  OpenVINO {message}{'' if agreement['passed'] else '; predict will use TensorFlow'}"
    )
