"""EDOS as its authors publish it: one file, with a column that names each row's split."""

from collections.abc import Mapping
from pathlib import Path

from evenhand.data.behavioural_cases import BENIGN_CATEGORIES, HARMFUL_CATEGORIES
from evenhand.data.datasets.spec import DatasetSpec, FileLayout, Task
from evenhand.data.downloads import GITHUB_RAW_URL, Remote
from evenhand.data.labels import match_label
from evenhand.data.schema import Example, Splits
from evenhand.data.tables.reader import Table

NAME = "edos"
FILE_NAME = "edos_labelled_aggregated.csv"
REMOTE = Remote(
    NAME,
    f"{GITHUB_RAW_URL}/rewire-online/edos/b1f1fbcca9d42de0395432ada8fcfb5c35f68c77/data",
    {FILE_NAME: "607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b"},
)
LAYOUTS = (FileLayout(NAME, {"all": (FILE_NAME,)}, REMOTE),)
CATEGORIES = (
    "1. threats, plans to harm and incitement",
    "2. derogation",
    "3. animosity",
    "4. prejudiced discussions",
)
NO_CATEGORY = "none"
SPLIT_ALIASES = {"train": "train", "dev": "validation", "test": "test"}
ERROR_HINT = "use the aggregated file as EDOS's authors publish it"
SYNTHETIC_LABELS = {
    **dict.fromkeys(HARMFUL_CATEGORIES, ("sexist", "2. derogation")),
    **dict.fromkeys(BENIGN_CATEGORIES, ("not sexist", "none")),
}


def _read_splits(task: Task, files: Mapping[str, Path]) -> Splits:
    path = files["all"]
    columns = ("rewire_id", "text", task.label_column, "label_category", "split")
    splits: Splits = {name: [] for name in SPLIT_ALIASES.values()}
    for row in Table(path, list(dict.fromkeys(columns)), ERROR_HINT).iterate_rows(*columns):
        example_id, text, label, category, split_alias = row.cells
        label = match_label(label, (*task.labels, NO_CATEGORY), path, row.line_number)
        split_alias = match_label(split_alias, list(SPLIT_ALIASES), path, row.line_number, "split")
        if label != NO_CATEGORY:
            example = Example(example_id, text, label, category=category.strip().lower())
            splits[SPLIT_ALIASES[split_alias]].append(example)
    return splits


SPEC = DatasetSpec(
    name=NAME,
    title="EDOS",
    citation="EDOS, labelled for Kirk et al. (2023)",
    license="CC0.",
    read_splits=_read_splits,
    tasks={
        "edos-a": Task(
            NAME,
            LAYOUTS,
            "label_sexist",
            ("not sexist", "sexist"),
            benign="not sexist",
            synthetic_labels=SYNTHETIC_LABELS,
        ),
        "edos-b": Task(NAME, LAYOUTS, "label_category", CATEGORIES, benign=None),
    },
)
