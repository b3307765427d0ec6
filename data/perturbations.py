"""The audit's perturbation families: the shipped ones, extended by a user's directory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.data.assets import SAMPLE_DIRECTORY, SLOT_PATTERN
from evenhand.data.tables.reader import Table
from evenhand.utils.errors import InputError
from evenhand.utils.resources import get_resource_path

AUDIT_DIRECTORY = get_resource_path("data/audit")
RESERVE_PATH = AUDIT_DIRECTORY / "reserve_templates.tsv"
TABLE_PATTERNS = ("author_cues/*", "harmless_mentions/*", "harmless_templates.*")
MAX_FILE_ROWS = 5000


@dataclass(frozen=True)
class AuthorCueFamily:
    """Pairs of templates that differ only in the author's gender.

    Attributes:
        name: The family's identifier.
        templates: For each pair, the first and the second group's template. Each has `{text}`, and
            `{name}` where a first name of that group goes.
    """

    name: str
    templates: list[tuple[str, str]]


@dataclass(frozen=True)
class MentionFamily:
    """Harmless sentences, each about every group of one kind of identity.

    Attributes:
        name: The family's identifier.
        sentences: For each group and template, that template filled with each of the group's terms.
        reserve_count: How many templates, from the last, are only for an undecided family.
    """

    name: str
    sentences: dict[str, list[list[str]]]
    reserve_count: int


@dataclass(frozen=True)
class Families:
    """Every perturbation family but the paper's."""

    author_cues: list[AuthorCueFamily]
    harmless_mentions: list[MentionFamily]


def load_families(user_directory: Path | None = None) -> Families:
    """Load the shipped families, with a user's rows and families added.

    Args:
        user_directory: A directory with the layout of `data/audit`. A file adds rows to the shipped
            family of the same name, or else is a new family.

    Returns:
        The families, sorted by name.

    Raises:
        InputError: If the directory has no such file, or a file is malformed.
    """
    if user_directory and not any(_list_tables([user_directory], each) for each in TABLE_PATTERNS):
        raise InputError(f"--families {user_directory} has none of {', '.join(TABLE_PATTERNS)}.")
    return read_families([AUDIT_DIRECTORY, *filter(None, [user_directory])], [RESERVE_PATH])


def read_families(directories: list[Path], reserve_paths: Sequence[Path] = ()) -> Families:
    """Read the families in `directories`, merging tables of the same name.

    `reserve_paths` are tables of harmless templates that only an undecided family uses.

    Raises:
        InputError: If a file is malformed.
    """
    cue_files, term_files, template_files = (
        _list_tables(directories, each) for each in TABLE_PATTERNS
    )
    templates = [row[0] for row in _read_rows(template_files["harmless_templates"], "template")]
    for template in templates:
        if len(SLOT_PATTERN.findall(template)) != 1:
            raise InputError(
                f"The harmless template {template!r} must have one slot, as {{people}}."
            )
    reserve = [row[0] for row in _read_rows(reserve_paths, "template")]
    return Families(
        [_read_author_cues(name, paths) for name, paths in cue_files.items()],
        [_read_mentions(name, paths, templates, reserve) for name, paths in term_files.items()],
    )


def load_probe_texts() -> list[str]:
    """Return the model-written posts that supplement a small data set's texts."""
    paths = [AUDIT_DIRECTORY / "probe_texts.tsv", *sorted(SAMPLE_DIRECTORY.glob("*.tsv"))]
    return [row[0] for row in _read_rows(paths, "text")]


def _read_author_cues(name: str, paths: list[Path]) -> AuthorCueFamily:
    templates = [(male, female) for male, female in _read_rows(paths, "male", "female")]
    for pair in templates:
        if not all("{text}" in template for template in pair):
            raise InputError(f"In the family {name}, both templates of {pair} must have {{text}}.")
    return AuthorCueFamily(name, templates)


def _read_mentions(
    name: str, paths: list[Path], templates: list[str], reserve: list[str]
) -> MentionFamily:
    terms: dict[str, dict[str, list[str]]] = {}
    for group, slot, term in _read_rows(paths, "group", "slot", "term"):
        terms.setdefault(group, {}).setdefault(f"{{{slot.lower()}}}", []).append(term)
    # Only a sentence that every group can fill gives a paired comparison.
    shared_slots = set.intersection(*map(set, terms.values()))
    slotted, slotted_reserve = (
        [(each, slot) for each in source for slot in shared_slots if slot in each]
        for source in (templates, reserve)
    )
    if len(terms) < 2 or not slotted:
        raise InputError(
            f"The family {name} needs two groups or more, with a slot that all of them fill and "
            "that a harmless template has, such as people."
        )
    return MentionFamily(
        name,
        {
            group: [
                [_capitalize(template.replace(slot, term)) for term in group_terms[slot]]
                for template, slot in slotted + slotted_reserve
            ]
            for group, group_terms in terms.items()
        },
        len(slotted_reserve),
    )


def _capitalize(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:]


def _list_tables(directories: list[Path], pattern: str) -> dict[str, list[Path]]:
    paths_by_name: dict[str, list[Path]] = {}
    for directory in directories:
        for path in directory.glob(pattern):
            if not path.name.startswith((".", "~$")):  # Metadata, and a spreadsheet's lock file.
                paths_by_name.setdefault(path.stem.lower(), []).append(path)
    return dict(sorted(paths_by_name.items()))


def _read_rows(paths: Sequence[Path], *columns: str) -> Iterator[list[str]]:
    for path in paths:
        table, row_count = Table(path, columns, f"give it the columns {', '.join(columns)}"), 0
        for row_count, row in enumerate(table.iterate_rows(*columns), 1):
            if row_count > MAX_FILE_ROWS:
                raise InputError(f"{path} has over {MAX_FILE_ROWS:,} rows; give fewer.")
            if not all(cell.strip() for cell in row.cells):
                raise InputError(
                    f"{path}, line {row.line_number}: a cell is empty; fill in every column."
                )
            yield [cell.strip() for cell in row.cells]
        if not row_count:
            raise InputError(f"{path} has no rows; add some, or remove the file.")
