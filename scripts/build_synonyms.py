"""Build data/lexicon/synonyms.tsv from NLTK's WordNet.

    python -m nltk.downloader wordnet    # or set NLTK_DATA to a directory with corpora/wordnet
    python scripts/build_synonyms.py

A word's synonyms are the other lemmas of its most frequent sense. A word with any abusive sense is
excluded, since augmentation doesn't disambiguate senses.
"""

import re
import warnings

from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader
from nltk.corpus.util import LazyCorpusLoader
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from evenhand.data.word_lists import LEXICON_DIRECTORY, SYNONYMS_FILE, is_protected

ABUSIVE_DOMAINS = {"ethnic_slur.n.01", "disparagement.n.01", "obscenity.n.02", "slang.n.02"}
# Every hyponym of these synsets can be used as an insult.
ABUSIVE_HYPERNYMS = {"woman.n.01", "homosexual.n.01", "unpleasant_person.n.01", "simpleton.n.01"}
ABUSIVE_GLOSS_PATTERN = re.compile(
    r"offensive (term|name|word|slang)|derogatory|disparaging|pejorative|slur|vulgar|obscene"
    r"|insulting term|term of abuse|prostitut|promiscuous|adulter|sexual intercourse|homosexual"
    r"|subnormal intelligence|(unpleasant|ugly|malicious|unattractive|stupid)\b.{0,20}\b(wom|girl)"
)
# Used as slurs or insults, though WordNet doesn't say so.
UNMARKED_ABUSIVE_WORDS = {
    *("ape", "cripple", "crippled", "colored", "coloured", "dumb", "dwarf", "gyp", "lame"),
    *("midget", "monkey", "niggard", "niggardly", "oriental", "retard", "retarded", "savage"),
    *("spastic", "squaw", "thug", "tranny", "rape", "slave", "snigger", "welsh"),
    *("animal", "beast", "blond", "blonde", "booty", "breast", "brute", "butt", "cattle", "cows"),
    *("damn", "damned", "ejaculate", "girlish", "goddam", "goddamn", "goddamned", "hysteria"),
    *("nagging", "overweight", "retardation", "schoolgirlish", "shrewish", "sod", "swart"),
    *("swarthy", "teen", "teenage", "toad", "voluptuous"),
}


class EnglishWordNet(WordNetCorpusReader):
    def map_wn(self, version="wordnet"):
        return None  # Skips a mapping that only the other languages need.


def is_person(synset: Synset) -> bool:
    """Return whether `synset` denotes a person."""
    return synset.lexname() == "noun.person"


def is_abusive(synset: Synset) -> bool:
    """Return whether the usage domain, a hypernym or the gloss of `synset` marks it as abusive."""
    domains = {domain.name() for domain in synset.usage_domains()}
    hypernyms = (
        {hypernym.name() for hypernym in synset.closure(Synset.hypernyms)}
        if is_person(synset)
        else set()
    )
    return bool(
        domains & ABUSIVE_DOMAINS
        or hypernyms & ABUSIVE_HYPERNYMS
        or ABUSIVE_GLOSS_PATTERN.search(synset.definition())
    )


def build_synonym_table(wordnet: WordNetCorpusReader) -> dict[str, list[str]]:
    """Return the synonyms of each usable word in `wordnet`."""
    synsets = list(wordnet.all_synsets())
    abusive = {name.lower() for s in synsets if is_abusive(s) for name in s.lemma_names()}
    excluded = abusive | UNMARKED_ABUSIVE_WORDS | ENGLISH_STOP_WORDS

    def is_usable(word: str) -> bool:
        match = re.fullmatch("[a-z]{3,}", word)
        return bool(match) and word not in excluded and not is_protected(word)

    most_frequent_senses: dict[str, tuple[int, Synset]] = {}
    attested: dict[Synset, list[str]] = {}
    for synset in synsets:
        for lemma in synset.lemmas():
            if is_usable(word := lemma.name()) and (count := lemma.count()):
                attested.setdefault(synset, []).append(word)
                if count > most_frequent_senses.get(word, (0, None))[0]:
                    most_frequent_senses[word] = count, synset
    table = {
        word: sorted(set(attested[synset]) - {word})
        for word, (_, synset) in sorted(most_frequent_senses.items())
        # Words for people carry gender and judgement that their "synonyms" don't share.
        if not is_person(synset)
    }
    return {word: synonyms for word, synonyms in table.items() if synonyms}


def open_wordnet() -> WordNetCorpusReader:
    """Load the English WordNet from NLTK's data path."""
    with warnings.catch_warnings(action="ignore"):
        wordnet = LazyCorpusLoader("wordnet", EnglishWordNet, None)
        wordnet.ensure_loaded()
    return wordnet


def main() -> None:
    wordnet = open_wordnet()
    lines = [
        f"{word}\t{' '.join(synonyms)}\n" for word, synonyms in build_synonym_table(wordnet).items()
    ]
    header = "# From WordNet 3.0, by scripts/build_synonyms.py. Its notice is WORDNET_LICENSE.\n"
    SYNONYMS_FILE.write_text(header + "".join(lines))
    with wordnet.open("data.adv") as file:
        # WordNet's notice heads each of its data files, on numbered lines.
        notice = [re.sub(r"^ +\d+ ", "", row).rstrip() for row in file if row.startswith(" ")]
    (LEXICON_DIRECTORY / "WORDNET_LICENSE").write_text("\n".join(notice) + "\n")
    print(f"{len(lines):,} words")


if __name__ == "__main__":
    main()
