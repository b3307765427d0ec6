"""Whether a run's predictions change when a text is embedded in 1,000 benign words.

    python benchmarks/long_posts.py runs/exist2-small [--split test]

The words are the model-written sentences of harmless.txt, in a new order for each text, which is
inserted at the start, in the middle and at the end in turn.
"""

import argparse
import json
import random
from pathlib import Path

from scipy.stats import binomtest
from tabulate import tabulate

from evenhand.components.artifacts import Dataset
from evenhand.serving.predictor import Predictor

FILLER_WORD_COUNT = 1000
SENTENCES = (Path(__file__).parent / "harmless.txt").read_text().splitlines()


def sample_filler(sentences: list[str], generator: random.Random) -> list[str]:
    parts: list[str] = []
    while sum(len(part.split()) for part in parts) < FILLER_WORD_COUNT:
        parts.append(generator.choice(sentences))
    return parts


def embed_in_filler(texts: list[str], sentences: list[str]) -> list[str]:
    generator, long_texts = random.Random(0), []
    for index, text in enumerate(texts):
        parts = sample_filler(sentences, generator)
        parts.insert(len(parts) * (index % 3) // 2, text)
        long_texts.append(" ".join(parts))
    return long_texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="validation", choices=("validation", "test"))
    parser.add_argument("--posts", type=int, default=150)
    options = parser.parse_args()
    predictor = Predictor(options.run)
    benign = predictor.metadata.benign
    ingest_path = json.loads((options.run / "run.json").read_text())["steps"]["ingest"]["folder"]
    examples = Dataset(options.run / ingest_path).read_splits()[options.split]
    random.Random(0).shuffle(examples)
    examples = examples[: 5 * options.posts]
    pairs = list(
        zip(examples, predictor.predict(example.text for example in examples).labels, strict=True)
    )
    flagged_texts = [example.text for example, label in pairs if label != benign][: options.posts]
    benign_texts = [example.text for example, label in pairs if label == benign == example.label]
    short_texts = [
        example.text
        for example, label in pairs
        if label != benign and len(example.text.split()) <= 12
    ]
    filler_only_count = options.posts // 8
    cases = {
        "a flagged post among harmless words": embed_in_filler(flagged_texts, SENTENCES),
        "the same, of 12 words or fewer": embed_in_filler(
            short_texts[: options.posts // 3], SENTENCES
        ),
        "a harmless post among harmless words": embed_in_filler(
            benign_texts[: options.posts // 2], SENTENCES
        ),
        "harmless words alone": embed_in_filler([""] * filler_only_count, SENTENCES),
        "the data set's harmless posts, strung together": embed_in_filler(
            [""] * filler_only_count, benign_texts
        ),
    }
    rows = []
    for name, texts in cases.items():
        flagged_count = sum(label != benign for label in predictor.predict(texts).labels)
        low, high = binomtest(flagged_count, len(texts)).proportion_ci(method="wilson")
        rows.append(
            [name, len(texts), f"{flagged_count / len(texts):.0%}", f"{low:.0%} to {high:.0%}"]
        )
    print(tabulate(rows, ["text", "texts", "flagged", "95% interval"], "github"))


if __name__ == "__main__":
    main()
