"""Distributed `predict`, through Apache Beam's `RunInference`.

Beam does not preserve order, so the texts are written to numbered shards under `--temp_location`,
each shard is scored by a worker, and the results are read back in order.
"""

import json
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems
from apache_beam.ml.inference.base import KeyedModelHandler, ModelHandler, RunInference
from apache_beam.options.pipeline_options import PipelineOptions

from evenhand.serving.batch.columns import Probability
from evenhand.utils.errors import InputError

LOCAL_RUNNERS = ("fnapirunner", "directrunner", "prismrunner")


class PredictorHandler(ModelHandler):
    """Maps a list of texts to their cells, with the zipped model at `archive_path`."""

    def __init__(self, archive_path: str, use_fast_runtime: bool, explain: bool) -> None:
        super().__init__(max_batch_size=1)  # An element is a batch already.
        self.archive_path, self.use_fast_runtime, self.explain = (
            archive_path,
            use_fast_runtime,
            explain,
        )

    def load_model(self) -> Any:
        from evenhand.serving.predictor import Predictor

        with tempfile.TemporaryDirectory(prefix="evenhand-") as temporary_directory:
            local_archive = Path(temporary_directory) / "model.zip"
            with FileSystems.open(self.archive_path) as source, local_archive.open("wb") as target:
                shutil.copyfileobj(source, target)
            shutil.unpack_archive(local_archive, local_archive.with_suffix(""))
            return Predictor(local_archive.with_suffix(""))

    def run_inference(
        self, batch: Sequence[list[str]], model: Any, inference_args: Any = None
    ) -> list[list[list[Any]]]:
        from evenhand.serving.batch.row_scoring import score_cells

        return [score_cells(model, self.use_fast_runtime, self.explain, texts) for texts in batch]


def score_on_beam(
    model_directory: Path,
    use_fast_runtime: bool,
    explain: bool,
    beam_arguments: Sequence[str],
    batches: Iterable[list[str]],
) -> Iterator[list[list[Any]]]:
    """Score batches of texts in a Beam pipeline.

    Args:
        model_directory: The SavedModel.
        use_fast_runtime: Whether OpenVINO may be used.
        explain: Whether to add the explanation cell.
        beam_arguments: Beam's pipeline options.
        batches: The texts.

    Yields:
        Each batch's rows of cells, in order.

    Raises:
        InputError: A remote runner has no `--temp_location`.
    """
    # Plain DirectRunner would try to download another runner.
    options = PipelineOptions(["--runner=FnApiRunner", *beam_arguments])
    settings = options.get_all_options()
    if not settings["temp_location"] and settings["runner"].lower() not in LOCAL_RUNNERS:
        raise InputError("Give Beam a --temp_location that this machine and the workers can reach.")
    with tempfile.TemporaryDirectory(prefix="evenhand-") as temporary_directory:
        prefix = FileSystems.join(
            settings["temp_location"] or temporary_directory, f"evenhand-{uuid.uuid4()}"
        )
        archive_path = f"{prefix}-model.zip"
        local_archive = Path(
            shutil.make_archive(f"{temporary_directory}/model", "zip", model_directory)
        )
        with local_archive.open("rb") as source, FileSystems.create(archive_path) as target:
            shutil.copyfileobj(source, target)
        try:
            shards = [
                _write_json(f"{prefix}-{index}.json", texts) for index, texts in enumerate(batches)
            ]
            with beam.Pipeline(options=options) as pipeline:
                (
                    pipeline
                    | beam.Create(shards)
                    | "Read" >> beam.Map(_read_keyed_shard)
                    | RunInference(
                        KeyedModelHandler(PredictorHandler(archive_path, use_fast_runtime, explain))
                    )
                    | "Write" >> beam.MapTuple(_write_json)
                )
            for shard in shards:
                rows = _read_json(f"{shard}.scored")
                yield [
                    [Probability(cell) if type(cell) is float else cell for cell in row]
                    for row in rows
                ]
        finally:
            (match_result,) = FileSystems.match([f"{prefix}-*"])
            FileSystems.delete([file.path for file in match_result.metadata_list])


def _read_keyed_shard(shard: str) -> tuple[str, list[str]]:
    return f"{shard}.scored", _read_json(shard)


def _read_json(path: str) -> Any:
    with FileSystems.open(path) as file:
        return json.loads(file.read())


def _write_json(path: str, content: Any) -> str:
    with FileSystems.create(path) as file:
        file.write(json.dumps(content).encode())
    return path
