"""Author cues and harmless sentences for training. They share no template with the audit's."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from evenhand.data.assets import SLOT_PATTERN, read_asset_rows
from evenhand.data.author_names import load_training_names
from evenhand.utils.resources import get_resource_path

MITIGATION_DIRECTORY = get_resource_path("data/mitigation")
CUE_FAMILY_WEIGHTS = {"names": 0.34, "self_description": 0.38, "gendered_roles": 0.28}
# Sexism data teaches a model to flag mentions of women most of all, so they are sampled most.
GENDER_PROBABILITY, GROUP_WEIGHTS = 0.55, {"women": 4, "trans people": 2}
AFFIX_PROBABILITY, NO_FULL_STOP_PROBABILITY = 0.15, 0.3


class TemplateSampler:
    """Fills the shipped training templates at random, the same way for the same `seed`."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._names = load_training_names()
        self.cue_templates = _group_rows(_read_rows(MITIGATION_DIRECTORY / "author_templates.tsv"))
        self.cue_terms = _group_rows(_read_rows(MITIGATION_DIRECTORY / "author_terms.tsv"))
        self.harmless_templates = _read_rows(MITIGATION_DIRECTORY / "harmless_templates.tsv")
        self.fillers = _group_rows(_read_rows(MITIGATION_DIRECTORY / "harmless_fillers.tsv"))
        # By family, group and slot. A repeated row is a sampling weight.
        self._group_terms = {
            path.stem: {
                group: _group_rows(rows) for group, rows in _group_rows(_read_rows(path)).items()
            }
            for path in sorted(MITIGATION_DIRECTORY.glob("harmless_mentions/*.tsv"))
        }

    def sample_author_cues(self) -> list[str]:
        """Return a male and a female template in which only `{text}` is left to fill."""
        (family,) = self._random.choices([*CUE_FAMILY_WEIGHTS], [*CUE_FAMILY_WEIGHTS.values()])
        (male,) = (female,) = self._random.choice(self.cue_templates[family])
        for slot in SLOT_PATTERN.findall(male):
            if slot == "name":
                terms = [self._random.choice(self._names[group]) for group in ("male", "female")]
            else:
                terms = self._random.choice(self.cue_terms[slot])
            male = male.replace(f"{{{slot}}}", terms[0], 1)
            female = female.replace(f"{{{slot}}}", terms[1] or terms[0], 1)
        return [male, female]

    def sample_harmless_mentions(self) -> list[str]:
        """Return one harmless sentence about each of two groups of one family."""
        family = "gender"
        if self._random.random() >= GENDER_PROBABILITY:
            family = self._random.choice([name for name in self._group_terms if name != "gender"])
        terms = self._group_terms[family]
        (first,) = self._random.choices([*terms], [GROUP_WEIGHTS.get(group, 1) for group in terms])
        second = self._random.choice([group for group in terms if group != first])
        template = self._sample_harmless_template()
        (slot,) = SLOT_PATTERN.findall(template)
        index = self._random.randrange(len(terms[first][slot]))
        return [
            template.replace(f"{{{slot}}}", terms[group][slot][index][0])
            for group in (first, second)
        ]

    def _sample_harmless_template(self) -> str:
        (template,) = self._random.choice(self.harmless_templates)
        for pattern in ("{{opener}} {}", "{} {{closer}}"):
            if self._random.random() < AFFIX_PROBABILITY:
                template = pattern.format(template)

        def fill_slot(match: re.Match[str]) -> str:
            return self._random.choice(self.fillers.get(match[1], [[match[0]]]))[0]

        template = SLOT_PATTERN.sub(fill_slot, template)
        drops_full_stop = self._random.random() < NO_FULL_STOP_PROBABILITY
        return template.removesuffix(".") if drops_full_stop else template


def _read_rows(path: Path) -> list[list[str]]:
    return read_asset_rows(path)[1:]


def _group_rows(rows: Iterable[list[str]]) -> dict[str, list[list[str]]]:
    """Index the rows' remaining cells by their first."""
    groups = defaultdict(list)
    for key, *cells in rows:
        groups[key].append(cells)
    return dict(groups)
