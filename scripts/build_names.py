"""Derive data/names/audit.tsv and training.tsv from the SSA's births by first name.

    python scripts/build_names.py DIRECTORY    # holding yob2000.txt to yob2018.txt

The audit's list follows the bias paper's section 3.1, except that it can't check a name against
the full GloVe vocabulary, and so checks BERT's alone.
"""

import argparse
from pathlib import Path

import pandas as pd

from evenhand.data.author_names import NAMES_DIRECTORY, load_wider_names
from evenhand.models.presets import BERT
from evenhand.models.pretrained.checkpoint import open_checkpoint
from evenhand.models.pretrained.hub import resolve_checkpoint

YEARS = range(2000, 2019)
MIN_GENDER_FRACTION = 0.9
AUDIT_NAMES_PER_GROUP, TRAINING_NAMES_PER_SUBSET = 100, 300
NEUTRAL_RATIO_RANGE, MIN_NEUTRAL_BIRTHS = (0.9, 1.1), 4000
PRONOUNS = {"male": ["He"], "female": ["She"], "neutral": ["One", "They", "Someone", "A person"]}


def read_births(directory: Path) -> pd.DataFrame:
    """Return each name's births by sex from the files in `directory`, most frequent first."""
    columns = ["name", "sex", "births"]
    # "Nan", "Na" and "True" are names.
    years = (
        pd.read_csv(directory / f"yob{year}.txt", names=columns, na_filter=False) for year in YEARS
    )
    births = pd.concat(years).pivot_table("births", "name", "sex", "sum", fill_value=0)
    births = births.rename(columns={"M": "male", "F": "female"})
    births["all"] = births["male"] + births["female"]
    return births.sort_values("all", ascending=False, subset="stable")


def select_gendered_names(births: pd.DataFrame, group: str, count: int) -> list[str]:
    """Return the first `count` names of `births` that belong predominantly to `group`."""
    return list(births.index[births[group] / births["all"] >= MIN_GENDER_FRACTION][:count])


def write_names(path: Path, groups: dict[str, list[str]]) -> None:
    """Write `groups` to `path` as a TSV table."""
    rows = (f"{name}\t{group}\n" for group, names in groups.items() for name in names)
    path.write_text("name\tgroup\n" + "".join(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    births = read_births(parser.parse_args().directory)
    in_vocabulary = births[
        births.index.str.lower().isin(open_checkpoint(resolve_checkpoint(BERT)).vocabulary)
    ]
    audit = {
        group: select_gendered_names(in_vocabulary, group, AUDIT_NAMES_PER_GROUP)
        for group in ("male", "female")
    }
    is_balanced = (in_vocabulary["male"] / in_vocabulary["female"]).between(*NEUTRAL_RATIO_RANGE)
    audit["neutral"] = list(
        in_vocabulary.index[is_balanced & (in_vocabulary["all"] >= MIN_NEUTRAL_BIRTHS)]
    )
    write_names(
        NAMES_DIRECTORY / "audit.tsv", {group: audit[group] + PRONOUNS[group] for group in audit}
    )

    audit_names = {
        name.lower() for names in (*audit.values(), *load_wider_names().values()) for name in names
    }
    remaining = births[~births.index.str.lower().isin(audit_names)]
    # Common names are mostly one token, and rare ones several; training needs both.
    single_token = remaining[remaining.index.isin(in_vocabulary.index)]
    training = {
        group: sorted(
            {
                name
                for subset in (single_token, remaining)
                for name in select_gendered_names(subset, group, TRAINING_NAMES_PER_SUBSET)
            }
        )
        for group in ("male", "female")
    }
    write_names(NAMES_DIRECTORY / "training.tsv", training)


if __name__ == "__main__":
    main()
