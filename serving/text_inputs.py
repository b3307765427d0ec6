"""Validation of the `texts` argument of `Predictor.predict`."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

from evenhand.data.tables.source import MAX_CELL_CHARACTERS
from evenhand.utils.errors import InputError

TEXT_COLUMN = "text"


def iterate_texts(texts: Any) -> Iterator[str]:
    """Yield the strings to score, in order.

    Args:
        texts: A string, an ordered iterable of strings, or a table or mapping with a `text` column.

    Raises:
        InputError: `texts` is none of these, or a text exceeds `MAX_CELL_CHARACTERS`.
    """
    if _get_column_names(texts) is not None:
        texts = _select_text_column(texts)
    if hasattr(texts, "to_pylist"):  # Iterating over an Arrow array yields scalars, not strings.
        texts = texts.to_pylist()
    if isinstance(texts, str):
        texts = [texts]
    _check_ordered_iterable(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Text {index} is a {type(text).__name__}; give only strings.")
        if len(text) > MAX_CELL_CHARACTERS:
            raise InputError(
                f"Text {index} is over the limit of {MAX_CELL_CHARACTERS:,} characters; shorten it."
            )
        yield text


def _get_column_names(table: Any) -> list[Any] | None:
    """Return the column names of a mapping or an Arrow, pandas or Polars table, else None."""
    if isinstance(table, Mapping):
        return list(table)
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def _select_text_column(table: Any) -> Any:
    column_names = _get_column_names(table) or []
    if column_names.count(TEXT_COLUMN) != 1:
        raise InputError(
            f"texts is a {type(table).__name__} without exactly one column named {TEXT_COLUMN!r} "
            f"(it has {str(column_names[:10])[:200]}); pass the column to score, as in texts[name]."
        )
    column = table[TEXT_COLUMN]
    if _get_column_names(column) is not None:  # As in the result of `DataFrame.to_dict()`.
        raise InputError(
            f"texts[{TEXT_COLUMN!r}] is a {type(column).__name__}; pass a list of strings."
        )
    return column


def _check_ordered_iterable(texts: Any) -> None:
    type_name = type(texts).__name__
    if isinstance(texts, bytes | bytearray | memoryview):
        raise InputError(f"texts is a {type_name} object; decode it to a string.")
    if isinstance(texts, Set):
        raise InputError(f"texts is a {type_name}, which has no row order; pass a list of strings.")
    if (dimension_count := getattr(texts, "ndim", 1)) != 1:
        raise InputError(f"texts has {dimension_count} dimensions; pass one column of strings.")
    if not isinstance(texts, Iterable) and not hasattr(texts, "__getitem__"):
        raise InputError(f"texts is a {type_name}; pass a string or a list of strings.")
