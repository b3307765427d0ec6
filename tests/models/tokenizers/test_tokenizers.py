import pytest
from nltk import TweetTokenizer
from transformers import AutoTokenizer, BertTokenizer

from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import TASKS, read_dataset
from evenhand.models.backend import tf
from evenhand.models.preprocessing.cleaning import TextCleaner
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.checkpoint import open_checkpoint
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.models.tokenizers.byte_pair import BytePairTokenizer
from evenhand.models.tokenizers.word import split_words
from evenhand.models.tokenizers.wordpiece import WordPieceTokenizer

from helpers import make_toy_vocabulary, write_checkpoint

EDGE_CASE_TEXTS = [
    *("", " ", "a", "\U0001f600", "x" * 101, "Caf\u00e9 NA\u00cfVE e\u0301", "\u4e2d\u4e2dab"),
    *("a\u00a0b\u2028c\td", "ze\u200bro \x00nul \ufffd \ue000", "don't...stop?!", "\u0130stanbul"),
]
TWEETS = [
    *("", "a", "\U0001f44d\U0001f3fd\U0001f600", "@user it's well-known :-) <3 #Go_on"),
    *("tea &amp; cake!!!!!! 3.5 or 1/2", "see https://example.com/a?b=1, example.org -> so . . ."),
]


def read_real_texts(real_data, task):
    task_files = find_dataset_files(task, real_data / TASKS[task].dataset_name)
    _, splits = read_dataset(task, task_files)
    return [example.text for examples in splits.values() for example in examples]


def compute_agreement(first, second):
    return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)


def split_with_graph(texts):
    words = split_words(TextCleaner("none")(tf.constant(texts))).to_list()
    return [[word.decode() for word in row] for row in words]


def split_with_nltk(texts):
    return [[word.lower() for word in TweetTokenizer().tokenize(text)] for text in texts]


@pytest.mark.parametrize("lowercase", [True, False])
def test_wordpiece_matches_transformers_on_edge_cases(lowercase):
    vocabulary = make_toy_vocabulary()
    reference = BertTokenizer({w: i for i, w in enumerate(vocabulary)}, do_lower_case=lowercase)
    tokenizer = WordPieceTokenizer(vocabulary, lowercase)
    assert (
        tokenizer.add_special_tokens(tokenizer(tf.constant(EDGE_CASE_TEXTS))).to_list()
        == reference(EDGE_CASE_TEXTS).input_ids
    )


def test_saved_tokenizer_provides_vocabulary_and_casing(tmp_path):
    directory = write_checkpoint(tmp_path)
    (directory / "vocab.txt").unlink()
    ids = {word: index for index, word in enumerate(make_toy_vocabulary())}
    BertTokenizer(ids, do_lower_case=False).save_pretrained(directory)
    assert not (directory / "vocab.txt").exists()
    checkpoint = open_checkpoint(resolve_checkpoint(str(directory)))
    assert (checkpoint.vocabulary, checkpoint.lowercase) == (make_toy_vocabulary(), False)


def test_special_token_in_input_is_tokenized_as_text():
    tokenizer = WordPieceTokenizer(make_toy_vocabulary(), lowercase=True)
    assert tokenizer.end_id not in tokenizer(tf.constant(["[SEP]"])).to_list()[0]


@pytest.mark.slow
@pytest.mark.parametrize("task", ["exist2", "olid"])
@pytest.mark.parametrize("cleaning", ["none", "exist-paper", "social"])
def test_wordpiece_matches_transformers_on_real_texts(real_data, task, cleaning):
    directory = resolve_checkpoint(MODELS["small"].checkpoint)
    texts = tf.constant(read_real_texts(real_data, task))
    texts = texts if cleaning == "none" else TextCleaner(cleaning)(texts)
    tokenizer = WordPieceTokenizer(open_checkpoint(directory).vocabulary, lowercase=True)
    reference = AutoTokenizer.from_pretrained(directory)([text.decode() for text in texts.numpy()])
    agreement = compute_agreement(
        tokenizer.add_special_tokens(tokenizer(texts)).to_list(), reference.input_ids
    )
    print(f"{task}, {cleaning}: {agreement:.3%}")
    assert agreement >= 0.999


@pytest.mark.slow
@pytest.mark.parametrize("task", [None, "exist2", "olid"])
def test_byte_pairs_match_transformers(request, task):
    edge_cases = [*EDGE_CASE_TEXTS[:4], *EDGE_CASE_TEXTS[5:], *TWEETS, "aaaaaaa 1000000 I'll"]
    texts = read_real_texts(request.getfixturevalue("real_data"), task) if task else edge_cases
    texts, directory = (
        TextCleaner("social")(tf.constant(texts)),
        resolve_checkpoint("FacebookAI/roberta-base"),
    )
    checkpoint = open_checkpoint(directory)
    tokenizer = BytePairTokenizer(checkpoint.vocabulary, checkpoint.merges)
    spaced = [f" {text.decode()}".rstrip(" ") for text in texts.numpy()]
    reference = AutoTokenizer.from_pretrained(directory)(spaced).input_ids
    agreement = compute_agreement(
        tokenizer.add_special_tokens(tokenizer(texts)).to_list(), reference
    )
    print(f"byte pairs, {task}: {agreement:.3%}")
    assert agreement >= 0.999


def test_words_match_nltk_on_edge_cases():
    assert split_with_graph(TWEETS) == split_with_nltk(TWEETS)


def test_words_match_nltk_on_real_tweets(real_data):
    texts = read_real_texts(real_data, "olid")
    agreement = compute_agreement(split_with_graph(texts), split_with_nltk(texts))
    print(f"words: {agreement:.3%}")
    assert agreement >= 0.995
