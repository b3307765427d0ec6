"""Whether EDA helps a model, by training-set size, on EXIST task 2's validation split.

    python benchmarks/augmentation.py --data DIR [--model bow] [--rows 400 2748] [--seeds 2]

Both variants take the same number of steps. The test split is never scored.
"""

import argparse
import tempfile
from pathlib import Path

from evenhand.components.artifacts import AugmentedData, Dataset, DatasetStatistics, TrainedModel
from evenhand.components.augment import augment_dataset
from evenhand.components.ingest import ingest_dataset
from evenhand.components.train import train_classifier
from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_pipeline_config
from evenhand.pipeline import build_pipeline


def compute_validation_f1(options: RunOptions, row_count: int) -> float:
    """Train on the first `row_count` examples, and return the best epoch's macro-F1."""
    pipeline = build_pipeline(build_pipeline_config(options))
    configs = {step.component.name: step.config for step in pipeline.steps}
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)  # The artifacts' file names are distinct, so they can share it.
        dataset, statistics = Dataset(directory), DatasetStatistics(directory)
        augmented, trained = AugmentedData(directory), TrainedModel(directory)
        ingest_dataset.function(configs["ingest"], dataset)
        dataset.train.write(dataset.train.read()[:row_count])
        augment_dataset.function(configs["augment"], dataset, statistics, augmented)
        train_classifier.function(configs["train"], dataset, augmented, trained)
        summary = trained.summary.read()
    return summary["history"][summary["best_epoch"] - 1]["macro_f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 2748])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--methods", nargs="+", default=["none", "eda"])
    options = parser.parse_args()
    mitigate = False if options.model == "small" else None
    for row_count in options.rows:
        for seed in range(options.seeds):
            for method in options.methods:
                run_options = RunOptions(
                    task="exist2",
                    data=options.data,
                    model=options.model,
                    seed=seed,
                    augment=method,
                    mitigate=mitigate,
                )
                macro_f1 = compute_validation_f1(run_options, row_count)
                print(f"{row_count} rows, seed {seed}, {method}: {macro_f1:.3f}", flush=True)


if __name__ == "__main__":
    main()
