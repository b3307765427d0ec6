import pytest

from evenhand.components.artifacts import Dataset, DatasetStatistics
from evenhand.components.base import Pipeline
from evenhand.components.ingest import ingest_dataset
from evenhand.components.validate import validate_dataset
from evenhand.data.schema import DatasetInfo, Example

CONFIG = {"task": "olid", "data": None, "test_data": None, "custom_dataset": None, "seed": 1}


def test_step_takes_its_config_and_input_names_from_the_declaration():
    pipeline = Pipeline(CONFIG)
    dataset = pipeline.add_step(ingest_dataset)
    statistics = pipeline.add_step(validate_dataset, dataset)
    assert (dataset.component.name, dataset.config.task) == ("ingest", "olid")
    assert (statistics.config, statistics.inputs) == (None, {"dataset": dataset})
    assert statistics.component.output_type is DatasetStatistics


def test_input_of_the_wrong_artifact_type_is_rejected():
    pipeline = Pipeline(CONFIG)
    statistics = pipeline.add_step(validate_dataset, pipeline.add_step(ingest_dataset))
    with pytest.raises(TypeError, match="validate step expects"):
        pipeline.add_step(validate_dataset, statistics)


def test_artifact_files_round_trip_and_are_validated(tmp_path):
    dataset, info = Dataset(tmp_path), DatasetInfo("task", ("a", "\u00e9"), "a", "", False)
    examples = [Example("1", "half a surrogate pair: \ud800", "a")]
    dataset.info.write(info)
    dataset.train.write(examples)
    assert (dataset.info.read(), dataset.train.read()) == (info, examples)
    dataset.info.path.write_text('{"task": 1}')
    with pytest.raises(ValueError, match="validation errors for DatasetInfo"):
        dataset.info.read()
