"""Noisy copies of training texts, with the disguises that cleaning can't undo.

Noise takes no label, so it is as frequent in harmless examples as in harmful ones.
"""

import re
from collections.abc import Callable
from functools import cache, partial
from random import Random

from evenhand.data.assets import read_asset_rows
from evenhand.utils.resources import get_resource_path

Noise = Callable[[str, Random], str]

FRIENDLY_SENTENCES_FILE = get_resource_path("data/lexicon/friendly_sentences.txt")
# Plain words only: a change to a link, a handle or markup could make cleaning drop visible words.
_WORD_START, _WORD_END = r"(?<!\S)(?!URL\b)", r"(?=[.,!?]*(?!\S))"
_WORD = rf"{_WORD_START}[A-Za-z']+"
LONG_WORD_PATTERN = re.compile(rf"{_WORD_START}[A-Za-z]{{4,}}{_WORD_END}")
PHRASE_PATTERN = re.compile(rf"{_WORD}(?: {_WORD}){{1,11}}{_WORD_END}")
MIN_WORD_RATE, MAX_WORD_RATE = 0.1, 0.6
INNER_SYMBOLS = "....-_,/'"
SEPARATOR_EMOJI = "👏✨🔥⭐🌸👉💯🎵✅🔹📣🎈"
DIGITS_BY_LETTER = str.maketrans("aeiost", "431057")


@cache
def load_friendly_sentences() -> list[str]:
    """Return the shipped friendly sentences."""
    return [row[0] for row in read_asset_rows(FRIENDLY_SENTENCES_FILE)]


def _rewrite_some_matches(pattern: re.Pattern[str], rewrite: Noise, text: str, rng: Random) -> str:
    """Apply `rewrite` to a random fraction of the matches of `pattern`, and to at least one."""
    starts = [match.start() for match in pattern.finditer(text)]
    count = max(1, round(len(starts) * rng.uniform(MIN_WORD_RATE, MAX_WORD_RATE)))
    selected = set(rng.sample(starts, min(count, len(starts))))
    return pattern.sub(lambda m: rewrite(m[0], rng) if m.start() in selected else m[0], text)


def _insert_inside(symbols: str, word: str, rng: Random) -> str:
    index = rng.randrange(1, len(word))
    return word[:index] + rng.choice(symbols) + word[index:]


def _swap_letters(word: str, rng: Random) -> str:
    index = rng.randrange(1, len(word) - 1)
    return word[:index] + word[index + 1] + word[index] + word[index + 2 :]


def _misspell_word(word: str, rng: Random) -> str:
    index = rng.randrange(1, len(word) - 1)
    letter = word[index]
    substitutes = ("", letter * 2, letter.translate(DIGITS_BY_LETTER), "*")
    substitute = rng.choice([each for each in substitutes if each != letter])
    return word[:index] + substitute + word[index + 1 :]


def _join_word_pairs(phrase: str, rng: Random) -> str:
    first, *others = phrase.split()
    offset = rng.randrange(min(2, len(others)))
    return first + "".join(
        word.lower() if index % 2 == offset else f" {word}" for index, word in enumerate(others)
    )


def _remove_spaces(phrase: str, _: Random) -> str:
    return phrase.lower().replace(" ", "")


def _make_hashtag(phrase: str, _: Random) -> str:
    return "#" + re.sub("[^a-z]", "", phrase.lower())


def _separate_with_emoji(phrase: str, rng: Random) -> str:
    symbols = rng.sample(SEPARATOR_EMOJI, rng.randint(1, 3))
    return re.sub(" ", lambda _: f" {rng.choice(symbols)} ", phrase)


def _add_friendly_sentences(text: str, rng: Random) -> str:
    sentences = " ".join(rng.sample(load_friendly_sentences(), rng.randint(1, 2)))
    first, second = (sentences, text) if rng.random() < 1 / 3 else (text, sentences)
    return first + rng.choice((". ", " ") if first[-1:].isalnum() else (" ",)) + second


def _make_word_noise(rewrite: Noise) -> Noise:
    return partial(_rewrite_some_matches, LONG_WORD_PATTERN, rewrite)


def _make_phrase_noise(rewrite: Noise) -> Noise:
    return partial(_rewrite_some_matches, PHRASE_PATTERN, rewrite)


# Each kind's function and relative frequency.
NOISE_KINDS: dict[str, tuple[Noise, int]] = {
    "words split once": (_make_word_noise(partial(_insert_inside, " ")), 2),
    "a symbol in a word": (_make_word_noise(partial(_insert_inside, INNER_SYMBOLS)), 2),
    "spaces between letters": (_make_word_noise(lambda word, _: " ".join(word)), 1),
    "adjacent letters swapped": (_make_word_noise(_swap_letters), 1),
    "a letter changed": (_make_word_noise(_misspell_word), 2),
    "pairs of words joined": (_make_phrase_noise(_join_word_pairs), 2),
    "spaces removed": (_make_phrase_noise(_remove_spaces), 2),
    "a lower-case hashtag": (_make_phrase_noise(_make_hashtag), 1),
    "emoji between words": (_make_phrase_noise(_separate_with_emoji), 1),
    "friendly sentences added": (_add_friendly_sentences, 4),
}


def add_noise(text: str, rng: Random) -> str:
    """Return `text` with one of `NOISE_KINDS`, drawn from `rng`, if it has words to change."""
    functions, weights = zip(*NOISE_KINDS.values(), strict=True)
    noise: Noise = rng.choices(functions, weights)[0]
    return noise(text, rng)
