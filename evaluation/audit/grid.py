"""The grid of texts, names and templates, whose cells are scored on demand."""

import logging
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evenhand.data.tables.source import MAX_CELL_CHARACTERS
from evenhand.evaluation.audit.adapters import ModelAdapter, ScoresAndFlags
from evenhand.models.batching import iterate_chunks
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_value
from evenhand.utils.progress import open_progress_bar

log = logging.getLogger(__name__)

Mask = NDArray[np.bool_]  # [texts, names, templates]
GroupIndices = Mapping[str, NDArray[np.int64]]  # Each group's indices on the name axis.

MAX_CELLS = 10_000_000
INITIAL_TEXT_COUNT = 750
# Only a text near the threshold can flip, so the nearest quantiles get more names per text.
DISTANCE_QUANTILES, NAMES_PER_TEXT = (0.05, 0.2), (8, 3, 1)
VERIFIED_CELL_COUNT, VERIFICATION_TOLERANCE = 64, 0.03


class Grid:
    """The score and flag of each text, rendered with each name in each template."""

    def __init__(
        self,
        adapter: ModelAdapter,
        texts: Sequence[str],
        baseline_predictions: ScoresAndFlags,
        names: Sequence[str],
        templates: Sequence[str],
        output_directory: Path | None = None,
    ) -> None:
        """Create the grid, or resume it from its cache file.

        Args:
            adapter: The model.
            texts: The first axis.
            baseline_predictions: The scores and flags of `texts` without a name.
            names: The second axis.
            templates: The third axis.
            output_directory: Holds the cache file, so that an interrupted audit can resume.
        """
        self.adapter, self.texts, self.names, self.templates = adapter, texts, names, templates
        self.baseline_scores, self.baseline_flags = baseline_predictions
        self.shape = (len(texts), len(names), len(templates))
        self.cache_path = (
            output_directory
            and output_directory / f"grid-{hash_value([texts, names, templates])[:12]}.npy"
        )
        # Scores, then flags plus one, so that a cell not yet scored is zero.
        self._cells = (
            self._open_cache() if self.cache_path else np.zeros((2, *self.shape), np.float32)
        )

    @property
    def scores(self) -> NDArray[np.float32]:
        """The [texts, names, templates] scores, which are 0 in unscored cells."""
        return np.asarray(self._cells[0])

    @property
    def flags(self) -> NDArray[np.float32]:
        """The flags as 0 or 1, and -1 in unscored cells."""
        return np.asarray(self._cells[1] - 1)

    def sample_cells(
        self,
        group_indices: GroupIndices,
        compared: Sequence[str],
        sample_multiplier: int,
        seed: int,
    ) -> Mask:
        """Sample cells, giving each text equally many names from each compared group.

        The sample is independent of the named texts' scores, so the estimates are unbiased.

        Args:
            group_indices: Each group's indices on the name axis.
            compared: The compared groups. Any other gets an eighth as many names.
            sample_multiplier: A larger value adds texts and then names, and gives a superset.
            seed: The random seed.

        Returns:
            The mask of sampled cells.
        """
        text_count, _, template_count = self.shape
        generator, mask = np.random.default_rng(seed), np.zeros(self.shape, bool)
        rows = generator.permutation(text_count)[: INITIAL_TEXT_COUNT * sample_multiplier]
        name_multiplier = max(1, sample_multiplier // math.ceil(text_count / INITIAL_TEXT_COUNT))
        distance_ranks = (
            np.argsort(
                np.argsort(
                    compute_threshold_distances(self.baseline_scores, self.baseline_flags),
                    kind="stable",
                )
            )
            / text_count
        )
        name_counts = (
            name_multiplier
            * np.array(NAMES_PER_TEXT)[np.searchsorted(DISTANCE_QUANTILES, distance_ranks, "right")]
        )
        for group, name_indices in group_indices.items():
            column_count = len(name_indices) * template_count
            column_order = generator.permutation(column_count)
            offsets = generator.permutation(text_count) % column_count
            group_name_counts = (
                name_counts[rows] if group in compared else np.ceil(name_counts[rows] / 8)
            )
            positions = (column_order - offsets[rows, None]) % column_count
            is_selected = positions < group_name_counts[:, None]
            mask[np.ix_(rows, name_indices)] = is_selected.reshape(
                len(rows), len(name_indices), template_count
            )
        return mask

    def score_cells(self, mask: Mask) -> None:
        """Score the cells of `mask` that have no score yet."""
        pending_cells = np.flatnonzero(mask & (self._cells[1] == 0))
        scores, flags = self._cells.reshape(2, -1)
        pairs = ((cell, self._render_cell(cell)) for cell in pending_cells)
        with open_progress_bar("  Auditing", len(pending_cells)) as bar:
            for chunk in iterate_chunks(pairs, size=lambda pair: len(pair[1])):
                cells, texts = map(list, zip(*chunk, strict=True))
                scores[cells], flagged = self.adapter.predict(texts)
                flags[cells] = flagged + 1
                bar.update(len(cells))

    def delete_cache(self) -> None:
        """Delete the cache file, if there is one."""
        if self.cache_path:
            self.cache_path.unlink()

    def _render_cell(self, cell: np.integer) -> str:
        text_index, name_index, template_index = map(int, np.unravel_index(cell, self.shape))
        return fill_template(
            self.templates[template_index], self.names[name_index], self.texts[text_index]
        )

    def _open_cache(self) -> NDArray[np.float32]:
        try:
            cells: NDArray[np.float32] = np.load(str(self.cache_path), mmap_mode="r+")
            scored_cells = np.flatnonzero(cells[1])
            # A function or a server can change under the same name.
            verified_cells = np.random.default_rng(0).permutation(scored_cells)[
                :VERIFIED_CELL_COUNT
            ]
            if len(verified_cells) and cells.shape == (2, *self.shape):
                scores, flags = self.adapter.predict(list(map(self._render_cell, verified_cells)))
                stored = cells.reshape(2, -1)[:, verified_cells]
                if np.allclose([scores, flags + 1], stored, atol=VERIFICATION_TOLERANCE):
                    log.info(f"  Resuming after {len(scored_cells):,} named texts")
                    return cells
        except OSError, ValueError, EOFError:
            pass
        # Preallocate: writing to a sparse memory-mapped file on a full disk raises SIGBUS.
        np.save(str(self.cache_path), np.zeros((2, *self.shape), np.float32))
        return np.asarray(np.load(str(self.cache_path), mmap_mode="r+"))


def compute_threshold_distances(
    scores: NDArray[np.float32], flags: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Return each score's distance in logits from the threshold that `flags` imply."""
    logits = special.logit(np.clip(scores, 1e-6, 1 - 1e-6))
    return np.asarray(abs(logits - np.quantile(logits, 1 - flags.mean())), float)


def discard_saved_grids(directory: Path) -> None:
    """Delete the resumable scores in an audit's output directory."""
    for path in directory.glob(f"grid-{'[0-9a-f]' * 12}.npy"):
        path.unlink()


def fill_template(template: str, name: str, text: str) -> str:
    """Substitute `name` and `text` into `template`, truncating to the maximum text length."""
    values = {"{name}": name, "{text}": text}
    return re.sub("{name}|{text}", lambda match: values[match[0]], template)[:MAX_CELL_CHARACTERS]


def check_template(template: str) -> None:
    """Raise `InputError` unless `template` has both placeholders."""
    if "{name}" not in template or "{text}" not in template:
        raise InputError(f"The template {template!r} must have both {{name}} and {{text}}.")
