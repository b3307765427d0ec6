"""TensorFlow and Keras, configured before they load and with their start-up logs suppressed."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if platform.machine() == "x86_64":
    # TensorFlow leaves oneDNN off on older AMD processors, where it is still a fifth faster.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def _silence_native_stderr() -> Iterator[None]:
    """TensorFlow's C++ writes to descriptor 2 before it reads its own log level."""
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null:
            os.dup2(null.fileno(), 2)
            yield
    finally:
        os.dup2(original, 2)
        os.close(original)


with _silence_native_stderr():
    import keras
    import tensorflow as tf
    import tensorflow_text as tf_text
    from tensorflow.core.protobuf import saved_model_pb2
    from tensorflow.python.framework import op_def_registry
    from tensorflow_text.python.ops.regex_split_ops import gen_regex_split_ops

    tf.config.list_physical_devices()  # Probes for CUDA, and logs to descriptor 2.

tf.get_logger().setLevel("ERROR")

__all__ = [
    "gen_regex_split_ops",
    "get_training_precision",
    "keras",
    "op_def_registry",
    "saved_model_pb2",
    "tf",
    "tf_text",
    "use_dtype_policy",
]


def _read_cpu_flags() -> set[str]:
    """Return the CPU's feature flags, or an empty set if a GPU is used."""
    cpuinfo = Path("/proc/cpuinfo")
    on_cpu = cpuinfo.exists() and not tf.config.list_physical_devices("GPU")
    return set(cpuinfo.read_text().split()) if on_cpu else set()


if _read_cpu_flags() & {"avx2", "avx512f"} == {"avx2"}:
    # Without AVX-512, oneDNN's fused MatMul and BiasAdd takes up to twice as long as both ops.
    tf.config.optimizer.set_experimental_options({"remapping": False})


def get_training_precision() -> str:
    """Return the Keras dtype policy for training: bfloat16 only if the CPU supports it natively."""
    return "mixed_bfloat16" if _read_cpu_flags() & {"avx512_bf16", "amx_bf16"} else "float32"


@contextmanager
def use_dtype_policy(name: str) -> Iterator[None]:
    """Apply the dtype policy `name` to the layers that are created inside the block."""
    original = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(original)
