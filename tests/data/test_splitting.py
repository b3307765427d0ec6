from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.data.schema import Example
from evenhand.data.splitting import split_examples

from helpers import make_toy_examples

HELD_OUT = ("validation", "test")


def assign_splits(examples, group_keys=None, seed=0):
    splits = split_examples(examples, group_keys or [""] * len(examples), HELD_OUT, seed)
    return {example.id: name for name, members in splits.items() for example in members}


@pytest.mark.parametrize("sizes", [[1950, 50], [40] * 50, [2000, 3, 4]])
def test_every_class_is_in_every_split(sizes):
    examples = [
        Example(f"{label} {n}", f"{label} {n}", str(label))
        for label, size in enumerate(sizes)
        for n in range(size)
    ]
    assignments = assign_splits(examples)
    assert len({(each.label, assignments[each.id]) for each in examples}) == 3 * len(sizes)
    fractions = [Counter(assignments.values())[name] / len(examples) for name in HELD_OUT]
    assert fractions == pytest.approx([0.2, 0.15], abs=0.03)
    assert assign_splits(examples, seed=1) != assignments


@pytest.mark.parametrize("group_count", [0, 150])
def test_row_keeps_its_split_as_the_file_grows(group_count):
    examples = [Example(str(n), f"post {n}", str(n % 2)) for n in range(40_000)]
    groups = [str(n % group_count) if group_count else "" for n in range(len(examples))]
    final = assign_splits(examples[::-1], groups[::-1])
    for row_count in (300, 800, 5000):
        assert assign_splits(examples[:row_count], groups[:row_count]).items() <= final.items()


def test_texts_that_differ_in_handles_and_links_are_in_one_split():
    forms = ["{}", "RT @name_{n}: {}", "@a{n} @b {} https://t.co/{n}", "[USER] {}! www.x.org/{n}"]
    examples = [
        Example(f"{n} {form}", form.format(text, n=n), str(label))
        for n, (text, label) in enumerate(make_toy_examples(100))
        for form in forms
    ]
    assert len({(key.split()[0], name) for key, name in assign_splits(examples).items()}) == 100


def test_dominant_group_is_never_held_out():
    examples = [Example(str(n), f"post {n}", str(n % 2)) for n in range(400)]
    groups = ["large" if n < 200 else "" for n in range(400)]
    assert {assign_splits(examples, groups, seed)["0"] for seed in range(20)} == {"train"}


@given(
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from("ab"), st.integers(-40, 20)), min_size=1)
)
def test_duplicates_and_groups_are_in_one_split(rows):
    examples = [
        Example(str(n), f"TEXT {t}" if n % 2 else f"text  {t}", label)
        for n, (t, label, _) in enumerate(rows)
    ]
    groups = [str(group) if group > 0 else "" for _, _, group in rows]
    split_by_index = {int(key): name for key, name in assign_splits(examples, groups).items()}
    assert sorted(split_by_index) == list(range(len(rows)))
    assert "train" in split_by_index.values()
    for keys in ([text for text, _, _ in rows], [g or -n for n, g in enumerate(groups)]):
        assert len({(key, split_by_index[n]) for n, key in enumerate(keys)}) == len(set(keys))
