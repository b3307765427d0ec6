"""The options of a pipeline run, locally or on a cluster."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import StrictBool

from evenhand.config.fields import AppliesTo, CommandOptions, Flag, HelpGroup, Trait
from evenhand.config.value_types import (
    DropoutRate,
    EncodingName,
    Fraction,
    LearningRate,
    LocalPath,
    ModelName,
    NonNegativeInteger,
    OneOrMoreTexts,
    PercentagePoints,
    PositiveInteger,
    Seed,
    Text,
)
from evenhand.data.datasets.registry import CUSTOM_TASK, TASKS
from evenhand.models.config import AugmentationMethod, ModelSpec, StrategyName, TrainingConfig
from evenhand.models.presets import DEFAULT_MODEL, MODELS

CLASS_WEIGHT_POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}

CUSTOM_DATA = HelpGroup("your own data, with --task custom --data FILE")
TRAINING = HelpGroup("training (each model has its own defaults)")
THRESHOLD = HelpGroup("the threshold (default: for the best macro-F1)")
GATE = HelpGroup("the gate")
CLUSTER = HelpGroup("the cluster")

_MODEL = "the model {model}"
IF_CUSTOM_TASK = AppliesTo(lambda run: run.task == CUSTOM_TASK, "the task {task}")
IF_TRANSFORMER = AppliesTo(lambda run: run.model_spec.checkpoint, _MODEL)
IF_GLOVE = AppliesTo(lambda run: run.model_spec.glove, _MODEL)
IF_STUDENT = AppliesTo(lambda run: run.model_spec.teacher, _MODEL)
IF_NEURAL = AppliesTo(lambda run: isinstance(run.model_spec.training, TrainingConfig), _MODEL)
IF_RELATED_DATA = AppliesTo(lambda run: run.uses_related_data, _MODEL + " with the task {task}")

INHERITED, NOT_STORED = Trait.INHERITED_BY_TEACHER, Trait.NOT_STORED

# Options that several commands share.
DataOption = Annotated[LocalPath | None, Flag("the data (default: in $EVENHAND_DATA or data/raw)")]
GloveOption = Annotated[LocalPath | None, Flag("GloVe vectors, as .txt or .zip", "FILE")]
CheckpointOption = Annotated[Text | None, Flag("another encoder: a hub name or a directory")]
ProtocolOption = Annotated[Literal["short", "paper"], Flag("paper: the published schedule")]
SeedOption = Annotated[Seed, Flag("the random seed", "N")]
TextColumnOption = Annotated[Text, Flag("the column of texts", "NAME")]
EncodingOption = Annotated[EncodingName | None, Flag("overrides the detected encoding", "NAME")]
SheetOption = Annotated[Text | None, Flag("if several in an xlsx file have the columns", "NAME")]
BenignOption = Annotated[Text | None, Flag("the label of harmless texts", "LABEL")]
GapLimitOption = Annotated[PercentagePoints, Flag("the limit for author cues", "POINTS")]
MentionLimitOption = Annotated[PercentagePoints, Flag("the limit for harmless mentions", "POINTS")]
FamiliesOption = Annotated[LocalPath | None, Flag("more templates and groups to audit", "DIR")]


@dataclass(frozen=True)
class RunOptions(CommandOptions):
    """The options of `evenhand` and `evenhand.run`. None keeps the model's or task's setting."""

    COMMAND: ClassVar[str] = "evenhand"

    task: Annotated[str, Flag(choices=(*TASKS, CUSTOM_TASK)), INHERITED]
    data: Annotated[DataOption, INHERITED] = None
    model: Annotated[str, Flag("%(choices)s", "NAME", choices=MODELS)] = DEFAULT_MODEL
    out: Annotated[LocalPath | None, Flag("default: runs/TASK-MODEL", "RUN")] = None
    seed: Annotated[SeedOption, INHERITED] = 0
    config: Annotated[
        LocalPath | None, Flag("options in TOML; flags override them", "FILE"), NOT_STORED
    ] = None
    overwrite: Annotated[
        StrictBool, Flag("replace a different finished run in --out"), INHERITED, NOT_STORED
    ] = False
    runner: Annotated[
        Literal["local", "kfp"], Flag("kfp: Kubeflow's runner, on this machine"), INHERITED
    ] = "local"
    protocol: ProtocolOption = "short"
    checkpoint: Annotated[CheckpointOption, IF_TRANSFORMER] = None
    glove: Annotated[GloveOption, IF_GLOVE] = None

    text_column: Annotated[TextColumnOption, CUSTOM_DATA, IF_CUSTOM_TASK, INHERITED] = "text"
    label_column: Annotated[
        OneOrMoreTexts,
        Flag("the column of labels; repeat it for independent labels", "NAME", style="repeated"),
        CUSTOM_DATA,
        IF_CUSTOM_TASK,
        INHERITED,
    ] = "label"
    benign: Annotated[BenignOption, CUSTOM_DATA, IF_CUSTOM_TASK, INHERITED] = None
    test_data: Annotated[
        LocalPath | None,
        Flag("rows to test on, with the same columns", "FILE"),
        CUSTOM_DATA,
        IF_CUSTOM_TASK,
        INHERITED,
    ] = None
    split_column: Annotated[
        Text | None,
        Flag("holds train, validation (or dev) or test", "NAME"),
        CUSTOM_DATA,
        IF_CUSTOM_TASK,
        INHERITED,
    ] = None
    group_column: Annotated[
        Text | None,
        Flag("rows with the same value stay in one split", "NAME"),
        CUSTOM_DATA,
        IF_CUSTOM_TASK,
        INHERITED,
    ] = None
    split_seed: Annotated[
        Seed, Flag("the seed of the split", "N"), CUSTOM_DATA, IF_CUSTOM_TASK, INHERITED
    ] = 0
    encoding: Annotated[EncodingOption, CUSTOM_DATA, IF_CUSTOM_TASK, INHERITED] = None
    sheet: Annotated[SheetOption, CUSTOM_DATA, IF_CUSTOM_TASK, INHERITED] = None

    augment: Annotated[AugmentationMethod | None, Flag(), TRAINING] = None
    teacher: Annotated[
        LocalPath | None, Flag("for fast (default: train best first)", "RUN"), TRAINING, IF_STUDENT
    ] = None
    related_data: Annotated[
        LocalPath | None,
        Flag("EDOS, for best and fast on EXIST", "PATH"),
        TRAINING,
        IF_RELATED_DATA,
        INHERITED,
    ] = None
    epochs: Annotated[PositiveInteger | None, Flag(metavar="N"), TRAINING, IF_NEURAL] = None
    batch_size: Annotated[PositiveInteger | None, Flag(metavar="N"), TRAINING, IF_NEURAL] = None
    learning_rate: Annotated[LearningRate | None, Flag(metavar="RATE"), TRAINING, IF_NEURAL] = None
    freeze_layers: Annotated[
        NonNegativeInteger | None,
        Flag("and the embeddings, if above 0", "N"),
        TRAINING,
        IF_TRANSFORMER,
    ] = None
    class_weights: Annotated[str | None, Flag(choices=CLASS_WEIGHT_POWERS), TRAINING, IF_NEURAL] = (
        None
    )
    dropout: Annotated[DropoutRate | None, Flag(metavar="RATE"), TRAINING, IF_NEURAL] = None
    hidden_units: Annotated[
        NonNegativeInteger | None, Flag("in the layer before the output", "N"), TRAINING, IF_NEURAL
    ] = None
    mitigate: Annotated[
        StrictBool | None,
        Flag("train against bias (on in the presets)"),
        TRAINING,
        IF_TRANSFORMER,
    ] = None
    strategy: Annotated[StrategyName, Flag("from tf.distribute"), TRAINING, IF_NEURAL] = "none"

    calibrate: Annotated[
        StrictBool | None, Flag("without it: raw probabilities, the likeliest class"), THRESHOLD
    ] = None
    target_precision: Annotated[Fraction | None, Flag(metavar="FRACTION"), THRESHOLD] = None
    target_recall: Annotated[Fraction | None, Flag(metavar="FRACTION"), THRESHOLD] = None

    audit: Annotated[StrictBool, Flag("without it: stop after scoring, and push nothing"), GATE] = (
        True
    )
    gap_limit: Annotated[GapLimitOption, GATE] = 1.0
    mention_limit: Annotated[MentionLimitOption, GATE] = 5.0
    families: Annotated[FamiliesOption, GATE] = None
    unlabelled: Annotated[LocalPath | None, Flag("more texts to audit on", "FILE"), GATE] = None
    allow_undecided: Annotated[
        StrictBool, Flag("push a model whose verdict is undecided"), GATE, NOT_STORED
    ] = False
    serving_dir: Annotated[LocalPath | None, Flag("to push to", "DIR"), GATE] = Path("runs/serving")
    name: Annotated[
        ModelName | None, Flag("to push under (default: the task, or the file's name)"), GATE
    ] = None

    @property
    def model_spec(self) -> ModelSpec:
        return MODELS[self.model]

    @property
    def run_directory(self) -> Path:
        return self.out or Path("runs") / f"{self.task}-{self.model}"

    @property
    def uses_related_data(self) -> bool:
        task = TASKS.get(self.task)
        return (
            self.model_spec.use_related_data and task is not None and task.related_task is not None
        )


@dataclass(frozen=True)
class ClusterConfig:
    """The image, the volume and the training step's resources on Kubeflow."""

    image: Annotated[Text, Flag("built from serving/kubeflow/Dockerfile"), CLUSTER] = (
        f"evenhand:{version('evenhand')}"
    )
    volume: Annotated[
        Text | None, Flag("a PersistentVolumeClaim to mount at /mnt/evenhand", "CLAIM"), CLUSTER
    ] = None
    cpus: Annotated[PositiveInteger, Flag("for training", "N"), CLUSTER] = 4
    memory: Annotated[PositiveInteger, Flag("for training", "GIB"), CLUSTER] = 8
    gpus: Annotated[NonNegativeInteger, Flag("for training", "N"), CLUSTER] = 0


@dataclass(frozen=True)
class CompileOptions(ClusterConfig, RunOptions):
    """The options of `evenhand compile`."""

    COMMAND: ClassVar[str] = "evenhand compile"

    out: Annotated[LocalPath, Flag("the YAML file", "FILE")] = Path("pipeline.yaml")
    serving_dir: Annotated[
        LocalPath | None, Flag("default: on the --volume, or else an artifact", "DIR"), GATE
    ] = None
    submit: Annotated[
        Text | None, Flag("also start it, on Kubeflow Pipelines at this URL", "URL"), CLUSTER
    ] = None
    namespace: Annotated[Text | None, Flag("to submit to, on a multi-user cluster"), CLUSTER] = None
