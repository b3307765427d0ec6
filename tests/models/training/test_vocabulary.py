from evenhand.data.schema import DatasetInfo
from evenhand.models.presets import MODELS
from evenhand.models.tokenizers.word import UNKNOWN_TOKEN
from evenhand.models.training.initialization import initialize_word_model
from evenhand.models.training.vocabulary import compute_coverage, count_words

TEXTS = ["river River stone", "garden river"]


def test_word_ids_are_alphabetical_after_the_unknown_token():
    dataset_info = DatasetInfo("task", ("a", "b"), "a", "", sample=False)
    classifier, _ = initialize_word_model(MODELS["bow"].architecture, dataset_info, TEXTS, None)
    assert classifier.model_config.vocabulary == [UNKNOWN_TOKEN, "garden", "river", "stone"]


def test_coverage_counts_distinct_words_and_tokens():
    assert compute_coverage(count_words(TEXTS, "none"), ["river", "cloud"]) == (1 / 3, 3 / 5)
