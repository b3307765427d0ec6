"""The error message for a model file that exists but cannot be read."""

from evenhand.utils.errors import InputError


def convert_read_error(error: OSError) -> InputError:
    """Return an `InputError` that names the path and the cause of `error`."""
    hint = "grant this user read access" if isinstance(error, PermissionError) else "retry"
    return InputError(f"Can't read {error.filename} ({error.strerror}); {hint}.")
