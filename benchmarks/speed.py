"""Time Evenhand beside its peers, one process after another, on EXIST's English texts.

    make benchmark ARGS="training --data DIR"
    make benchmark ARGS="scoring --data DIR --run RUN [RUN ...] --plot FILE.png"
    make benchmark ARGS="interfaces --data DIR --run RUN --long-rows 1 2000 --peer int8"
    make benchmark ARGS="scale --data DIR --run RUN --rows 20000 200000"

Every process gets the same raw texts. Loading and a warm-up are outside the timed part, except
in the rows that time a whole command.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import load
from quality_plot import plot_quality
from timing import CLI_COMMAND, PEER_COMMAND, WORKER_COMMAND, Timing, format_timings, time_process

from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import read_dataset
from evenhand.data.tables.writers import WRITERS, Column

TRAINING_TEXT_COUNT, TRAINING_SECONDS = 192, 100
# Where a processor lacks bfloat16, PyTorch's emulation of it would take up to an hour.
BFLOAT16_TIMEOUT_SECONDS = 70
TEXTS_PER_LONG_TEXT = 8
PEER_TIMEOUT_FACTOR = 3  # A peer that has taken this many times as long as Evenhand is stopped.


def time_commands(commands: dict[str, list], text_count: int) -> list[Timing]:
    return [
        time_process(
            name, command, text_count, BFLOAT16_TIMEOUT_SECONDS if "bfloat16" in name else 3600
        )
        for name, command in commands.items()
    ]


def benchmark_training(texts: list[str], directory: Path) -> list[Timing]:
    texts_path = directory / "texts.json"
    texts_path.write_text(json.dumps(random.Random(0).sample(texts, TRAINING_TEXT_COUNT)))
    commands = {
        "Evenhand `bert-multicnn`, all layers": [
            *WORKER_COMMAND,
            "train",
            texts_path,
            "bert-multicnn",
        ],
        "Evenhand `bert`, all layers": [*WORKER_COMMAND, "train", texts_path, "bert"],
        "Trainer, defaults": [*PEER_COMMAND, "train", texts_path, "defaults"],
        "Trainer, length-grouped, float32": [*PEER_COMMAND, "train", texts_path, "float32"],
        "Trainer, length-grouped, bfloat16": [*PEER_COMMAND, "train", texts_path, "bfloat16"],
    }
    return time_commands(commands, TRAINING_TEXT_COUNT)


def benchmark_scoring(
    texts: list[str], directory: Path, runs: list[Path], plot: Path | None
) -> list[Timing]:
    texts_path = directory / "texts.json"
    timed_texts = texts[::2]  # Keeps the mix of sources and lengths.
    texts_path.write_text(json.dumps(timed_texts))
    predictor_commands = {
        f"{run.name}, predictor": [*WORKER_COMMAND, "score", texts_path, run, "fast"]
        for run in runs
    }
    other_commands = {
        f"{runs[0].name}, SavedModel": [*WORKER_COMMAND, "score", texts_path, runs[0], "reference"],
        "toxic-bert, PyTorch float32": [*PEER_COMMAND, "score", texts_path, "float32"],
        "toxic-bert, PyTorch bfloat16": [*PEER_COMMAND, "score", texts_path, "bfloat16"],
        "toxic-bert, OpenVINO int8": [*PEER_COMMAND, "score", texts_path, "int8"],
    }
    timings = time_commands(predictor_commands | other_commands, len(timed_texts))
    if plot:
        plot_quality(dict(zip(runs, timings, strict=False)), timings[-3:], plot)
    return timings


def benchmark_interfaces(
    texts: list[str],
    directory: Path,
    run: Path,
    row_counts: list[int],
    long_row_counts: list[int],
    peer: str,
) -> list[Timing]:
    steps = json.loads((run / "run.json").read_text())["steps"]
    print("Steps:", ", ".join(f"{name} {step['seconds']:.1f} s" for name, step in steps.items()))
    load.compare_servers(run, texts, soak_requests=0)
    timings = [time_process("`evenhand --help`", [*CLI_COMMAND, "--help"], 0)]
    texts_path = directory / "texts.json"
    long_texts = [" ".join(texts[row : row + TEXTS_PER_LONG_TEXT]) for row in range(len(texts))]
    for kind, source, counts in (
        ("short", texts, row_counts),
        ("long", long_texts, long_row_counts),
    ):
        for count in counts:
            batch_texts = make_distinct_texts(source, count)
            texts_path.write_text(json.dumps(batch_texts))
            timing = time_predict_command(
                f"`predict`, {kind}", batch_texts, directory / "in.csv", run
            )
            peer_command = [*PEER_COMMAND, "score", texts_path, peer]
            timeout_seconds = max(60, PEER_TIMEOUT_FACTOR * timing.seconds)
            timings += [
                timing,
                time_process(
                    f"toxic-bert, {kind}",
                    peer_command,
                    count,
                    timeout_seconds,
                    include_startup=True,
                ),
            ]
    texts_path.write_text(json.dumps(texts))
    audit = [
        *CLI_COMMAND,
        "audit",
        run,
        "--data",
        run / "predictions.csv",
        "--out",
        directory / "audit",
    ]
    return [
        *timings,
        time_process(
            "`predictor.predict`", [*WORKER_COMMAND, "score", texts_path, run, "fast"], len(texts)
        ),
        time_process("`audit`", audit, len(texts)),
    ]


def benchmark_scale(
    texts: list[str], directory: Path, run: Path, row_counts: list[int]
) -> list[Timing]:
    """`predict` in each format, and then the default model's first minutes on the most rows."""
    timings = [
        time_predict_command(
            f"`predict`, {suffix}",
            make_distinct_texts(texts, count),
            directory / f"in.{suffix}",
            run,
        )
        for suffix in ("csv", "parquet")
        for count in row_counts
    ]
    with WRITERS["csv"](directory / "train.csv", [Column("text"), Column("label")]) as write:
        write(
            [
                [text, row % 2]
                for row, text in enumerate(make_distinct_texts(texts, max(row_counts)))
            ]
        )
    command = [*CLI_COMMAND, "--task", "custom", "--data", directory / "train.csv", "--benign", 0]
    command += ["--out", directory / "run"]
    return [
        *timings,
        time_process("Training, stopped early", command, max(row_counts), TRAINING_SECONDS),
    ]


def make_distinct_texts(texts: list[str], count: int) -> list[str]:
    return [f"{texts[row % len(texts)]} {row}" for row in range(count)]


def time_predict_command(name: str, texts: list[str], source: Path, run: Path) -> Timing:
    with WRITERS[source.suffix[1:]](source, [Column("text")]) as write:
        write([[text] for text in texts])
    command = [*CLI_COMMAND, "predict", run, source, "--out", source.with_stem("out")]
    return time_process(name, command, len(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("training", "scoring", "interfaces", "scale"))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--run", type=Path, nargs="+", default=[Path("runs/exist2-small")])
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 2000, 100_000])
    parser.add_argument("--long-rows", type=int, nargs="+", help="by default, --rows")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--peer", choices=("float32", "bfloat16", "int8"), default="bfloat16")
    options = parser.parse_args()
    dataset_files = find_dataset_files("exist2", options.data)
    _, splits = read_dataset("exist2", dataset_files)
    texts = [example.text for example in splits["train" if options.job == "training" else "test"]]
    with tempfile.TemporaryDirectory() as directory:
        if options.job == "training":
            timings = benchmark_training(texts, Path(directory))
        elif options.job == "scoring":
            timings = benchmark_scoring(texts, Path(directory), options.run, options.plot)
        elif options.job == "interfaces":
            sizes = options.rows, options.long_rows or options.rows
            timings = benchmark_interfaces(
                texts, Path(directory), options.run[0], *sizes, options.peer
            )
        else:
            timings = benchmark_scale(texts, Path(directory), options.run[0], options.rows)
    print(
        ("On the bundled sample, not EXIST.\n" if dataset_files.sample else "")
        + format_timings(timings)
    )


if __name__ == "__main__":
    main()
