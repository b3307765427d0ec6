import json
import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from evenhand.data.schema import DatasetInfo
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.checkpoint import open_checkpoint
from evenhand.models.training.initialization import initialize_from_checkpoint
from evenhand.utils.errors import InputError

from helpers import make_toy_vocabulary, write_checkpoint, write_roberta


def build_classifier(directory):
    dataset_info = DatasetInfo("task", ("a", "b", "c"), "a", "", sample=False)
    return initialize_from_checkpoint(MODELS["bert"].architecture, dataset_info, directory)


def write_vocabulary(directory, tokens):
    (directory / "vocab.txt").write_text("\n".join(tokens) + "\n")


def test_model_config_records_family_and_tokenizer_kind(tmp_path):
    expected = {
        write_checkpoint(tmp_path / "bert"): ("bert", "WordPiece"),
        write_checkpoint(tmp_path / "distilbert", "distilbert"): ("distilbert", "WordPiece"),
        write_roberta(tmp_path / "roberta"): ("roberta", "BPE"),
    }
    for directory, kinds in expected.items():
        config = build_classifier(directory).model_config
        assert (config.encoder_family, config.tokenizer_kind) == kinds
        assert config.transformer_config.max_positions == 256


def test_bert_and_distilbert_weight_names_map_to_the_same_variables(tmp_path):
    bert, distilbert = (
        build_classifier(write_checkpoint(tmp_path / family, family, layers=2)).encoder
        for family in ("bert", "distilbert")
    )
    for expected, actual in zip(bert.get_weights(), distilbert.get_weights(), strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("file_name", ["config.json", "vocab.txt", "model.safetensors"])
def test_damaged_checkpoint_is_rejected(checkpoint, tmp_path, file_name):
    directory = shutil.copytree(checkpoint, tmp_path / "copy")
    (directory / file_name).write_bytes(b"broken")
    with pytest.raises(InputError, match="is damaged"):
        build_classifier(directory)


def test_unigram_tokenizer_is_rejected(tmp_path):
    tokenizer = Tokenizer(Unigram([(token, -1.0) for token in make_toy_vocabulary()], 1))
    tokenizer.save(str(write_checkpoint(tmp_path) / "tokenizer.json"))
    with pytest.raises(InputError, match="a Unigram tokenizer, but a bert model needs WordPiece"):
        open_checkpoint(tmp_path)


def test_cased_vocabulary_without_tokenizer_config_keeps_case(tmp_path):
    assert open_checkpoint(write_checkpoint(tmp_path)).lowercase
    vocabulary = [*make_toy_vocabulary()[:-1], "Garden"]
    write_vocabulary(tmp_path, vocabulary)
    preprocessor = TextPreprocessor(build_classifier(tmp_path).model_config)
    expected = [vocabulary.index("Garden"), vocabulary.index("garden")]
    assert preprocessor.tokenize(np.array([b"Garden garden"], object)).to_list() == [expected]

    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    assert open_checkpoint(tmp_path).lowercase


def test_duplicate_vocabulary_line_does_not_shift_ids(tmp_path):
    vocabulary = make_toy_vocabulary()
    vocabulary[10] = vocabulary[11]
    write_vocabulary(write_checkpoint(tmp_path), vocabulary)
    assert open_checkpoint(tmp_path).vocabulary[11:] == vocabulary[11:]


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    marker_path = write_checkpoint(tmp_path) / "executed"
    (tmp_path / "custom.py").write_text(f"open({str(marker_path)!r}, 'w').close()")
    options = {"auto_map": {"AutoTokenizer": ["custom.Tokenizer", "custom.Tokenizer"]}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(options))
    assert open_checkpoint(tmp_path).vocabulary == make_toy_vocabulary()
    assert not marker_path.exists()
