from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from moderation_files import write_moderation_files

from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.moderation.dataset import SOURCES
from evenhand.data.datasets.moderation.merging import merge_sources
from evenhand.data.datasets.moderation.readers import EDOS_TARGETS
from evenhand.data.datasets.moderation.source import SourceRow
from evenhand.data.datasets.registry import read_dataset
from evenhand.data.schema import SPLIT_NAMES
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_path

HARMLESS = {"offensive": 0, "hateful": 0, "sexist": 0}
HATE = {"offensive": 1, "hateful": 1}


def read_moderation(directory):
    return read_dataset("moderation", find_dataset_files("moderation", directory))


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    return write_moderation_files(tmp_path_factory.mktemp("moderation"))


@pytest.fixture(scope="module")
def examples(data_directory):
    splits = read_moderation(data_directory)[1]
    return {example.id: example for split in splits.values() for example in split}


@pytest.mark.parametrize(
    ("example_id", "label", "targets"),
    [
        ("dynahate/a1", "offensive|hateful|sexist", HATE | {"sexist": 1}),
        ("dynahate/a2", "offensive|hateful", HATE | {"sexist": 0}),
        ("dynahate/a3", "offensive|hateful", HATE),
        ("dynahate/a4", "none", HARMLESS),
        ("dynahate/a5", "none", {"hateful": 0, "sexist": 0}),
        ("dynahate/a6", "none", {"hateful": 0, "sexist": 0}),
        ("hatemoji/1", "offensive|hateful|sexist", HATE | {"sexist": 1}),
        ("edos/e1", "sexist", dict.fromkeys(EDOS_TARGETS, 0) | {"sexist": 1, EDOS_TARGETS[2]: 1}),
        ("hatexplain/p1", "offensive", {"offensive": 2 / 3, "hateful": 1 / 3, "sexist": 1 / 3}),
        ("convabuse/1", "offensive|sexist", {"offensive": 0.5, "sexist": 0.5}),
        ("convabuse/3", "none", HARMLESS),
        ("civil_comments_spans/0", "offensive", HARMLESS | {"offensive": 1}),
        ("civil_comments_spans/1", "offensive", {"offensive": 1}),
        ("wikipedia_toxicity/w1", "none", HARMLESS),
        ("wikipedia_toxicity/w2", "offensive", {"offensive": 1}),
        ("paradetox/0-toxic", "offensive", {"offensive": 1}),
        ("paradetox/0-neutral1", "none", {"offensive": 0}),
        ("tweeteval_sentiment/0", "none", {}),
    ],
)
def test_annotations_map_to_targets(examples, example_id, label, targets):
    example = examples[example_id]
    assert (example.label, example.targets) == (label, targets)
    assert example.source == example_id.partition("/")[0]


@pytest.mark.parametrize(
    ("example_id", "text"),
    [
        ("edos/e1", "@user a stereotype"),
        ("hatexplain/p1", "@user i'll say it times"),
        ("wikipedia_toxicity/w1", "Keep the article."),
        ("paradetox/0-toxic", "it doesn't work, you fool."),
        ("paradetox/0-neutral1", "it doesn't work."),
        ("tweeteval_sentiment/0", 'Tea & cake, then "Hamlet" \N{GRINNING FACE}'),
    ],
)
def test_source_markup_is_removed(examples, example_id, text):
    assert examples[example_id].text == text


def test_excluded_undecided_and_leaked_rows_are_dropped(examples):
    dropped_ids = {"dynahate/acl509", "edos/e3", "hatexplain/undecided", "tweeteval_sentiment/1"}
    assert not dropped_ids & examples.keys()
    assert "edos/e5" in examples


def test_info_is_multi_label_and_credits_every_source(data_directory):
    info, _ = read_moderation(data_directory)
    assert (info.is_multi_label, info.benign) == (True, "none")
    assert all(source.citation in info.citation for source in SOURCES)
    assert "not people's labels" in info.caveat


@pytest.mark.parametrize("source_name", ["wikipedia_toxicity", "paradetox"])
def test_related_rows_share_a_split_at_any_held_out_fraction(data_directory, source_name):
    source = next(each for each in SOURCES if each.name == source_name)
    files = source.layout.select_files(find_dataset_files("moderation", data_directory).files)
    rows = list(source.read_rows(files))
    for percentage in range(50):
        splits = merge_sources([(replace(source, held_out_fraction=percentage / 100), rows)])
        assert sorted(map(len, splits.values())) == [0, 0, len(rows)]


def test_repeated_texts_merge_into_their_first_source():
    first = [SourceRow("1", "Same text", {"hateful": 1.0}, "train")]
    second = [SourceRow("2", "same text!", {"hateful": 0.0, "sexist": 0.0}, "train")]
    (merged,) = merge_sources([(SOURCES[0], first), (SOURCES[1], second)])["train"]
    assert (merged.id, merged.targets) == ("dynahate/1", {"hateful": 0.5, "sexist": 0.0})


ROW_SPECS = st.lists(st.tuples(st.integers(0, 15), st.sampled_from([*SPLIT_NAMES, None])))


@given(ROW_SPECS, ROW_SPECS)
def test_splits_are_limited_and_no_held_out_text_is_trained_on(limited_specs, whole_specs):
    def build_rows(specs):
        return [SourceRow("", f"text {number}", {}, name) for number, name in specs]

    limited = replace(SOURCES[0], max_rows=dict.fromkeys(SPLIT_NAMES, 2), held_out_fraction=0.2)
    whole = replace(SOURCES[1], max_rows={})
    splits = merge_sources([(limited, build_rows(limited_specs)), (whole, build_rows(whole_specs))])
    published = build_rows(limited_specs + whole_specs)
    held_out = [row for row in published if row.split_name in ("validation", "test")]
    held_out_texts = {each.text for each in held_out + splits["validation"] + splits["test"]}
    train_texts = [example.text for example in splits["train"]]
    assert len(set(train_texts) - held_out_texts) == len(train_texts)
    for split in splits.values():
        assert sum(example.source == limited.name for example in split) <= 2
    for name in ("validation", "test"):
        texts = [example.text for example in splits[name] if example.source == whole.name]
        assert texts == [row.text for row in build_rows(whole_specs) if row.split_name == name]


def test_sources_are_found_under_the_environment_variable(data_directory, monkeypatch):
    monkeypatch.setenv("EVENHAND_DATA", str(data_directory))
    assert read_moderation(None) == read_moderation(data_directory)


def test_missing_or_malformed_source_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"lacks dynahate/, hatemoji/.*leave out --data"):
        read_moderation(tmp_path)
    write_moderation_files(tmp_path)
    (tmp_path / "hatexplain/dataset.json").write_text('{"p1": {}}')
    with pytest.raises(InputError, match=r"dataset\.json is malformed"):
        read_moderation(tmp_path)
    (tmp_path / "hatemoji/test.csv").write_text("entry_id,text,target,label_gold\n1,a,b,7\n")
    with pytest.raises(InputError, match=r"test\.csv, line 2: the label_gold '7'"):
        read_moderation(tmp_path)
    (tmp_path / "hatemoji/test.csv").unlink()
    with pytest.raises(InputError, match=r"hatemoji lacks test\.csv"):
        read_moderation(tmp_path)


def test_pinned_hashes_match_published_files(real_data):
    files = find_dataset_files("moderation", real_data).files
    for source in SOURCES:
        hashes = map(hash_path, source.layout.select_files(files).values())
        assert list(hashes) == list(source.layout.remote.sha256.values())
