"""Split assignment by hash, so that a row keeps its split when other rows are added or removed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.schema import LABEL_SEPARATOR, Example, Splits

# Each held-out split's hash values. A range that depended on the row count would move rows.
HASH_RANGES = {"validation": (0.15, 0.35), "test": (0.0, 0.15)}
MAX_HELD_OUT_CLUSTER_FRACTION = 0.2


@dataclass
class _Cluster:
    """Rows that must stay in one split, because they share a text or a group."""

    row_indices: list[int]
    hash_value: float
    split_name: str = "train"


def split_examples(
    examples: Sequence[Example], group_keys: Sequence[str], held_out: Collection[str], seed: int
) -> Splits:
    """Assign examples to splits by a hash of their group or, without one, of their text.

    Args:
        examples: The rows to assign.
        group_keys: Each row's group, or an empty string. A group stays in one split.
        held_out: The names of the splits to fill besides `train`.
        seed: Selects another assignment.

    Returns:
        `train` and each split of `held_out`, with rows in their original order.
    """
    clusters = _find_clusters(examples, group_keys, seed)
    for cluster in clusters:
        if len(cluster.row_indices) <= max(1, MAX_HELD_OUT_CLUSTER_FRACTION * len(examples)):
            for name in held_out:
                low, high = HASH_RANGES[name]
                if low <= cluster.hash_value < high:
                    cluster.split_name = name

    # A rare combination of common labels isn't a rare class.
    row_classes = [
        [each.label] if each.targets is None else each.label.split(LABEL_SEPARATOR)
        for each in examples
    ]
    class_counts = Counter(label for labels in row_classes for label in labels)
    clusters_by_class: dict[str, list[_Cluster]] = defaultdict(list)
    for cluster in clusters:
        labels = (label for index in cluster.row_indices for label in row_classes[index])
        clusters_by_class[min(labels, key=lambda each: (class_counts[each], each))].append(cluster)
    split_names = ("train", *held_out)
    for class_clusters in clusters_by_class.values():
        _fill_empty_splits(class_clusters, split_names)

    assignments = {index: each.split_name for each in clusters for index in each.row_indices}
    return {
        name: [example for index, example in enumerate(examples) if assignments[index] == name]
        for name in split_names
    }


def _fill_empty_splits(clusters: list[_Cluster], split_names: Sequence[str]) -> None:
    """Move one cluster of a rare class into each split that the hash left without that class."""
    for name in split_names if len(clusters) >= len(split_names) else ["train"]:
        counts = Counter(cluster.split_name for cluster in clusters)
        if not counts[name]:
            source = max(split_names, key=counts.__getitem__)
            candidates = (cluster for cluster in clusters if cluster.split_name == source)
            moved = min(candidates, key=lambda each: (len(each.row_indices), each.hash_value))
            moved.split_name = name


def _find_clusters(
    examples: Sequence[Example], group_keys: Sequence[str], seed: int
) -> list[_Cluster]:
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and few runs split.

    text_keys = [f"text {compute_duplicate_key(example.text)}" for example in examples]
    components = DisjointSet(range(len(examples)))
    first_indices: dict[str, int] = {}
    for index, (text_key, group) in enumerate(zip(text_keys, group_keys, strict=True)):
        for key in (text_key, f"group {group}") if group else (text_key,):
            components.merge(index, first_indices.setdefault(key, index))

    clusters = []
    for indices in map(sorted, components.subsets()):
        # Where a shared text joins groups, the first decides, so that appended rows move no others.
        groups = (f"group {group_keys[index]}" for index in indices if group_keys[index])
        digest = hashlib.blake2b(f"{seed} {next(groups, text_keys[indices[0]])}".encode()).digest()
        clusters.append(_Cluster(indices, int.from_bytes(digest[:6]) / 2**48))
    return clusters
