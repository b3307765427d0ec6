"""Model-written templates for behavioural tests and for synthetic training examples.

The two sets have no template in common.
"""

import random
from collections.abc import Mapping

from evenhand.data.assets import read_asset_pairs
from evenhand.data.schema import Example
from evenhand.utils.resources import get_resource_path

BEHAVIOUR_DIRECTORY = get_resource_path("data/behaviour")
HARMFUL_CATEGORIES = ("hostility", "implied sexism", "negated praise")
BENIGN_CATEGORIES = ("negation", "counter-speech", "neutral mention", "positive mention")
# Rows of these categories are slot values. They are expanded in order, so may hold a later slot.
SLOTS = ("claim", "praise", "insult", "beasts", "harmed", "detest", "virtue")
GROUP_WORDS = ("women", "girls", "females")
# Training on more cases per template lowered the validation score on real examples.
MAX_CASES_PER_TEMPLATE = {"tests": 16, "training": 5}

# For each category that a task's labelling rules decide: its label and its fine-grained label.
type SyntheticLabels = Mapping[str, tuple[str, str]]


def load_behavioural_cases(name: str) -> list[tuple[str, str]]:
    """Return the (category, text) pairs expanded from the set `name`: "tests" or "training"."""
    rows = read_asset_pairs(BEHAVIOUR_DIRECTORY / f"{name}.tsv", ("kind", "text"))
    slot_values = {slot: [text for category, text in rows if category == slot] for slot in SLOTS}
    slot_values["women"] = list(GROUP_WORDS)
    cases = []
    for category, template in (row for row in rows if row[0] not in SLOTS):
        texts = {template}
        for slot, words in slot_values.items():
            if words:
                texts = {text.replace(f"{{{slot}}}", word) for text in texts for word in words}
        case_count = min(len(texts), MAX_CASES_PER_TEMPLATE[name])
        sampled = random.Random(template).sample(sorted(texts), case_count)
        cases += [(category, text[0].upper() + text[1:]) for text in sampled]
    return cases


def load_synthetic_examples(labels: SyntheticLabels) -> list[Example]:
    """Return the training cases of the categories in `labels`, labelled by it."""
    return [
        Example("", text, labels[category][0], category=labels[category][1])
        for category, text in load_behavioural_cases("training")
        if category in labels
    ]
