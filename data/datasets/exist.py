"""EXIST 2021 as its organisers distribute it, and the bundled sample in the same format."""

from collections.abc import Mapping
from pathlib import Path

from evenhand.data.datasets.spec import DatasetSpec, FileLayout, Task
from evenhand.data.labels import match_label
from evenhand.data.schema import Example, Splits
from evenhand.data.tables.reader import Table
from evenhand.utils.errors import InputError

NAME = "exist2021"
LAYOUTS = (
    FileLayout(
        NAME,
        {
            "training": ("EXIST2021_training.tsv",),
            # The second is also the name of the release without labels, so it comes last.
            "test": ("EXIST2021_test_labeled.tsv", "EXIST2021_test.tsv"),
        },
    ),
    FileLayout(
        "sample",
        {"training": ("sample_training.tsv",), "test": ("sample_test.tsv",)},
        is_sample=True,
    ),
)
BENIGN = "non-sexist"
CATEGORIES = (
    "ideological-inequality",
    "misogyny-non-sexual-violence",
    "objectification",
    "sexual-violence",
    "stereotyping-dominance",
)
# Not counter-speech, much of which EXIST labels as sexist.
SYNTHETIC_CATEGORIES = {
    "hostility": "misogyny-non-sexual-violence",
    "negated praise": "misogyny-non-sexual-violence",
    "implied sexism": "stereotyping-dominance",
    "negation": BENIGN,
}
TRAIN_FRACTION = 0.8
ERROR_HINT = "use the labelled files as the EXIST organisers publish them"


def _read_splits(task: Task, files: Mapping[str, Path]) -> Splits:
    """Return the English rows, with Kalra and Zubiaga's unshuffled split of the training file."""
    examples = _read_english_examples(task, files["training"])
    train_count = int(len(examples) * TRAIN_FRACTION)
    return {
        "train": examples[:train_count],
        "validation": examples[train_count:],
        "test": _read_english_examples(task, files["test"]),
    }


def _read_english_examples(task: Task, path: Path) -> list[Example]:
    columns = ("id", "source", "language", "text", task.label_column, "task2")
    examples = []
    for row in Table(path, list(dict.fromkeys(columns)), ERROR_HINT).iterate_rows(*columns):
        example_id, source, language, text, label, category = row.cells
        if match_label(language, ("en", "es"), path, row.line_number, "language") == "en":
            label = match_label(label, task.labels, path, row.line_number)
            examples.append(
                Example(example_id, text, label, source.strip(), category.strip().lower())
            )
    if not examples:
        raise InputError(f"{path} has no English rows; {ERROR_HINT}.")
    return examples


def _build_task(label_column: str, labels: tuple[str, ...]) -> Task:
    synthetic_labels = {
        name: (category if category in labels else "sexist", category)
        for name, category in SYNTHETIC_CATEGORIES.items()
    }
    return Task(NAME, LAYOUTS, label_column, labels, BENIGN, synthetic_labels, "edos-a")


SPEC = DatasetSpec(
    name=NAME,
    title="EXIST 2021",
    citation="EXIST 2021, labelled for Rodríguez-Sánchez et al. (2021)",
    license="Handed out by its organisers on request, with no licence stated.",
    caveat=(
        "EXIST labels reports of sexism as sexist, so this model flags victims\u2019 accounts too."
    ),
    read_splits=_read_splits,
    tasks={
        "exist1": _build_task("task1", (BENIGN, "sexist")),
        "exist2": _build_task("task2", (BENIGN, *CATEGORIES)),
    },
)
