"""The options of the commands that use a trained model: `predict`, `audit` and `serve`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import SkipValidation, StrictBool

from evenhand.config.fields import CommandOptions, Flag
from evenhand.config.options import (
    BenignOption,
    EncodingOption,
    FamiliesOption,
    GapLimitOption,
    MentionLimitOption,
    RunOptions,
    SeedOption,
    SheetOption,
    TextColumnOption,
)
from evenhand.config.value_types import (
    Fraction,
    LocalPath,
    ModelName,
    Port,
    PositiveInteger,
    Text,
    TextPair,
    Texts,
)
from evenhand.data.author_names import PAPER_TEMPLATE
from evenhand.data.tables.writers import WRITERS


@dataclass(frozen=True)
class PredictOptions(CommandOptions):
    """The options of `evenhand predict`."""

    COMMAND: ClassVar[str] = "evenhand predict"

    model: Annotated[
        LocalPath, Flag("a run directory or a SavedModel", "MODEL", style="positional")
    ]
    source: Annotated[
        LocalPath, Flag("CSV, TSV, JSON Lines, Parquet, xlsx, or -", "FILE", style="positional")
    ]
    out: Annotated[LocalPath, Flag("its extension selects the format; or -", "FILE")]
    text_column: TextColumnOption = RunOptions.text_column
    encoding: EncodingOption = None
    sheet: SheetOption = None
    explain: Annotated[StrictBool, Flag("add the words that drove each score", style="enable")] = (
        False
    )
    stream_format: Annotated[
        str | None, Flag("of - (default: csv)", name="--format", choices=WRITERS)
    ] = None
    beam: Annotated[
        Sequence[Text] | None,
        Flag(
            "score on Apache Beam, with its options after", "OPTION", style="passthrough", nargs="*"
        ),
    ] = None


@dataclass(frozen=True)
class AuditOptions(CommandOptions):
    """The options of `evenhand audit` and `evenhand.audit`."""

    COMMAND: ClassVar[str] = "evenhand audit"

    model: Annotated[
        SkipValidation[str | Path | Callable[[list[str]], Any]],
        Flag(
            "a run directory, a SavedModel, a URL or module:function", "MODEL", style="positional"
        ),
    ]
    data: Annotated[LocalPath, Flag("texts, with or without labels", "FILE")]
    out: Annotated[LocalPath, Flag("for audit.json and report.html", "DIR")]
    full: Annotated[StrictBool, Flag("every text under every name; it resumes", style="enable")] = (
        False
    )
    text_column: TextColumnOption = RunOptions.text_column
    encoding: EncodingOption = None
    sheet: SheetOption = None
    label_column: Annotated[
        Text | None, Flag(f"default: {RunOptions.label_column}, if present", "NAME", style="once")
    ] = None
    benign: BenignOption = None
    names: Annotated[Text, Flag("paper, wider, or a table of name and group", "FILE")] = "paper"
    compare: Annotated[
        TextPair | None, Flag("default: male female, or the first two", "GROUP", nargs=2)
    ] = None
    templates: Annotated[
        Texts, Flag("may be repeated", "TEXT", name="--template", style="repeated")
    ] = (PAPER_TEMPLATE,)
    threshold: Annotated[Fraction | None, Flag("default: the model's, or 0.5", "SCORE")] = None
    gap_limit: GapLimitOption = RunOptions.gap_limit
    mention_limit: MentionLimitOption = RunOptions.mention_limit
    families: FamiliesOption = None
    seed: SeedOption = RunOptions.seed


@dataclass(frozen=True)
class ServeOptions(CommandOptions):
    """The options of `evenhand serve`."""

    COMMAND: ClassVar[str] = "evenhand serve"

    model: Annotated[
        LocalPath,
        Flag("a run directory, a SavedModel or SERVING_DIR/NAME", "MODEL", style="positional"),
    ]
    name: Annotated[ModelName | None, Flag("in the URL (default: the model's name)")] = None
    port: Annotated[Port, Flag("to listen on", "N")] = 8501
    host: Annotated[Text, Flag("to listen on", "ADDRESS")] = "127.0.0.1"
    max_queue: Annotated[PositiveInteger, Flag("of each request size, before 429", "TEXTS")] = 1024
