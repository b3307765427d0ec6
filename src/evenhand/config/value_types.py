"""The types of option values. Each accepts a command-line string, or a Python or TOML value."""

import codecs
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainValidator


def _parse_text(value: object) -> str:
    if isinstance(value, Mapping | list | tuple | set):
        raise ValueError("it takes one value, and not a list or a table")
    return str(value)


def _parse_texts(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not (texts := tuple(map(_parse_text, items))):
        raise ValueError("expected at least one value")
    return texts


def _parse_one_or_more_texts(value: object) -> str | tuple[str, ...]:
    texts = _parse_texts(_parse_text(value) if isinstance(value, Mapping | set) else value)
    return texts[0] if len(texts) == 1 else texts


def _parse_text_pair(value: object) -> tuple[str, ...]:
    if len(texts := _parse_texts(value)) != 2:
        raise ValueError(f"expected 2 values, but got {len(texts)}")
    return texts


def _parse_path(value: object) -> Path:
    if not (text := _parse_text(value)):  # Usually an unset shell variable; Path reads it as ".".
        raise ValueError("the path is empty")
    if re.match(r"\w{2,}://", text):
        raise ValueError(f"{text} is a URL, and a path is needed")
    return Path(text).expanduser()


def _parse_model_name(value: object) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", text := _parse_text(value)):
        raise ValueError(f"{text!r} isn't made of letters, digits, '.', '_' and '-'")
    return text


def _parse_encoding(value: object) -> str:
    try:
        "".encode(text := _parse_text(value))
    except LookupError as error:
        raise ValueError(f"{value} isn't an encoding that Python supports") from error
    return codecs.lookup(text).name


def _check_fraction(value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"{value:.15g} isn't above 0 and at most 1")
    return value


def _require_range(minimum: float, limit: float = math.inf) -> AfterValidator:
    def check_range(value: float) -> float:
        if not minimum <= value < limit:
            upper_bound = f" and under {limit:,}" if limit < math.inf else ""
            raise ValueError(f"{value} isn't at least {minimum}{upper_bound}")
        return value

    return AfterValidator(check_range)


Text = Annotated[str, PlainValidator(_parse_text)]
Texts = Annotated[tuple[str, ...], PlainValidator(_parse_texts)]
OneOrMoreTexts = Annotated[str | tuple[str, ...], PlainValidator(_parse_one_or_more_texts)]
TextPair = Annotated[tuple[str, ...], PlainValidator(_parse_text_pair)]
LocalPath = Annotated[Path, PlainValidator(_parse_path)]
ModelName = Annotated[str, PlainValidator(_parse_model_name)]
EncodingName = Annotated[str, PlainValidator(_parse_encoding)]

# Parsed from text, which rejects booleans and accepts NumPy's scalars.
_Integer = Annotated[int, BeforeValidator(_parse_text)]
_Float = Annotated[float, BeforeValidator(_parse_text)]

PositiveInteger = Annotated[_Integer, _require_range(1)]
NonNegativeInteger = Annotated[_Integer, _require_range(0)]
Seed = Annotated[_Integer, _require_range(0, 2**32)]
Port = Annotated[_Integer, _require_range(0, 2**16)]
Fraction = Annotated[_Float, AfterValidator(_check_fraction)]
PercentagePoints = Annotated[_Float, _require_range(0.01, 100)]
LearningRate = Annotated[_Float, _require_range(1e-9)]
DropoutRate = Annotated[_Float, _require_range(0, 1)]
