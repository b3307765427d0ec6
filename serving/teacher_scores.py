"""A label teacher's scores, cached across runs by the hashes of the teacher and of each text."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import batched
from pathlib import Path

from evenhand.data.datasets.spec import LabelTeacher
from evenhand.models.pretrained.checkpoint import list_checkpoint_files
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_path, hash_value
from evenhand.utils.progress import open_progress_bar

log = logging.getLogger(__name__)

CACHE_DIRECTORY_NAME = "teacher_scores"
TEXTS_PER_COMMIT = 256  # The most that an interruption loses.
LOCK_TIMEOUT_SECONDS = 60


def compute_teacher_scores(teacher: LabelTeacher, texts: Sequence[str]) -> list[float]:
    """Score the texts that aren't cached yet, and return every text's probability.

    Args:
        teacher: The checkpoint and its output.
        texts: The texts, as the teacher should read them.

    Raises:
        InputError: If the checkpoint is unavailable, or the cache is damaged or can't be written.
    """
    import pooch  # Slow to import.

    directory = resolve_checkpoint(teacher.checkpoint)
    file_hashes = list(map(hash_path, list_checkpoint_files(directory)))
    teacher_hash = hash_value([file_hashes, teacher.output_name])
    path = pooch.os_cache("evenhand") / CACHE_DIRECTORY_NAME / f"{teacher_hash}.sqlite"
    text_hashes = list(map(hash_value, texts))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS scores (hash TEXT PRIMARY KEY, score REAL)")
            scores: dict[str, float] = dict(cache.execute("SELECT hash, score FROM scores"))
            pairs = zip(text_hashes, texts, strict=True)
            missing = {text_hash: text for text_hash, text in pairs if text_hash not in scores}
            log.info(
                f"  {len(texts):,} targets for {teacher.label} from {teacher.checkpoint}; "
                f"{len(missing):,} aren't cached"
            )
            for new_scores in _score_in_chunks(directory, teacher.output_name, missing):
                with cache:
                    cache.executemany(
                        "INSERT OR IGNORE INTO scores VALUES (?, ?)", new_scores.items()
                    )
                scores |= new_scores
    except (sqlite3.Error, OSError) as error:
        raise InputError(
            f"Can't use the teacher's score cache {path} ({error}); "
            "make its directory writable, or delete the file if it is damaged."
        ) from error
    return [scores[text_hash] for text_hash in text_hashes]


def _score_in_chunks(
    directory: Path, output_name: str, texts_by_hash: Mapping[str, str]
) -> Iterator[dict[str, float]]:
    if not texts_by_hash:
        return
    # Both load TensorFlow.
    from evenhand.models.pretrained.sequence_classifier import SequenceClassifier
    from evenhand.serving.openvino_runtime import OpenVinoScorer

    classifier = SequenceClassifier(directory, output_name)
    scorer = OpenVinoScorer(classifier.score)
    with open_progress_bar("  Scoring with the teacher", len(texts_by_hash)) as progress_bar:
        # In hash order every chunk has the same mix of lengths, so the time estimate holds.
        for hashes in batched(sorted(texts_by_hash), TEXTS_PER_COMMIT, strict=False):
            ids = classifier.tokenize([texts_by_hash[text_hash] for text_hash in hashes])
            yield dict(zip(hashes, scorer(ids)[:, 0].tolist(), strict=True))
            progress_bar.update(len(hashes))
