import re
from dataclasses import replace

import numpy as np
import pytest

import evenhand as package
from evenhand.components.artifacts import AugmentedData
from evenhand.data.behavioural_cases import (
    HARMFUL_CATEGORIES,
    load_behavioural_cases,
    load_synthetic_examples,
)
from evenhand.data.datasets.registry import TASKS
from evenhand.models.presets import MODELS
from evenhand.models.training.targets import blend_teacher_targets

from helpers import (
    make_toy_examples,
    read_json,
    write_checkpoint,
    write_exist,
    write_roberta,
    write_rows,
)
from serving_checks import assert_servable

CATEGORIES = ["none", "2. derogation", "3. animosity"]


@pytest.mark.slow
def test_fast_distils_best_without_test_set_leakage(tmp_path, monkeypatch):
    exist = write_exist(tmp_path / "exist2021", training=900)
    leaked = (exist / "EXIST2021_test.tsv").read_text().splitlines()[-1].split("\t")[4]
    rows = [
        [number, text, "sexist" if category else "not sexist", CATEGORIES[category], "train"]
        for number, (text, category) in enumerate(
            [*make_toy_examples(300, 3), (f"[USER] {leaked.upper()}!", 1)]
        )
    ]
    (tmp_path / "edos").mkdir()
    header = ["rewire_id", "text", "label_sexist", "label_category", "split"]
    write_rows(tmp_path / "edos/edos_labelled_aggregated.csv", [header, *rows])
    best, roberta = MODELS["best"], str(write_roberta(tmp_path / "roberta"))
    training_config = replace(
        best.training,
        learning_rate=0.01,
        head_learning_rate=0.01,
        freeze_layers=0,
        logit_pairing_weight=0,
    )
    monkeypatch.setitem(MODELS, "best", replace(best, checkpoint=roberta, training=training_config))
    student = {"checkpoint": write_checkpoint(tmp_path / "bert", layers=5), "learning_rate": 0.003}
    options = {
        "data": exist,
        "model": "fast",
        "epochs": 1,
        "audit": False,
        "mitigate": False,
        **student,
    }

    run = package.run("exist1", out=tmp_path / "fast", **options)
    teacher = run.folder / "teacher"
    teacher_output = read_json(teacher / "metrics.json")
    assert (teacher_output["model"], teacher_output["training"]["related_posts"]) == ("best", 300)
    assert min(teacher_output["test"]["macro_f1"], run.metrics["test"]["macro_f1"]) > 0.9
    assert read_json(next(teacher.glob("steps/train-*/model.json")))["output_labels"] == [
        0,
        *[1] * 5,
    ]
    assert (
        read_json(next(run.folder.glob("steps/train-*/model.json")))["transformer_config"][
            "num_layers"
        ]
        == 4
    )
    extra = AugmentedData(next(run.folder.glob("steps/augment-*"))).extra_examples.read()
    assert len(extra) == 720 * 8 + 300
    assert not any("[USER]" in example.text for example in extra)
    assert teacher_output["runtime_agreement"]["passed"]
    assert_servable(teacher / "saved_model")
    with pytest.raises(package.InputError, match="another task, data or split"):
        package.run("exist2", out=tmp_path / "other", teacher=teacher, **options)


def test_only_labelled_examples_are_blended_with_a_label():
    teacher_output = np.full((2, 2), 0.5, np.float32)
    np.testing.assert_allclose(
        blend_teacher_targets(teacher_output, [1]), [[0.35, 0.65], [0.5, 0.5]]
    )


def test_synthetic_examples_have_no_ngram_of_the_behavioural_tests():
    def collect_ngrams(texts):
        rows = (re.findall("[a-z']+", text.lower()) for text in texts)
        return {tuple(row[n : n + 4]) for row in rows for n in range(len(row) - 3)}

    test_cases = load_behavioural_cases("tests")
    synthetic_examples = load_synthetic_examples(TASKS["edos-a"].synthetic_labels)
    assert not collect_ngrams(text for _, text in test_cases) & collect_ngrams(
        example.text for example in synthetic_examples
    )
    assert 0.4 < np.mean([example.label == "sexist" for example in synthetic_examples]) < 0.6
    assert {category for category, _ in test_cases} > set(HARMFUL_CATEGORIES)
