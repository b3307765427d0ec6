"""Reading a pretrained checkpoint directory in the Hugging Face layout.

Only safetensors weights are read and no remote code is trusted, so a checkpoint can't run code.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file

from evenhand.models.config import MAX_SEQUENCE_LENGTH
from evenhand.models.model_config import TokenizerKind, TransformerConfig
from evenhand.models.pretrained.families import ENCODER_FAMILIES, Weights
from evenhand.utils.errors import InputError

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
SERIALIZED_TOKENIZER_FILE = "tokenizer.json"
VOCABULARY_FILES = ("vocab.txt", SERIALIZED_TOKENIZER_FILE)
TOKENIZER_FILES = (*VOCABULARY_FILES, "tokenizer_config.json")

SPECIAL_TOKENS = {"WordPiece": {"[CLS]", "[SEP]", "[UNK]"}, "BPE": {"<s>", "</s>"}}
CASED_TOKEN_PATTERN = re.compile("(##)?[a-z]*[A-Z][A-Za-z]*")
UNSUPPORTED_HINT = (
    f"pass a --checkpoint whose type is one of {', '.join(ENCODER_FAMILIES)}, "
    "saved with that type's standard tokenizer."
)


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's config and tokenizer. Its weights are read on demand."""

    directory: Path
    encoder_family: str
    transformer_config: TransformerConfig
    tokenizer_kind: TokenizerKind
    vocabulary: list[str]
    lowercase: bool
    merges: list[str]

    def read_weights(self) -> Weights:
        """Return the weights under the names that `Transformer.load_pretrained` reads.

        Raises:
            InputError: If the weights file is damaged.
        """
        with _translate_read_errors(self.directory):
            stored = load_file(self.directory / WEIGHTS_FILE)
        return ENCODER_FAMILIES[self.encoder_family].convert_weights(stored)


def list_checkpoint_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that a model is built from."""
    paths = (directory / name for name in (CONFIG_FILE, WEIGHTS_FILE, *TOKENIZER_FILES))
    return [path for path in paths if path.is_file()]


def open_checkpoint(directory: Path, name: str | None = None) -> Checkpoint:
    """Read and validate a checkpoint's config and tokenizer. The weights need not exist yet.

    Args:
        directory: The checkpoint directory.
        name: What error messages call the checkpoint, if not `directory`.

    Returns:
        The checkpoint.

    Raises:
        InputError: If the checkpoint is damaged or unsupported.
    """
    from evenhand.models.pretrained.libraries import get_tokenizer_config

    name = name or str(directory)
    family_name, transformer_config = read_encoder_config(directory, name)
    expected_kind = ENCODER_FAMILIES[family_name].tokenizer_kind
    with _translate_read_errors(directory):
        tokenizer = _load_tokenizer(directory)
        options = get_tokenizer_config(directory, local_files_only=True)
        kind = type(tokenizer.model).__name__
        if kind != expected_kind:
            raise InputError(
                f"The checkpoint {name} has a {kind} tokenizer, but a {family_name} model needs "
                f"{expected_kind}; {UNSUPPORTED_HINT}"
            )
        vocabulary = _list_tokens(tokenizer.get_vocab(with_added_tokens=False))
        if not SPECIAL_TOKENS[kind] <= set(vocabulary):
            raise ValueError("its vocabulary lacks the special tokens")
    pairs = json.loads(tokenizer.to_str())["model"]["merges"] if kind == "BPE" else []
    # Without the option, `transformers` lower-cases even for a vocabulary with capital letters.
    is_cased = any(map(CASED_TOKEN_PATTERN.fullmatch, vocabulary))
    return Checkpoint(
        directory,
        family_name,
        transformer_config,
        expected_kind,
        vocabulary,
        lowercase=options.get("do_lower_case", not is_cased),
        merges=[" ".join(pair) for pair in pairs],
    )


def read_encoder_config(directory: Path, name: str) -> tuple[str, TransformerConfig]:
    """Read and validate a checkpoint's config alone.

    Args:
        directory: The checkpoint directory.
        name: What error messages call the checkpoint.

    Returns:
        The encoder's key in `ENCODER_FAMILIES`, and its dimensions.

    Raises:
        InputError: If the config is damaged, or describes an unsupported model.
    """
    from evenhand.models.pretrained.libraries import transformers

    with _translate_read_errors(directory):
        stored, _ = transformers.PreTrainedConfig.get_config_dict(directory, local_files_only=True)
        family_name = stored["model_type"]
        if family_name not in ENCODER_FAMILIES:
            raise InputError(f"The checkpoint {name} is a {family_name} model; {UNSUPPORTED_HINT}")
        family = ENCODER_FAMILIES[family_name]
        config = transformers.AutoConfig.from_pretrained(
            directory, local_files_only=True, trust_remote_code=False
        )
        transformer_config = family.convert_config(config)
    if (activation := getattr(config, family.activation_key)) != "gelu":
        raise InputError(
            f"The checkpoint {name} has {activation} activations; pass a --checkpoint with gelu."
        )
    if transformer_config.max_positions < MAX_SEQUENCE_LENGTH:
        raise InputError(
            f"The checkpoint {name} accepts at most {transformer_config.max_positions} tokens; "
            f"pass a --checkpoint that accepts {MAX_SEQUENCE_LENGTH}."
        )
    return family_name, transformer_config


def _load_tokenizer(directory: Path) -> Any:
    """Return the checkpoint's `tokenizers.Tokenizer`."""
    from evenhand.models.pretrained.libraries import transformers

    # `AutoTokenizer` would rebuild a serialized tokenizer with the model type's algorithm.
    if (path := directory / SERIALIZED_TOKENIZER_FILE).is_file():
        backend = transformers.TokenizersBackend(tokenizer_file=str(path))  # type: ignore[no-untyped-call]
        return backend.backend_tokenizer
    return transformers.AutoTokenizer.from_pretrained(
        directory, local_files_only=True, trust_remote_code=False
    ).backend_tokenizer


def _list_tokens(token_ids: dict[str, int]) -> list[str]:
    """List the tokens by id. A duplicate line in `vocab.txt` leaves an id without a token."""
    tokens = {token_id: token for token, token_id in token_ids.items()}
    return [tokens.get(token_id, f"[no token {token_id}]") for token_id in range(max(tokens) + 1)]


@contextmanager
def _translate_read_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # `tokenizers` raises `Exception` itself.
        detail = " ".join(str(error).split())
        raise InputError(
            f"The checkpoint in {directory} is damaged ({detail}); delete it and fetch it again."
        ) from error
