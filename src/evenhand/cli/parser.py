"""Builds an argparse parser from a command's option fields. Values are validated afterwards."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from evenhand.config.fields import CommandOptions, HelpGroup, OptionField, get_option_fields
from evenhand.utils.errors import InputError


class OptionsParser(argparse.ArgumentParser):
    """A parser with one argument for each field of `options_type`."""

    def __init__(self, options_type: type[CommandOptions], description: str) -> None:
        super().__init__(
            options_type.COMMAND,
            description=description,
            allow_abbrev=False,
            suggest_on_error=True,
            argument_default=argparse.SUPPRESS,
        )
        self._fields = get_option_fields(options_type)
        groups: dict[HelpGroup | None, Any] = {None: self}
        for field in self._fields.values():
            if (group := field.find_metadata(HelpGroup)) and group not in groups:
                groups[group] = self.add_argument_group(group.title)
            settings = _build_argument_settings(field)
            if field.flag.style == "positional":
                groups[group].add_argument(field.name, **settings)
            else:
                # A required option can also come from the `--config` file.
                required = field.is_required and "config" not in self._fields
                groups[group].add_argument(
                    field.argument_name, dest=field.name, required=required, **settings
                )

    def parse_values(self, arguments: Sequence[str]) -> dict[str, object]:
        """Return the unvalidated values that `arguments` gives, by field name.

        Raises:
            InputError: If `arguments` doesn't match the command's grammar.
        """
        passthrough = {}
        for field in self._fields.values():
            if field.flag.style == "passthrough" and field.argument_name in arguments:
                index = arguments.index(field.argument_name)
                arguments, passthrough[field.name] = arguments[:index], arguments[index + 1 :]
        return vars(self.parse_args(arguments)) | passthrough

    def error(self, message: str) -> NoReturn:
        """Raise `message` as an `InputError`, without the usage text."""
        raise InputError(f"{message}; see `{self.prog} --help`.")


class _StoreOnceAction(argparse.Action):
    """Stores a value, and rejects a second occurrence, which argparse would let replace it."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if (previous := getattr(namespace, self.dest, None)) is not None:
            raise argparse.ArgumentError(
                self, f"given more than once ({previous!r} and {values!r}); pass one"
            )
        setattr(namespace, self.dest, values)


def _build_argument_settings(field: OptionField) -> dict[str, Any]:
    flag = field.flag
    if field.is_boolean:
        action = "store_true" if flag.style == "enable" else argparse.BooleanOptionalAction
        return {"action": action, "help": flag.help}
    help_text, default = flag.help, field.default
    if not field.is_required and default not in (None, ()):
        default_text = " ".join(map(repr, default)) if isinstance(default, tuple) else default
        help_text += f" (default: {default_text})"
    return {
        "action": {"once": _StoreOnceAction, "repeated": "append"}.get(flag.style, "store"),
        "choices": flag.get_choices(field.annotation) or None,
        "help": help_text or None,
        "metavar": flag.metavar,
        "nargs": flag.nargs,
    }
