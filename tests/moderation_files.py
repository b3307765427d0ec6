"""Model-written, model-labelled files in the formats of the `moderation` task's sources."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file

from evenhand.data.datasets.moderation.dataset import SOURCES

from helpers import read_json, write_checkpoint, write_rows

CONVABUSE_COLUMNS = ["is_abuse.-1", "is_abuse.-2", "is_abuse.-3", "type.sexist", "type.racist"]
CONVABUSE_COLUMNS += ["type.homophobic", "type.transphobic", "type.ableism"]
HATEMOJI_HEADER = ["entry_id", "text", "target", "label_gold"]
WIKIPEDIA_HEADER = ["id", "text", "label", "parent"]
TABLES = {
    "dynahate/all": [
        ["acl.id", "text", "label", "target", "split"],
        ["a1", "hostile to one group", "hate", "immig, mus.wom", "train"],
        ["a2", "hostile to another group", "hate", "immig", "train"],
        ["a3", "hostile to an unrecorded group", "hate", "notgiven", "train"],
        ["a4", "gay people run the bakery", "nothate", "none", "train"],
        ["a5", "this damn printer", "nothate", "none", "train"],
        ["a6", "a kind statement", "nothate", "none", "dev"],
        ["acl509", "a benchmark case", "hate", "wom", "train"],
    ],
    "hatemoji/train": [HATEMOJI_HEADER, [1, "hostile \N{SNAKE}", "['blawom', 'dis']", 1]],
    "hatemoji/validation": [HATEMOJI_HEADER, [2, "kind \N{TULIP}", "['none']", 0]],
    "hatemoji/test": [HATEMOJI_HEADER, [3, "kind \N{ROSE}", "['none']", 0]],
    "edos/all": [
        ["rewire_id", "text", "label_sexist", "label_category", "split"],
        ["e1", "[USER] a stereotype [URL]", "sexist", "3. animosity", "train"],
        ["e2", "my gay friends cook", "not sexist", "none", "train"],
        ["e3", "A benchmark case!", "not sexist", "none", "train"],
        ["e4", "a validation post", "not sexist", "none", "dev"],
        ["e5", "a test post", "sexist", "2. derogation", "test"],
    ],
    "convabuse/all": [
        ["example_no", "user", *CONVABUSE_COLUMNS],
        [1, "rude to the bot", 0, 1, 0, 1, 0, 0, 0, 0],
        [2, "Rude to the bot!", 0, 0, 0, 0, 0, 0, 0, 0],
        [3, "hello bot", 0, 0, 0, 0, 0, 0, 0, 0],
    ],
    "civil_comments_spans/all": [
        ["type", "text_of_post"],
        ["{'insult': 1.0}", "the mayor is a fool"],
        ["{'insult': 1.0, 'identity based attack': 0.3}", "those voters are fools"],
    ],
    "wikipedia_toxicity/without_context": [
        WIKIPEDIA_HEADER,
        ["w1", " '''Keep''' the article. \N{EM DASH}  | ", 0, ""],
    ],
    "wikipedia_toxicity/with_context": [
        WIKIPEDIA_HEADER,
        ["w2", "You can't read.", 1, "'''Keep''' the article. \N{EM DASH}"],
        ["w3", "Stay civil.", 0, "You can't read."],
    ],
    "paradetox/all": [
        ["toxic", "neutral1", "neutral2"],
        ["it doesn 't work , you fool .", "It doesn't work.", "It is broken."],
    ],
}
VOTES = [("hatespeech", ["Women"]), ("offensive", ["Men"]), ("normal", ["Women"])]
POST = {
    "post_tokens": ["<user>", "i", "\u2019", "ll", "say", "it", "<number>", "times"],
    "annotators": [{"label": label, "target": target} for label, target in VOTES],
}
TEXT_FILES = {
    "hatexplain/posts": json.dumps({"p1": POST, "undecided": POST}),
    "hatexplain/splits": json.dumps({"train": ["p1"], "val": [], "test": []}),
    "tweeteval_sentiment/all": (
        '"Tea &amp; cake\\u002c then \\""""Hamlet\\"""" \\ud83d\\ude00" \n'
        "A test post! http://example.com \n\n"
    ),
}


def write_moderation_files(directory):
    """Write each source's files, under their published names, in its subdirectory."""
    for source in SOURCES:
        (directory / source.name).mkdir(parents=True)
        for role, file_names in source.layout.file_names.items():
            key, path = source.layout.qualify_role(role), directory / source.name / file_names[0]
            if key in TABLES:
                write_rows(path, TABLES[key], "\t" if path.suffix == ".tsv" else ",")
            else:
                path.write_text(TEXT_FILES[key])
    return directory


def write_teacher_checkpoint(directory):
    """Write a random BERT classifier with the outputs `other` and `toxic`."""
    write_checkpoint(directory)
    random, weights = np.random.default_rng(1), load_file(directory / "model.safetensors")
    for name, size in (("pooler.dense", 16), ("classifier", 2)):
        weights[f"{name}.weight"] = random.normal(0, 0.5, (size, 16)).astype(np.float32)
        weights[f"{name}.bias"] = random.normal(0, 0.5, size).astype(np.float32)
    save_file(weights, directory / "model.safetensors")
    config = read_json(directory / "config.json") | {"label2id": {"other": 0, "toxic": 1}}
    (directory / "config.json").write_text(json.dumps(config))
    return directory
