"""Stored results and studies keep their identifiers. The expected values are from release 0.4.1."""

from dataclasses import fields, replace

import pytest

from evenhand.config.options import RunOptions
from evenhand.evaluation.paper_results import PAPER_TABLES
from evenhand.experiments.config_hashes import STORED_KEYS, compute_result_hash, compute_study_name
from evenhand.experiments.table_specs import TABLE_SPECS
from evenhand.models.presets import MODELS


@pytest.mark.parametrize(
    ("model", "protocol", "expected"),
    [
        ("svm", "short", "337d292e8e98"),
        ("glove", "short", "dcb42cbea30c"),
        ("cbow", "paper", "77ced3f6c09f"),
        ("bert", "paper", "d216be091c81"),
        ("bert-multicnn-eda-weighted", "short", "7cdc244625c8"),
        ("bert-cnn", "paper", "38a21a0f145a"),
    ],
)
def test_result_hash_is_stable(model, protocol, expected):
    options = RunOptions("exist2", model=model, protocol=protocol)
    assert compute_result_hash(options, ["data"]) == expected
    assert compute_result_hash(options, ["other data"]) != expected


def test_study_name_is_stable():
    options, spec = RunOptions("olid", model="bert"), MODELS["bert"]
    expected = "12ddbbf0c64b05da615deeb697bbe7be35affff79a80a35a7f43733518da51aa"
    assert compute_study_name(options, "none", [spec.training, spec.architecture], []) == expected
    changed = replace(spec.training, epochs=7)
    assert compute_study_name(options, "none", [changed, spec.architecture], []) != expected


@pytest.mark.parametrize("config_type", STORED_KEYS)
def test_stored_keys_name_existing_fields(config_type):
    assert STORED_KEYS[config_type].keys() <= {field.name for field in fields(config_type)}


def test_every_paper_table_has_a_spec():
    assert TABLE_SPECS.keys() == PAPER_TABLES.keys()
