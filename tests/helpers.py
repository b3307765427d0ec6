"""Shared test inputs: a checkpoint, GloVe vectors and a learnable data set."""

import csv
import json
import re
import string
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from evenhand.cli.commands import main
from evenhand.data.assets import SAMPLE_DIRECTORY
from evenhand.data.datasets.registry import TASKS
from evenhand.models.tokenizers.byte_pair import list_byte_symbols

ROOT = Path(__file__).resolve().parents[1]
EXIST_COLUMNS = ["test_case", "id", "source", "language", "text", "task1", "task2"]
CLASS_KEYWORDS = ["garden", "river", "stone", "cloud", "paper", "window"]
FILLER_WORDS = [
    "the",
    "a",
    "some",
    "very",
    "new",
    "long",
    "day",
    "we",
    "saw",
    "it",
    "here",
    "today",
]
BERT_NAMES = (
    "encoder.layer.{}.",
    *("attention.self.query", "attention.self.key", "attention.self.value"),
    *("attention.output.dense", "intermediate.dense", "output.dense"),
    *("attention.output.LayerNorm", "output.LayerNorm"),
)
DISTILBERT_NAMES = (
    "distilbert.transformer.layer.{}.",
    *("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    *("attention.out_lin", "ffn.lin1", "ffn.lin2", "sa_layer_norm", "output_layer_norm"),
)


def run_cli(*arguments):
    return main([str(argument) for argument in arguments])


def build_command(*arguments):
    return [sys.executable, str(ROOT / "pipeline.py"), *map(str, arguments)]


def run_cli_in_subprocess(*arguments):
    return subprocess.run(build_command(*arguments), capture_output=True, text=True, check=False)


@contextmanager
def start_server(model, *arguments):
    """`evenhand serve` on a free port: its process, and its model's address."""
    command = build_command("serve", model, "--port", 0, *arguments)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            addresses = (re.search(r"http://\S+/v1/models/[^;]+", line) for line in process.stdout)
            yield process, next(filter(None, addresses))[0]
        finally:
            process.kill()


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {timeout} s."
        time.sleep(0.05)


def make_toy_examples(count, classes=2, seed=0):
    """Distinct texts with their class index, which a keyword that occurs twice determines."""
    random = np.random.default_rng(seed)
    class_indices = np.arange(count) % classes
    return [
        (" ".join([CLASS_KEYWORDS[k], *random.choice(FILLER_WORDS, 6), CLASS_KEYWORDS[k]]), int(k))
        for k in class_indices
    ]


def read_json(path):
    return json.loads(path.read_text())


def read_rows(path, separator=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=separator))


def write_rows(path, rows, separator=",", encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


def make_toy_vocabulary():
    words = re.findall("[a-z]{2,}", (SAMPLE_DIRECTORY / "sample_training.tsv").read_text().lower())
    letters = string.ascii_lowercase + string.digits + "\u03c3\u03c2\u4e2d"
    pieces = [*letters, *string.punctuation, *(f"##{letter}" for letter in letters)]
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    return list(dict.fromkeys([*specials, *pieces, *CLASS_KEYWORDS, *FILLER_WORDS, *words]))


def write_checkpoint(directory, kind="bert", layers=1, width=16):
    """A random encoder in the Hugging Face layout."""
    directory.mkdir(exist_ok=True)
    vocabulary, intermediate_size, random = (
        make_toy_vocabulary(),
        2 * width,
        np.random.default_rng(0),
    )
    config = {"model_type": kind, "vocab_size": len(vocabulary), "max_position_embeddings": 256}
    if kind == "bert":
        keys = ("hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers")
    else:
        keys = ("dim", "hidden_dim", "n_heads", "n_layers")
    config |= dict(zip(keys, (width, intermediate_size, 2, layers), strict=True))
    weights = {
        "embeddings.word_embeddings.weight": random.normal(size=(len(vocabulary), width)),
        "embeddings.position_embeddings.weight": random.normal(0, 0.1, (256, width)),
        "embeddings.LayerNorm.gamma": np.ones(width),
        "embeddings.LayerNorm.beta": np.zeros(width),
    }
    prefix, *parts = BERT_NAMES if kind == "bert" else DISTILBERT_NAMES
    shapes = [
        *[(width, width)] * 4,
        (intermediate_size, width),
        (width, intermediate_size),
        (width,),
        (width,),
    ]
    for layer in range(layers):
        for part, shape in zip(parts, shapes, strict=True):
            name = prefix.format(layer) + part
            weights[f"{name}.weight"] = random.normal(len(shape) == 1, 0.1, shape)
            weights[f"{name}.bias"] = np.zeros(shape[0])
    save_file(
        {k: v.astype(np.float32) for k, v in weights.items()}, directory / "model.safetensors"
    )
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    return directory


def write_glove(path, words=(*CLASS_KEYWORDS, *FILLER_WORDS[:-2]), width=12):
    vectors = np.random.default_rng(0).normal(size=(len(words), width))
    lines = (
        f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, vectors, strict=True)
    )
    path.write_text("".join(lines))
    return path


def write_exist(directory, training=300, test=60):
    """Files in EXIST's format in which a keyword that occurs twice determines each class."""
    directory.mkdir(exist_ok=True)
    random, labels = np.random.default_rng(0), TASKS["exist2"].labels

    def make_row(number):
        class_index = max(number % 8 - 2, 0)
        words = [CLASS_KEYWORDS[class_index]] * 2 + list(
            random.choice(FILLER_WORDS, random.integers(1, 5))
        )
        text = " ".join(random.permutation(words))
        binary = "sexist" if class_index else "non-sexist"
        return ["EXIST2021", f"{number:06}", "twitter", "en", text, binary, labels[class_index]]

    for name, numbers in (
        ("training", range(training)),
        ("test", range(training, training + test)),
    ):
        write_rows(
            directory / f"EXIST2021_{name}.tsv", [EXIST_COLUMNS, *map(make_row, numbers)], "\t"
        )
    return directory


def write_roberta(directory):
    """A random encoder whose byte-pair tokenizer has each keyword and filler as one token."""
    write_checkpoint(directory, layers=2)
    words = [f"\u0120{word}" for word in (*CLASS_KEYWORDS, *FILLER_WORDS)]
    pairs = dict.fromkeys((word[:n], word[n]) for word in words for n in range(1, len(word)))
    tokens = ["<s>", "<pad>", "</s>", *list_byte_symbols(), *("".join(pair) for pair in pairs)]
    model = {"vocab": {token: index for index, token in enumerate(tokens)}, "merges": list(pairs)}
    (directory / "tokenizer.json").write_text(json.dumps({"model": model}))
    (directory / "vocab.txt").unlink()
    config = read_json(directory / "config.json") | {"model_type": "roberta"}
    (directory / "config.json").write_text(json.dumps(config | {"max_position_embeddings": 258}))
    weights, name = (
        load_file(directory / "model.safetensors"),
        "embeddings.position_embeddings.weight",
    )
    weights[name] = np.pad(weights[name], ((2, 0), (0, 0)))
    save_file(weights, directory / "model.safetensors")
    return directory
