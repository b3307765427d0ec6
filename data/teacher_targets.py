"""Completing multi-label training targets with a teacher model's scores."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from evenhand.data.datasets.spec import LabelTeacher
from evenhand.data.multi_label import format_label
from evenhand.data.schema import Example

# The terms whose mere presence raises a toxicity model's score. The group matches a plural.
IDENTITY_TERM_PATTERN = re.compile(
    r"\b(?:gay|lesbian|homosexual|bisexual|queer|lgbtq?|trans|transgender|black|white|african"
    r"|asian|arab|mexican|chinese|muslim|islamic|jew|jewish|christian|catholic|immigrant"
    r"|feminist|disabled|autistic)(s?)\b",
    re.IGNORECASE,
)
NEUTRAL_TERM = "local"  # Both a noun and an adjective, as most of the terms are.


def mask_identity_terms(text: str) -> str:
    """Return `text` with `NEUTRAL_TERM` for each identity term."""
    return IDENTITY_TERM_PATTERN.sub(rf"{NEUTRAL_TERM}\1", text)


def relabel_examples(
    examples: Sequence[Example],
    labels: Sequence[str],
    teacher: LabelTeacher,
    score_texts: Callable[[list[str]], Sequence[float]],
) -> list[Example]:
    """Fill in or raise the target `teacher.label` in the examples of `teacher.source_names`.

    The teacher reads no identity term, so that its bias against them isn't distilled.

    Args:
        examples: The training split.
        labels: The task's labels.
        teacher: Which label and sources to complete.
        score_texts: Returns the teacher's probability for each text.

    Returns:
        `examples` in the same order. No target is lower than before.
    """
    old_targets = {
        index: example.targets or {}
        for index, example in enumerate(examples)
        if example.source in teacher.source_names
        and (example.targets or {}).get(teacher.label) != 1
    }
    scores = score_texts([mask_identity_terms(examples[index].text) for index in old_targets])
    relabelled = list(examples)
    for (index, targets), score in zip(old_targets.items(), scores, strict=True):
        targets = targets | {teacher.label: max(score, targets.get(teacher.label, 0.0))}
        label = format_label(targets, labels)
        relabelled[index] = replace(examples[index], label=label, targets=targets)
    return relabelled
