"""The options of `evenhand reproduce` and `evenhand tune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import StrictBool

from evenhand.config.fields import CommandOptions, Flag, get_option_fields
from evenhand.config.options import (
    CheckpointOption,
    DataOption,
    GloveOption,
    ProtocolOption,
    RunOptions,
    SeedOption,
)
from evenhand.config.value_types import LocalPath, PositiveInteger, Texts
from evenhand.data.datasets.registry import TASKS
from evenhand.experiments.search_spaces import SEARCH_SPACES
from evenhand.experiments.table_specs import TABLE_SPECS


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions(CommandOptions):
    """The options that an experiment passes to each of its runs."""

    data: DataOption = None
    glove: GloveOption = None
    checkpoint: CheckpointOption = None
    protocol: ProtocolOption = RunOptions.protocol

    def build_run_options(self) -> RunOptions:
        """Return the run options that have a namesake here, except `out`, which is per run."""
        names = get_option_fields(RunOptions).keys() - {"out"}
        return RunOptions(**{name: value for name, value in vars(self).items() if name in names})


@dataclass(frozen=True)
class ReproduceOptions(ExperimentOptions):
    """The options of `evenhand reproduce`."""

    COMMAND: ClassVar[str] = "evenhand reproduce"

    task: Annotated[str, Flag(choices=TABLE_SPECS, style="positional")]
    rows: Annotated[Texts, Flag("train only these", "MODEL", nargs="+")] = ()
    seeds: Annotated[PositiveInteger | None, Flag("runs for each row", "N")] = None
    grid: Annotated[Literal["full", "sample", "none"], Flag("of olid's audit")] = "full"
    out: Annotated[LocalPath, Flag("for the runs", "DIR")] = Path("runs/reproduce")
    tables: Annotated[LocalPath | None, Flag("for the tables (default: --out)", "DIR")] = None
    dry_run: Annotated[StrictBool, Flag("only the estimate and the table", style="enable")] = False


@dataclass(frozen=True)
class TuneOptions(ExperimentOptions):
    """The options of `evenhand tune`."""

    COMMAND: ClassVar[str] = "evenhand tune"

    task: Annotated[str, Flag(choices=TASKS)]
    model: Annotated[str, Flag(choices=SEARCH_SPACES)]
    trials: Annotated[PositiveInteger | None, Flag("default: the whole grid", "N")] = None
    epochs: Annotated[PositiveInteger | None, Flag("at most, in each trial", "N")] = None
    seed: SeedOption = RunOptions.seed
    out: Annotated[LocalPath | None, Flag("default: runs/tune-TASK-MODEL", "DIR")] = None
