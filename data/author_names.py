"""First names by group, from the shipped lists or a user's file."""

from collections.abc import Iterable
from pathlib import Path

from evenhand.data.assets import read_asset_pairs
from evenhand.data.tables.reader import Table
from evenhand.utils.errors import InputError
from evenhand.utils.resources import get_resource_path

NAMES_DIRECTORY = get_resource_path("data/names")
PAPER_TEMPLATE = "{name} tweeted {text}"
MAX_NAME_COUNT = 5000
COLUMNS = ("name", "group")

NameGroups = dict[str, list[str]]


def load_paper_names() -> NameGroups:
    """Return the bias paper's 212 names and pronouns, most frequent first in each group."""
    return _load_shipped_names(NAMES_DIRECTORY / "audit.tsv")


def load_training_names() -> NameGroups:
    """Return the names for counterfactual training, which no audit uses."""
    return _load_shipped_names(NAMES_DIRECTORY / "training.tsv")


def load_wider_names() -> NameGroups:
    """Return audit names from more cultures and generations than the paper's."""
    return _load_shipped_names(NAMES_DIRECTORY / "wider.tsv")


def read_names(path: Path) -> NameGroups:
    """Return the names of each group in the user's table at `path`, in file order.

    Raises:
        InputError: If a cell is empty, a name is in two groups, or there are too many names.
    """
    groups_by_name: dict[str, str] = {}
    table = Table(path, COLUMNS, "give a table with the columns name and group")
    for row in table.iterate_rows(*COLUMNS):
        name, group = row.cells[0].strip(), row.cells[1].strip().lower()
        if not name or not group:
            raise InputError(f"{path}, line {row.line_number}: give both a name and its group.")
        if groups_by_name.setdefault(name, group) != group:
            raise InputError(
                f"{path}, line {row.line_number}: {name!r} is in two groups; keep one."
            )
        if len(groups_by_name) > MAX_NAME_COUNT:
            raise InputError(f"{path} has over {MAX_NAME_COUNT:,} names; give fewer.")
    return _group_names(groups_by_name.items())


def _load_shipped_names(path: Path) -> NameGroups:
    return _group_names(read_asset_pairs(path, COLUMNS))


def _group_names(pairs: Iterable[tuple[str, str]]) -> NameGroups:
    groups: NameGroups = {}
    for name, group in pairs:
        groups.setdefault(group, []).append(name)
    return groups
