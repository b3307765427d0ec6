"""The graph of components. `python pipeline.py --help` lists the options."""

import sys

from evenhand.components.audit import audit_bias
from evenhand.components.augment import augment_dataset
from evenhand.components.base import Pipeline, PipelineConfig
from evenhand.components.calibrate import calibrate_model
from evenhand.components.evaluate import evaluate_model
from evenhand.components.export import export_model
from evenhand.components.gate import gate_model
from evenhand.components.ingest import ingest_dataset
from evenhand.components.push import push_model
from evenhand.components.report import write_report
from evenhand.components.train import train_classifier
from evenhand.components.validate import validate_dataset


def build_pipeline(config: PipelineConfig) -> Pipeline:
    """Connect the components, in execution order.

    Args:
        config: The settings from which each component takes its own.

    Returns:
        The graph, for any runner.
    """
    pipeline = Pipeline(config)
    add = pipeline.add_step
    dataset = add(ingest_dataset)
    statistics = add(validate_dataset, dataset)
    augmented = add(augment_dataset, dataset, statistics)
    trained = add(train_classifier, dataset, augmented)
    calibration = add(calibrate_model, dataset, trained)
    exported = add(export_model, dataset, trained, calibration)
    evaluation = add(evaluate_model, dataset, trained, exported)
    if config["audit"]:
        audit = add(audit_bias, dataset, exported)
        decision = add(gate_model, dataset, trained, exported, evaluation, audit)
        pushed = add(push_model, dataset, exported, decision)
        add(write_report, dataset, trained, evaluation, audit, pushed)
    return pipeline


if __name__ == "__main__":
    from evenhand.cli.commands import main

    sys.exit(main())
