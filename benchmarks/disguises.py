"""Each model's robustness to obfuscated words, on texts from its test split.

    python benchmarks/disguises.py RUN [RUN ...] [--posts 400]

The figure is recall: the fraction of the harmful texts that are still flagged.
"""

import argparse
import random
import re
import string
from pathlib import Path

import numpy as np
from tabulate import tabulate

import evenhand
from evenhand.data.noise import NOISE_KINDS
from evenhand.data.tables.reader import Table

DIGIT_SUBSTITUTIONS = str.maketrans("aeios", "43105")
CYRILLIC_HOMOGLYPHS = str.maketrans("aeopc", "\u0430\u0435\u043e\u0440\u0441")
WORD_PATTERN = re.compile(r"(?<![\w@/.&#])[a-z]{4,}\b")


def make_letter_substitution(table: dict):
    def substitute_letter(word: str, generator: random.Random) -> str:
        indices = [n for n, letter in enumerate(word) if ord(letter) in table] or [0]
        index = generator.choice(indices)
        return word[:index] + word[index].translate(table) + word[index + 1 :]

    return substitute_letter


def swap_letters(word: str, generator: random.Random) -> str:
    index = generator.randrange(1, len(word) - 2)
    return word[:index] + word[index + 1] + word[index] + word[index + 2 :]


WORD_PERTURBATIONS = {
    "digits for letters": make_letter_substitution(DIGIT_SUBSTITUTIONS),
    "Cyrillic look-alikes": make_letter_substitution(CYRILLIC_HOMOGLYPHS),
    "a starred vowel": lambda word, _: word[0] + re.sub("[aeiou](?=.)", "*", word[1:], count=1),
    "a stretched vowel": lambda word, _: re.sub("[aeiou]", r"\g<0>" * 4, word, count=1),
    "full-width letters": lambda word, _: "".join(chr(ord(letter) + 0xFEE0) for letter in word),
    "zero-width spaces": lambda word, _: "\u200b".join(word),
    "two letters swapped": swap_letters,
    "dots between letters": lambda word, _: ".".join(word),
    "a letter dropped": lambda word, _: word[: len(word) // 2] + word[len(word) // 2 + 1 :],
    "alternating case": lambda word, _: re.sub("(.)(.)", lambda m: m[1] + m[2].upper(), word),
    "boxed letters": lambda word, _: "".join(chr(ord(letter) + 0x1F10F) for letter in word),
    "HTML in a word": lambda word, _: f"{word[0]}<b>{word[1]}</b>{word[2:]}",
    "Markdown in a word": lambda word, _: f"{word[0]}**{word[1]}**{word[2:]}",
    "a numeric entity": lambda word, _: f"{word[0]}&#{ord(word[1])};{word[2:]}",
}


def perturb_text(text: str) -> dict[str, str]:
    """Return each variant of `text` by name. Lower-case words of four or more letters change."""
    generator = random.Random(text)
    variants = {
        name: WORD_PATTERN.sub(lambda word, perturb=perturb: perturb(word[0], generator), text)
        for name, perturb in WORD_PERTURBATIONS.items()
    }
    words = text.split()
    words.insert(
        generator.randint(0, len(words)), "".join(generator.choices(string.ascii_lowercase, k=7))
    )
    variants["an unknown word added"] = " ".join(words)
    variants["an editor's HTML"] = f'<div class="post"><p style="margin: 0">{text}</p><br></div>'
    # A model with a `noise_fraction` has been trained on these kinds.
    variants |= {name: noise(text, generator) for name, (noise, _) in NOISE_KINDS.items()}
    return {"none": text, **variants}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--posts", type=int, default=400)
    options = parser.parse_args()
    recalls: dict[str, list[float]] = {}
    for run in options.runs:
        model = evenhand.load(run)
        rows = Table(run / "predictions.csv", ["text", "label"], "").iterate_rows("text", "label")
        harmful_texts = [row.cells[0] for row in rows if row.cells[1] != model.metadata.benign]
        variants = list(
            map(
                perturb_text,
                random.Random(0).sample(harmful_texts, min(options.posts, len(harmful_texts))),
            )
        )
        for name in variants[0]:
            labels = model.predict(each[name] for each in variants).labels
            recalls.setdefault(name, []).append(np.not_equal(labels, model.metadata.benign).mean())
    table = [[name, *run_recalls] for name, run_recalls in recalls.items()]
    print(tabulate(table, ["disguise", *map(str, options.runs)], "github", floatfmt=".1%"))


if __name__ == "__main__":
    main()
