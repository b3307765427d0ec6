"""Hugging Face's libraries, configured before they load: no telemetry and no start-up messages.

They are slow to import, so import this module inside the function that needs it.
"""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # It would log every retry of a download.

import huggingface_hub
import transformers
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils.tqdm import disable_progress_bars
from transformers.models.auto.tokenization_auto import get_tokenizer_config

# A timeout that is set very high, to mean none, overflows in the HTTP library's call to `poll`.
MAX_TIMEOUT_SECONDS = 86_400
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)

__all__ = [
    "HfHubHTTPError",
    "disable_progress_bars",
    "get_tokenizer_config",
    "huggingface_hub",
    "transformers",
]
