"""Options as a TOML file, whose keys are the flags' names."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from evenhand.config.fields import (
    CommandOptions,
    Trait,
    get_option_fields,
    validate_option,
    validate_options,
)
from evenhand.config.options import RunOptions
from evenhand.utils.atomic import atomic_write
from evenhand.utils.errors import InputError
from evenhand.utils.run_files import RUN_CONFIG_FILE, RUN_RECORD_FILE


def load_options[T: CommandOptions](options_type: type[T], values: Mapping[str, object]) -> T:
    """Validate a command's options, over those in the TOML file that `values["config"]` names.

    Args:
        options_type: The command's options class.
        values: By field name. None selects the file's value, or else the default.

    Returns:
        The options.

    Raises:
        InputError: If the file is unreadable, or an option is unknown, missing or invalid.
    """
    values = _normalize_keys(options_type, values)
    if "config" in get_option_fields(options_type) and values.get("config") is not None:
        stored = read_config(validate_option(options_type, "config", values["config"]))
        overrides = {name: value for name, value in values.items() if value is not None}
        values = _normalize_keys(options_type, stored) | overrides
    return validate_options(options_type, values)


def read_config(path: Path) -> dict[str, object]:
    """Return the unvalidated values in the TOML file `path`.

    Raises:
        InputError: If the file is unreadable or isn't TOML.
    """
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Can't read {path} ({error.strerror}); check the path.") from error
    except ValueError as error:
        raise InputError(f"{path} isn't valid TOML ({error}).") from error
    if path.name == RUN_CONFIG_FILE and path.with_name(RUN_RECORD_FILE).exists():
        values.pop("allow-undecided", None)  # Run directories of 0.4.1 and earlier store it.
    return values


def write_config(path: Path, options: RunOptions) -> None:
    """Write `options` to `path`, with absolute paths, so that the file repeats the run anywhere."""
    values = vars(options) | {"out": options.run_directory}
    if options.checkpoint and Path(options.checkpoint).is_dir():
        values["checkpoint"] = Path(options.checkpoint)
    stored = {
        name.replace("_", "-"): str(value.absolute()) if isinstance(value, Path) else value
        for name, field in get_option_fields(RunOptions).items()
        if (value := values[name]) is not None
        and Trait.NOT_STORED not in field.metadata
        and not field.find_unmet_condition(options)
    }
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(tomli_w.dumps(stored), encoding="utf-8")


def _normalize_keys(
    options_type: type[CommandOptions], values: Mapping[str, object]
) -> dict[str, object]:
    """Convert flag names to field names, and `no-audit = true` to `audit = false`."""
    fields = get_option_fields(options_type)
    negations = {f"no_{name}": name for name, field in fields.items() if field.is_boolean}
    normalized: dict[str, object] = {}
    for key, value in values.items():
        name = key.replace("-", "_")
        normalized |= (
            {negations[name]: False} if name in negations and value is True else {name: value}
        )
    return normalized
