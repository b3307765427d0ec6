"""How a component, its typed artifacts and the graph of steps are declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, get_type_hints

from evenhand.utils.hashing import MANIFEST_FILE
from evenhand.utils.typed_files import JsonFile, TypedPath

# Every option and every setting derived from the options, by name.
type PipelineConfig = Mapping[str, object]


class CacheKey(TypedDict):
    """Everything that can change a step's result. Each value is a hash or plain data."""

    config: dict[str, object] | None
    sources: list[str]
    code: str
    packages: dict[str, str]
    inputs: NotRequired[dict[str, str]]


class StepManifest(CacheKey):
    """The record of one finished step."""

    format_version: int
    step: str
    notice: str | None
    output: str
    seconds: float
    finished_at: NotRequired[float]


class Artifact:
    """A step's output directory. A subclass declares its files as `TypedPath` attributes."""

    KIND: ClassVar[Literal["Artifact", "Dataset", "Model"]] = "Artifact"
    manifest = JsonFile(MANIFEST_FILE, StepManifest)

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def list_published_names(cls) -> list[str]:
        """Return the names of the files that are copied to the top of the run directory."""
        files = (each for each in vars(cls).values() if isinstance(each, TypedPath))
        return [file.name for file in files if file.is_published]


class MetricsArtifact(Artifact):
    """An artifact with scalar results that an orchestrator can display."""

    def read_scalar_metrics(self) -> dict[str, float]:
        """Return the results by name."""
        raise NotImplementedError


class CachePolicy(Enum):
    """When a runner may reuse or replace a step's stored output."""

    # Recomputed whenever its cache key changes.
    RECOMPUTE = auto()
    # Its config and sources determine the model, so changing them needs `--overwrite`.
    PROTECT_CONFIG = auto()
    # Any change to its cache key needs `--overwrite`, and an interrupted attempt resumes.
    PROTECT_AND_RESUME = auto()
    # It reads or changes the serving directory, so it always runs.
    NEVER_CACHE = auto()


@dataclass(frozen=True)
class Component:
    """A function `(config, *input artifacts, output artifact)`, with how to run and cache it.

    The annotations declare the types. `config` is optional, and is a dataclass whose fields are
    filled by name from the `PipelineConfig`. The step is named after the function's module.

    Attributes:
        function: The component's work.
        cache_policy: When its output may be reused or replaced.
        workload: Selects the resources that a cluster reserves for it.
        find_sources: From the config to the external files that it reads, downloading them if
            necessary. They enter the cache key by content.
        location_fields: Config fields that only locate those files, and aren't in the cache key.
    """

    function: Callable[..., None]
    cache_policy: CachePolicy = CachePolicy.RECOMPUTE
    workload: Literal["light", "scoring", "training"] = "light"
    find_sources: Callable[[Any], list[Path]] = lambda config: []
    location_fields: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.function.__module__.rpartition(".")[2]

    @property
    def config_type(self) -> Any:
        return self._parameter_types.get("config")

    @property
    def input_types(self) -> dict[str, type[Artifact]]:
        types = self._parameter_types
        return {name: types[name] for name in types if name not in ("config", "output", "return")}

    @property
    def output_type(self) -> type[Artifact]:
        output_type: type[Artifact] = self._parameter_types["output"]
        return output_type

    @cached_property
    def _parameter_types(self) -> dict[str, Any]:
        return get_type_hints(self.function)


def component(**settings: Any) -> Callable[[Callable[..., None]], Component]:
    """Declare the decorated function as a `Component` with the given attributes."""
    return lambda function: Component(function, **settings)


@dataclass(frozen=True, eq=False)
class Step:
    """A component with its config, and the steps that produce its inputs."""

    component: Component
    config: Any
    inputs: Mapping[str, Step]


@dataclass
class Pipeline:
    """Steps in execution order."""

    config: PipelineConfig
    steps: list[Step] = field(default_factory=list)

    def add_step(self, component: Component, *inputs: Step) -> Step:
        """Append a step.

        Args:
            component: What the step runs.
            *inputs: The producers of its input artifacts, in the order of its parameters.

        Returns:
            The step, to pass to later ones.

        Raises:
            TypeError: If the producers' output types aren't the component's input types.
        """
        actual = [step.component.output_type for step in inputs]
        if actual != (expected := list(component.input_types.values())):
            raise TypeError(f"The {component.name} step expects {expected}, but got {actual}.")
        config = None
        if config_type := component.config_type:
            values = {each.name: self.config[each.name] for each in fields(config_type)}
            config = config_type(**values)
        named_inputs = dict(zip(component.input_types, inputs, strict=True))
        self.steps.append(Step(component, config, named_inputs))
        return self.steps[-1]

    def get_step(self, component: Component) -> Step:
        """Return the step that runs `component`."""
        return next(step for step in self.steps if step.component is component)
