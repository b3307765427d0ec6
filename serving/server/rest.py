"""TF Serving's REST protocol: paths, row and column request formats, and responses.

It follows TF Serving's `api_rest.md`, `json_tensor.cc` and `http_rest_api_util.cc`. No error
message contains a request's text.
"""

import base64
import gzip
import io
import json
import re
import zlib
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from evenhand.data.tables.source import MAX_CELL_CHARACTERS
from evenhand.models.predictions import Predictions

MAX_BODY_BYTES, MAX_TEXTS = 2 << 20, 1024
SIGNATURE_NAME, INPUT_NAME = "serving_default", "text"

_MODEL_PATH = (
    "(?i)/v1/models/(?P<name>[^/:]+)"
    "(?:/versions/(?P<version>[0-9]{1,18})|/labels/(?P<label>[^/:]+))?"
)
PATH_PATTERNS = {
    "POST": re.compile(_MODEL_PATH + ":(?P<action>predict)"),
    "GET": re.compile(_MODEL_PATH + "(?:/(?P<action>metadata))?"),
}

type Signatures = dict[str, dict[str, object]]  # Each `SignatureDef` as JSON, by name.


class VersionStatus(TypedDict):
    """TF Serving's `ModelVersionStatus` message."""

    version: str
    state: Literal["AVAILABLE", "END"]
    status: dict[str, str]


class RequestError(Exception):
    """An error response with the HTTP status code `status`."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class PredictRequest:
    """A parsed `:predict` request."""

    texts: list[str]
    is_row_format: bool  # `instances` and `predictions`, rather than `inputs` and `outputs`.

    def format_response(self, predictions: Predictions) -> dict[str, object]:
        """Return the response body for `predictions`, in the request's format."""
        columns: dict[str, list[Any]] = {
            "label": predictions.labels,
            "probabilities": predictions.probabilities.tolist(),
            "harmful": predictions.harmful.tolist(),
        }
        if not self.is_row_format:
            return {"outputs": columns}
        rows = zip(*columns.values(), strict=True)
        return {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]}


def decompress_body(body: bytes) -> bytes:
    """Decompress a gzip body, reading no further than `MAX_BODY_BYTES`.

    Raises:
        RequestError: 400 if `body` is not gzip, or 413 if its content exceeds the limit.
    """
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as file:
            content = file.read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise RequestError("Content-Encoding is gzip, but the body is not valid gzip") from error
    if len(content) > MAX_BODY_BYTES:
        raise RequestError(f"A request may have {MAX_BODY_BYTES:,} bytes after decompression", 413)
    return content


def parse_predict_request(body: bytes) -> PredictRequest:
    """Parse the JSON `body` of a `:predict` request.

    Raises:
        RequestError: 400 if it is malformed, or 413 if it exceeds a limit.
    """
    try:
        request = json.loads(body.decode("utf-8-sig", "ignore"))  # The graph drops bad bytes too.
    except (ValueError, RecursionError) as error:
        raise RequestError(f"JSON Parse error: {error}") from error
    if not isinstance(request, dict):
        raise RequestError("The request is not a JSON object")
    if request.get("signature_name", "") not in ("", SIGNATURE_NAME):
        raise RequestError(f'The only serving signature is "{SIGNATURE_NAME}"')
    if ("instances" in request) == ("inputs" in request):
        raise RequestError("Expecting exactly one of the keys 'inputs' and 'instances'")
    values = (
        _parse_row_format(request["instances"])
        if "instances" in request
        else _parse_column_format(request["inputs"])
    )
    if len(values) > MAX_TEXTS:
        raise RequestError(f"A request may hold {MAX_TEXTS:,} texts", 413)
    return PredictRequest(list(map(_parse_text, values)), "instances" in request)


def _parse_row_format(instances: Any) -> list[Any]:
    if not isinstance(instances, list) or not instances:
        raise RequestError("'instances' must be a list of one or more values")
    if not _has_named_inputs(instances[0]):
        return instances
    if not all(_has_named_inputs(each) and each.keys() == {INPUT_NAME} for each in instances):
        raise RequestError(f"Each object in 'instances' must have the one key '{INPUT_NAME}'")
    return [each[INPUT_NAME] for each in instances]


def _parse_column_format(inputs: Any) -> list[Any]:
    column = inputs.get(INPUT_NAME) if _has_named_inputs(inputs) else inputs
    if not isinstance(column, list):
        raise RequestError(f"'inputs' must be a list, or an object with the list '{INPUT_NAME}'")
    return column


def _has_named_inputs(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _parse_text(value: Any) -> str:
    if isinstance(value, dict) and not _has_named_inputs(value):
        try:
            padded = value["b64"].rstrip("=") + "=" * (-len(value["b64"].rstrip("=")) % 4)
            value = base64.b64decode(padded, validate=True).decode(errors="ignore")
        except (ValueError, AttributeError) as error:
            raise RequestError("Unable to base64 decode") from error
    if not isinstance(value, str):
        raise RequestError('Each text must be a string, or {"b64": string}')
    if len(value) > MAX_CELL_CHARACTERS:
        raise RequestError(f"A text may have {MAX_CELL_CHARACTERS:,} characters", 413)
    return value


def format_version_status(version: int, failure: str | None = None) -> VersionStatus:
    """Return the status of `version`, which is available unless it has a `failure` message."""
    status = {"error_code": "OK" if failure is None else "UNKNOWN", "error_message": failure or ""}
    state: Literal["AVAILABLE", "END"] = "AVAILABLE" if failure is None else "END"
    return {"version": str(version), "state": state, "status": status}


def format_model_metadata(name: str, version: int, signatures: Signatures) -> dict[str, object]:
    """Return the `/metadata` response body for `version` of the model `name`."""
    return {
        "model_spec": {"name": name, "signature_name": "", "version": str(version)},
        "metadata": {"signature_def": {"signature_def": signatures}},
    }
