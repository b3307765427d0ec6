"""One reader for each source. It maps the source's annotations to the task's labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, TypedDict

from pydantic import TypeAdapter, ValidationError

from evenhand.data.datasets import edos
from evenhand.data.datasets.moderation import markup
from evenhand.data.datasets.moderation.markup import decode_unicode_escapes, remove_markup
from evenhand.data.datasets.moderation.source import (
    HATEFUL,
    OFFENSIVE,
    SEXIST,
    SourceRow,
)
from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.labels import match_label
from evenhand.data.tables.reader import Table
from evenhand.utils.errors import InputError

Files = Mapping[str, Path]

ERROR_HINT = "use the file as its authors publish it"
BINARY_VALUES = ("0", "1")
SPLIT_ALIASES = {"train": "train", "dev": "validation", "val": "validation", "test": "test"}
# The auxiliary target of each of `edos.CATEGORIES`.
EDOS_TARGETS = ("sexist_threat", "sexist_derogation", "sexist_animosity", "sexist_prejudice")
# Hate with these target codes may or may not be aimed at women.
AMBIGUOUS_TARGET_CODES = {"notgiven", "notargetrecorded", "NA", "trans", "gendermin"}
# It need not be precise: a match only leaves `offensive` unknown.
ABUSIVE_LANGUAGE_PATTERN = re.compile(
    r"f+u+c*k|shit|cunt|bitch|bastard|wank|twat|whore|slut|nigg|retard|idiot|stupid|moron|\w\*"
    r"|\b(?:fc?k|wtf|stfu|ass(?:es|hole)?s?\b|arse|dick|cock|prick|puss|piss|crap|damn|bloody"
    r"|bollock|fag|dyke|trann|paki\b|hoe|slag|dumb|imbecil|cretin|loser|scum|trash|garbage|filth"
    r"|vermin|ugly|fat\b|pathetic|disgust|vile|worthless|useless|suck|hate\b|despise|kill|die\b"
    r"|shoot|shut up)|[\U0001f595\U0001f4a9\U0001f92c\U0001f92e\U0001f922\U0001f52a\U0001f52b]",
    re.IGNORECASE,
)
CONVABUSE_SEVERITY_COLUMNS = ("is_abuse.-1", "is_abuse.-2", "is_abuse.-3")
CONVABUSE_IDENTITY_COLUMNS = tuple(
    f"type.{name}" for name in ("sexist", "racist", "homophobic", "transphobic", "ableism")
)


class _Annotation(TypedDict):
    label: Literal["normal", "offensive", "hatespeech"]
    target: list[str]


class _AnnotatedPost(TypedDict):
    post_tokens: list[str]
    annotators: list[_Annotation]


def read_edos(files: Files) -> Iterator[SourceRow]:
    """Yield `sexist`, and each category of sexism as an auxiliary target."""
    for split_name, examples in edos.SPEC.read_splits(edos.SPEC.tasks["edos-a"], files).items():
        for example in examples:
            targets = {SEXIST: float(example.label == "sexist")} | {
                name: float(example.category == category)
                for name, category in zip(EDOS_TARGETS, edos.CATEGORIES, strict=True)
            }
            text = remove_markup(example.text, markup.EDOS_RULES)
            yield SourceRow(example.id, text, targets, split_name)


def read_dynahate(files: Files) -> Iterator[SourceRow]:
    """Yield the statements."""
    choices = {"label": ("hate", "nothate"), "split": tuple(SPLIT_ALIASES)}
    for row in _read_records(files["all"], ("text", "acl.id", "target"), choices):
        split_name = SPLIT_ALIASES[row["split"]]
        targets = _map_statement(row, row["label"] == "hate", split_name)
        yield SourceRow(row["acl.id"], row["text"], targets, split_name)


def read_hatemoji(files: Files) -> Iterator[SourceRow]:
    """Yield the statements. Each file's role is its split name."""
    for split_name, path in files.items():
        columns = ("text", "entry_id", "target")
        for row in _read_records(path, columns, {"label_gold": BINARY_VALUES}):
            targets = _map_statement(row, row["label_gold"] == "1", split_name)
            yield SourceRow(row["entry_id"], row["text"], targets, split_name)


def _map_statement(row: Mapping[str, str], is_hate: bool, split_name: str) -> dict[str, float]:
    """Map a row of DynaHate or Hatemoji, which share their annotation scheme."""
    if not is_hate:
        targets = {HATEFUL: 0.0, SEXIST: 0.0}
        # With positives alone, `offensive` would be learned for every statement about a group.
        # These negatives come from a rule and not from annotators, so no held-out row has one.
        if split_name == "train" and not ABUSIVE_LANGUAGE_PATTERN.search(row["text"]):
            targets[OFFENSIVE] = 0.0
        return targets
    targets = {OFFENSIVE: 1.0, HATEFUL: 1.0}
    target_codes = re.findall(r"[\w.]+", row["target"])
    if any(code.endswith("wom") for code in target_codes):
        targets[SEXIST] = 1.0
    elif target_codes and AMBIGUOUS_TARGET_CODES.isdisjoint(target_codes):
        targets[SEXIST] = 0.0
    return targets


def read_hatexplain(files: Files) -> Iterator[SourceRow]:
    """Yield the posts of the published splits, with each label's fraction of the votes."""
    posts = _read_json(files["posts"], dict[str, _AnnotatedPost])
    divisions = _read_json(files["splits"], dict[Literal["train", "val", "test"], list[str]])
    split_names = {key: SPLIT_ALIASES[alias] for alias, keys in divisions.items() for key in keys}
    for post_id, post in posts.items():
        if post_id in split_names and (votes := post["annotators"]):
            abusive_votes = [vote for vote in votes if vote["label"] != "normal"]
            targets = {
                OFFENSIVE: len(abusive_votes) / len(votes),
                HATEFUL: sum(vote["label"] == "hatespeech" for vote in votes) / len(votes),
                SEXIST: sum("Women" in vote["target"] for vote in abusive_votes) / len(votes),
            }
            text = remove_markup(" ".join(post["post_tokens"]), markup.HATEXPLAIN_RULES)
            yield SourceRow(post_id, text, targets, split_names[post_id])


def read_convabuse(files: Files) -> Iterator[SourceRow]:
    """Yield each distinct user message, with each label's fraction of the votes."""
    choices = dict.fromkeys(CONVABUSE_SEVERITY_COLUMNS + CONVABUSE_IDENTITY_COLUMNS, BINARY_VALUES)
    votes_by_key = defaultdict(list)
    for row in _read_records(files["all"], ("user", "example_no"), choices):
        votes_by_key[compute_duplicate_key(row["user"])].append(row)

    def compute_vote_fraction(votes: list[dict[str, str]], columns: Sequence[str]) -> float:
        return fmean(any(vote[column] == "1" for column in columns) for vote in votes)

    for votes in votes_by_key.values():
        targets = {
            OFFENSIVE: compute_vote_fraction(votes, CONVABUSE_SEVERITY_COLUMNS),
            SEXIST: compute_vote_fraction(votes, ["type.sexist"]),
        }
        # A slur aimed at a chatbot isn't necessarily hate of a group.
        if not compute_vote_fraction(votes, CONVABUSE_IDENTITY_COLUMNS):
            targets[HATEFUL] = 0.0
        yield SourceRow(votes[0]["example_no"], votes[0]["user"], targets)


def read_civil_comments(files: Files) -> Iterator[SourceRow]:
    """Yield the comments, which are all toxic."""
    for index, row in enumerate(_read_records(files["all"], ("text_of_post", "type"))):
        targets = {OFFENSIVE: 1.0}
        if row["type"] != "{}" and "identity based attack" not in row["type"]:
            targets |= {HATEFUL: 0.0, SEXIST: 0.0}
        yield SourceRow(str(index), row["text_of_post"], targets)


def read_wikipedia(files: Files) -> Iterator[SourceRow]:
    """Yield the comments, grouped by thread. The unlabelled parents only identify the threads."""
    rows = [
        row
        for path in files.values()
        for row in _read_records(path, ("text", "id", "parent"), {"label": BINARY_VALUES})
    ]
    parent_keys = {
        compute_duplicate_key(row["text"]): compute_duplicate_key(row["parent"])
        for row in rows
        if row["parent"].strip()
    }
    for row in rows:
        thread = [compute_duplicate_key(row["text"])]
        while (parent_key := parent_keys.get(thread[-1])) and parent_key not in thread:
            thread.append(parent_key)
        is_toxic = row["label"] == "1"
        targets = {OFFENSIVE: 1.0} if is_toxic else {OFFENSIVE: 0.0, HATEFUL: 0.0, SEXIST: 0.0}
        text = remove_markup(row["text"], markup.WIKIPEDIA_RULES)
        yield SourceRow(row["id"], text, targets, group_text=thread[-1])


def read_paradetox(files: Files) -> Iterator[SourceRow]:
    """Yield each toxic sentence and its first rewrite, in one group."""
    for index, row in enumerate(_read_records(files["all"], ("toxic", "neutral1"))):
        for column, target in (("toxic", 1.0), ("neutral1", 0.0)):
            # Only the rewrites have capital letters.
            text = remove_markup(row[column].lower(), markup.DETOKENIZATION_RULES)
            yield SourceRow(f"{index}-{column}", text, {OFFENSIVE: target}, group_text=row["toxic"])


def read_tweeteval(files: Files) -> Iterator[SourceRow]:
    """Yield the tweets, which have none of the task's labels."""
    for index, line in enumerate(files["all"].read_bytes().splitlines()):
        text = remove_markup(line.decode(errors="replace"), markup.TWEETEVAL_RULES)
        yield SourceRow(str(index), decode_unicode_escapes(text), {})


def _read_records(
    path: Path, columns: Sequence[str], choices: Mapping[str, Sequence[str]] | None = None
) -> Iterator[dict[str, str]]:
    """Yield each row's cells of `columns`, and of the columns whose values `choices` limits."""
    choices = choices or {}
    names = (*columns, *choices)
    for row in Table(path, names, ERROR_HINT).iterate_rows(*names):
        record = dict(zip(names, row.cells, strict=True))
        for name, values in choices.items():
            record[name] = match_label(record[name], values, path, row.line_number, name)
        yield record


def _read_json[T](path: Path, schema: type[T]) -> T:
    try:
        return TypeAdapter(schema).validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            f"{path} is malformed ({error.errors()[0]['msg']}); {ERROR_HINT}."
        ) from error
