"""How an option is declared: one annotated dataclass field, validated by pydantic.

The flag, its help, the TOML key and the Python keyword are all derived from that field.
"""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from pydantic import GetCoreSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from evenhand.utils.errors import InputError


@dataclass(frozen=True)
class CommandOptions:
    """The base of a command's options. Every field is annotated with a `Flag`."""

    COMMAND: ClassVar[str]


@dataclass(frozen=True)
class Flag:
    """An option's form on the command line.

    Attributes:
        help: The help text, to which the field's default is appended.
        metavar: The value's placeholder in the help.
        name: The flag, if it isn't derived from the field's name.
        choices: The accepted values, if the field's type isn't a `Literal`.
        style: `once` rejects a second occurrence, `repeated` collects occurrences, `passthrough`
            takes all remaining arguments, and `enable` is a boolean without a `--no-` form.
        nargs: The number of values, as in argparse.
    """

    help: str = ""
    metavar: str | None = None
    _: KW_ONLY
    name: str | None = None
    choices: Collection[str] = dataclasses.field(default=(), hash=False)
    style: Literal["plain", "positional", "once", "repeated", "passthrough", "enable"] = "plain"
    nargs: int | str | None = None

    def get_choices(self, annotation: object) -> Collection[str]:
        """Return the accepted values of a field of type `annotation`; empty if unrestricted."""
        literals = (each for each in _walk_type(annotation) if get_origin(each) is Literal)
        return self.choices or get_args(next(literals, None))

    def __get_pydantic_core_schema__(
        self, annotation: object, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        if choices := self.get_choices(annotation):
            return core_schema.no_info_plain_validator_function(partial(_check_choice, choices))
        return handler(annotation)


@dataclass(frozen=True)
class HelpGroup:
    """The section of `--help` that lists an option."""

    title: str


@dataclass(frozen=True)
class AppliesTo:
    """The condition under which an option has an effect.

    Attributes:
        predicate: From the command's options to a truth value.
        subject: Names what the option has no effect on. Formatted with the options' values.
    """

    predicate: Callable[[Any], object]
    subject: str


class Trait(Enum):
    """Further properties of a run's option."""

    INHERITED_BY_TEACHER = auto()
    NOT_STORED = auto()  # It applies to one command, so it is left out of `config.toml`.


@dataclass(frozen=True)
class OptionField:
    """An option's declaration, as read from its dataclass field."""

    name: str
    annotation: object
    default: object
    flag: Flag
    metadata: tuple[object, ...]

    @property
    def is_required(self) -> bool:
        return self.default is dataclasses.MISSING

    @property
    def is_boolean(self) -> bool:
        return bool in _walk_type(self.annotation)

    @property
    def argument_name(self) -> str:
        if self.flag.style == "positional":
            return self.flag.metavar or self.name
        return self.flag.name or format_flag(self.name)

    def find_metadata[T](self, kind: type[T]) -> T | None:
        """Return the field's annotation that is an instance of `kind`, if it has one."""
        return next((each for each in self.metadata if isinstance(each, kind)), None)

    def find_unmet_condition(self, options: CommandOptions) -> AppliesTo | None:
        """Return the field's `AppliesTo` if `options` don't satisfy it."""
        condition = self.find_metadata(AppliesTo)
        return condition if condition and not condition.predicate(options) else None


def get_option_fields(options_type: type[CommandOptions]) -> dict[str, OptionField]:
    """Return the declarations of `options_type`'s options, by name."""
    hints, declarations = get_type_hints(options_type, include_extras=True), {}
    for field in dataclasses.fields(options_type):
        annotation, *metadata = get_args(hints[field.name])
        flag = next(each for each in metadata if isinstance(each, Flag))
        declarations[field.name] = OptionField(
            field.name, annotation, field.default, flag, tuple(metadata)
        )
    return declarations


def validate_options[T: CommandOptions](options_type: type[T], values: Mapping[str, object]) -> T:
    """Validate and convert values from the command line, a TOML file or Python.

    Args:
        options_type: The command's options class.
        values: By field name. None selects the default.

    Returns:
        The options.

    Raises:
        InputError: If an option is unknown, missing or invalid.
    """
    fields = get_option_fields(options_type)
    for name, value in values.items():
        if name not in fields:
            argument = f"{format_flag(name)}={value}".splitlines()[0]
            message = f"There is no option {name!r} ({argument}){_suggest_match(name, fields)}"
            raise _create_usage_error(options_type, message)
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return TypeAdapter(options_type).validate_python(given)
    except ValidationError as error:
        details = error.errors()[0]
        message = _describe_error(fields[str(details["loc"][0])].argument_name, details)
        raise _create_usage_error(options_type, message) from error


def validate_option(options_type: type[CommandOptions], name: str, value: object) -> Any:
    """Return the converted `value` of the single option `name`, or raise `InputError`."""
    field = get_option_fields(options_type)[name]
    annotation: Any = Annotated[field.annotation, *field.metadata]
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        message = _describe_error(field.argument_name, error.errors()[0])
        raise _create_usage_error(options_type, message) from error


def check_applicability(options: CommandOptions) -> None:
    """Raise `InputError` if an option that has no effect differs from its default."""
    values = vars(options)
    for name, field in get_option_fields(type(options)).items():
        if values[name] != field.default and (condition := field.find_unmet_condition(options)):
            subject = condition.subject.format_map(values)
            raise InputError(f"{field.argument_name} has no effect on {subject}; leave it out.")


def format_flag(name: str) -> str:
    """Return the flag of the option `name`, as in `--batch-size`."""
    return "--" + name.replace("_", "-")


def _walk_type(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _walk_type(argument)


def _check_choice(choices: Collection[str], value: object) -> str:
    if (text := str(value)) not in choices:
        raise ValueError(
            f"invalid choice {text!r}{_suggest_match(text, choices)} "
            f"(choose from {', '.join(choices)})"
        )
    return text


def _suggest_match(text: str, candidates: Collection[str]) -> str:
    matches = difflib.get_close_matches(text, candidates, 1)
    return f", maybe you meant {matches[0]!r}" if matches else ""


def _create_usage_error(options_type: type[CommandOptions], message: str) -> InputError:
    return InputError(f"{message}; see `{options_type.COMMAND} --help`.")


def _describe_error(argument_name: str, details: ErrorDetails) -> str:
    if details["type"] == "missing":
        return f"{argument_name} is required"
    if details["type"] == "value_error":
        return f"argument {argument_name}: {details['ctx']['error']}"
    expectation = details["msg"].removeprefix("Input ").partition(",")[0]
    return f"argument {argument_name}: {details['input']!r} {expectation}"
