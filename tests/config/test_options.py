"""Flags, TOML keys and Python keywords are validated by the same fields."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest

from evenhand.cli.commands import parse_arguments
from evenhand.cli.parser import OptionsParser
from evenhand.config.fields import Flag
from evenhand.config.options import IF_NEURAL, RunOptions
from evenhand.config.pipeline_config import build_pipeline_config, build_teacher_options
from evenhand.config.toml_file import load_options, write_config
from evenhand.config.value_types import PositiveInteger
from evenhand.utils.errors import InputError

from helpers import ROOT


def parse_options(command_line):
    return parse_arguments(command_line.split())[1]


def test_flags_toml_and_keywords_give_equal_options(tmp_path):
    expected = RunOptions(
        "custom", Path.home() / "a.csv", benign="0", epochs=3, batch_size=8, audit=False
    )
    flags = "--task custom --data ~/a.csv --benign 0 --epochs 3 --batch-size=8 --no-audit"
    assert parse_options(flags) == expected
    keywords = {"task": "custom", "data": "~/a.csv", "benign": 0, "epochs": "3", "seed": None}
    keywords |= {"batch_size": np.int64(8), "audit": False}
    assert load_options(RunOptions, keywords) == expected
    (path := tmp_path / "options.toml").write_text(
        'task = "custom"\ndata = "~/a.csv"\nbenign = 0\nepochs = "3"\nbatch-size = 8\n'
        "no-audit = true"
    )
    assert load_options(RunOptions, {"task": None, "config": path}) == replace(
        expected, config=path
    )
    assert parse_options(f"--config {path} --audit --epochs 4") == replace(
        expected, config=path, audit=True, epochs=4
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"task": None}, "--task is required"),
        ({"epochs": True}, "--epochs: 'True' should be a valid integer"),
        ({"epochs": 1.5}, "--epochs: '1.5' should be a valid integer"),
        ({"epochs": [1]}, "--epochs: it takes one value"),
        ({"dropout": "nan"}, "--dropout: nan isn't at least 0 and under 1"),
        ({"seed": 2**32}, "--seed: 4294967296 isn't at least 0 and under"),
        ({"audit": "no"}, "--audit: 'no' should be a valid boolean"),
        ({"config": ""}, "--config: the path is empty"),
        ({"data": ""}, "--data: the path is empty"),
        ({"data": "s3://bucket/a.csv"}, "is a URL"),
        ({"model": "smal"}, "--model: invalid choice 'smal', maybe you meant 'small'"),
        ({"runner": "kpf"}, r"--runner: invalid choice 'kpf'.*\(choose from local, kfp\)"),
        ({"epoch": 3}, "no option 'epoch'.*maybe you meant 'epochs'"),
    ],
)
def test_invalid_value_is_one_line_naming_the_flag(values, expected):
    with pytest.raises(InputError, match=expected) as raised:
        load_options(RunOptions, {"task": "exist2", **values})
    assert "\n" not in str(raised.value)


def test_abbreviated_flag_is_rejected():
    with pytest.raises(InputError, match="unrecognized arguments: --epoch"):
        parse_options("--task exist2 --epoch 3")


def test_beam_flag_takes_all_remaining_arguments():
    options = parse_options("predict run a.csv --out b.csv --beam --runner=Direct --out x")
    assert (options.out, list(options.beam)) == (Path("b.csv"), ["--runner=Direct", "--out", "x"])
    assert parse_options("predict run a.csv --out b.csv --beam").beam == []
    assert parse_options("predict run a.csv --out b.csv").beam is None


def test_repeated_template_replaces_the_default():
    options = parse_options("audit m:f --data a.csv --out b --template x --template y")
    assert (options.model, options.templates) == ("m:f", ("x", "y"))


def test_new_field_needs_no_other_declaration():
    @dataclass(frozen=True)
    class ExtendedOptions(RunOptions):
        beam_width: Annotated[PositiveInteger, Flag("of the search"), IF_NEURAL] = 2

    parser = OptionsParser(ExtendedOptions, "")
    assert "of the search (default: 2)" in parser.format_help()
    options = load_options(ExtendedOptions, parser.parse_values(["--task=olid", "--beam-width=3"]))
    assert build_pipeline_config(options)["beam_width"] == 3
    with pytest.raises(InputError, match="--beam-width has no effect on the model svm"):
        build_pipeline_config(replace(options, model="svm"))


def test_teacher_inherits_data_options_but_not_training_options():
    student = RunOptions("custom", Path("a.csv"), "fast", seed=3, sheet="s", epochs=9)
    assert build_teacher_options(student) == replace(
        student, model="best", out=Path("runs/custom-fast/teacher"), epochs=None, audit=False
    )


def test_written_config_omits_one_time_overrides(tmp_path):
    options = RunOptions("custom", tmp_path, out=tmp_path, serving_dir=tmp_path, benign="ok")
    path = tmp_path / "options.toml"
    write_config(path, replace(options, overwrite=True, allow_undecided=True, config=tmp_path))
    assert load_options(RunOptions, {"config": path}) == replace(options, config=path)


def test_config_from_release_0_4_1_loads(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", tmp_path)
    options = load_options(RunOptions, {"config": tmp_path / "config.toml"})
    assert (options.task, options.gap_limit, options.mitigate) == ("exist2", 15, False)
    assert not options.allow_undecided
    assert build_pipeline_config(options)["training"].learning_rate == 0.01


@pytest.mark.parametrize(
    ("task", "mitigate", "expected"),
    [
        ("exist2", None, True),
        ("exist2", False, False),
        ("edos-a", False, True),
        ("olid-b", None, False),
    ],
)
def test_hostile_examples_are_added_only_beside_harmless_ones(task, mitigate, expected):
    config = build_pipeline_config(RunOptions(task=task, mitigate=mitigate))
    assert config["use_synthetic_examples"] is expected
