"""Placing training examples among harmless ones, as a window of a long text would hold them."""

from collections.abc import Sequence
from random import Random

# A sequence is full once this many drawn examples did not fit.
MAX_MISSES = 4
# Of the harmless examples outside long inputs, at least this fraction is still trained on alone.
MIN_ALONE_FRACTION = 0.5


def plan_long_inputs(
    lengths: Sequence[int],
    is_harmless: Sequence[bool],
    fraction: float,
    max_length: int,
    rng: Random,
) -> tuple[dict[int, list[int]], set[int]]:
    """Choose examples, whatever their targets, and the harmless context of each.

    Args:
        lengths: Each example's token count, without special tokens.
        is_harmless: Whether each example is known to be harmless for every label.
        fraction: The probability that an example gets context.
        max_length: The maximum token count of an example with its context.
        rng: Determines the choices.

    Returns:
        For each chosen example, the indices to concatenate, including its own. Then the examples
        that need not appear alone, because a harmless long input already trains on them.
    """
    harmless = [index for index, flag in enumerate(is_harmless) if flag]
    groups: dict[int, list[int]] = {}
    for index, length in enumerate(lengths):
        if not harmless or rng.random() >= fraction:
            continue
        group, total_length, miss_count = [index], length, 0
        while miss_count < MAX_MISSES:
            context = rng.choice(harmless)
            if context in group or total_length + lengths[context] > max_length:
                miss_count += 1
            else:
                group.append(context)
                total_length += lengths[context]
        if len(group) > 1:
            rng.shuffle(group)
            groups[index] = group

    # The context of a harmful example gets no training signal, so it must also appear alone.
    covered = {index for key, group in groups.items() if is_harmless[key] for index in group}
    redundant = sorted(covered - groups.keys())
    alone_count = sum(index not in groups for index in harmless)
    max_count = int(alone_count * (1 - MIN_ALONE_FRACTION))
    return groups, set(rng.sample(redundant, min(len(redundant), max_count)))
