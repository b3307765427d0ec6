"""The types that declare a data set: its files, download, reader, citation, licence and tasks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from evenhand.data.behavioural_cases import SyntheticLabels
from evenhand.data.downloads import Remote
from evenhand.data.schema import Splits


@dataclass(frozen=True)
class FileLayout:
    """One distribution of a data set's files.

    Attributes:
        directory_name: The subdirectory of a search directory that holds the files.
        file_names: For each role, the file's possible names in order of preference.
        remote: Where the files can be downloaded, if anywhere.
        is_sample: Whether these are the files of the bundled sample.
    """

    directory_name: str
    file_names: Mapping[str, tuple[str, ...]]
    remote: Remote | None = None
    is_sample: bool = False

    def qualify_role(self, role: str) -> str:
        """Return the key of this layout's `role` among the files of a task with several parts."""
        return f"{self.directory_name}/{role}"

    def select_files(self, files: Mapping[str, Path]) -> dict[str, Path]:
        """Return this layout's files by role, from the `files` of a task with several parts."""
        return {role: files[self.qualify_role(role)] for role in self.file_names}


@dataclass(frozen=True)
class LabelTeacher:
    """A published classifier whose scores become one label's training targets.

    Attributes:
        checkpoint: The hub name or directory of a BERT classifier with sigmoid outputs.
        output_name: The output to use, as the checkpoint's config names it.
        label: The task's label that the output stands for.
        source_names: The sources whose training examples it scores.
    """

    checkpoint: str
    output_name: str
    label: str
    source_names: tuple[str, ...]


@dataclass(frozen=True)
class Task:
    """A classification task on one data set.

    Attributes:
        dataset_name: The `name` of its `DatasetSpec`.
        layouts: The accepted layouts in order of preference. The last is the fallback.
        label_column: The column that holds its labels.
        labels: The class names in the order of the model's outputs.
        benign: The harmless class, or None if every class is harmful.
        synthetic_labels: Its labels for the shipped synthetic examples, if it uses any.
        related_task: The task whose training split serves as related data, if any.
        parts: Instead of `layouts`, the layouts of several data sets that are all required.
        is_multi_label: Whether `labels` are independent, so that a text may have several.
        label_weights: The loss weight of each label whose weight isn't 1.
        max_flag_rates: By label, the largest fraction of the unlabelled validation examples that
            its threshold may flag.
        label_teacher: The model that completes the training targets, if any.
    """

    dataset_name: str
    layouts: tuple[FileLayout, ...]
    label_column: str
    labels: tuple[str, ...]
    benign: str | None
    synthetic_labels: SyntheticLabels = field(default_factory=dict)
    related_task: str | None = None
    parts: tuple[FileLayout, ...] = ()
    is_multi_label: bool = False
    label_weights: Mapping[str, float] = field(default_factory=dict)
    max_flag_rates: Mapping[str, float] = field(default_factory=dict)
    label_teacher: LabelTeacher | None = None


@dataclass(frozen=True)
class DatasetSpec:
    """A published data set.

    Attributes:
        name: Its identifier, which is also its default directory name.
        title: Its name in messages.
        citation: The attribution for reports.
        license: The terms of use.
        read_splits: From a task and its files by role to the examples of each split.
        tasks: Its tasks by the name that `--task` takes.
        caveat: A limitation of its labels, for the model card.
    """

    name: str
    title: str
    citation: str
    license: str
    read_splits: Callable[[Task, Mapping[str, Path]], Splits]
    tasks: Mapping[str, Task]
    caveat: str = ""
