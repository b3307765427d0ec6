"""Scoring texts for an audit over TF Serving's REST protocol."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests

from evenhand.models.batching import iterate_chunks
from evenhand.utils.errors import InputError
from evenhand.utils.network_errors import (
    MAX_DETAIL_CHARACTERS,
    describe_network_error,
    describe_status,
)

MAX_TEXTS_PER_REQUEST, REQUEST_TIMEOUT_SECONDS = 32, 300


class RestClient:
    """A client of one served model. `name` is its URL without credentials."""

    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/").removesuffix(":predict") + ":predict"
        self._session = requests.Session()
        parts = urlsplit(self._url)
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        if "/v1/models/" not in parts.path:
            raise InputError(
                "Give the model's whole address, as in http://host:8501/v1/models/NAME."
            )

    def fetch_predictions(self, texts: list[str]) -> list[Any]:
        """Request predictions in batches.

        Args:
            texts: The raw texts.

        Returns:
            The rows of the responses' `predictions`.

        Raises:
            InputError: If a request fails or a response has no predictions.
        """
        return [
            row
            for chunk in iterate_chunks(texts)
            for start in range(0, len(chunk), MAX_TEXTS_PER_REQUEST)
            for row in self._post_batch(chunk[start : start + MAX_TEXTS_PER_REQUEST])
        ]

    def _post_batch(self, texts: list[str]) -> list[Any]:
        try:
            response = self._session.post(
                self._url, json={"instances": texts}, timeout=REQUEST_TIMEOUT_SECONDS
            )
            if response.ok:
                return list(response.json()["predictions"])
        except requests.RequestException as error:
            raise self._build_error(describe_network_error(error)) from error
        except (KeyError, TypeError) as error:
            raise self._build_error("the response has no 'predictions' list") from error
        status = describe_status(response.status_code)
        cause = f"the server or a proxy answered {status}"
        with suppress(ValueError, KeyError, TypeError):  # A proxy's error page is not JSON.
            detail = " ".join(str(response.json()["error"]).split())[:MAX_DETAIL_CHARACTERS]
            cause = f"it answered {status}: {detail}"
        raise self._build_error(cause)

    def _build_error(self, cause: str) -> InputError:
        return InputError(
            f"No predictions came from {self.name} ({cause}); check the server, and repeat the "
            "command to resume."
        )
