"""Loading a SavedModel after checking that it has no side effects.

A TensorFlow graph is a program, and can contain ops that read files, write them or call Python.
"""

import re
import traceback
from pathlib import Path
from typing import Any

from evenhand.models.backend import op_def_registry, saved_model_pb2, tf
from evenhand.serving.fork_safety import check_not_forked
from evenhand.serving.read_errors import convert_read_error
from evenhand.utils.errors import EvenhandError, InputError

# The stateful ops that a model needs: variables, tables, control flow and restoring weights.
ALLOWED_STATEFUL_OPS = {
    *("Assert", "If", "While", "Case", "StatefulPartitionedCall", "RestoreV2"),
    *("VarHandleOp", "ReadVariableOp", "AssignVariableOp", "ResourceGather", "DisableCopyOnRead"),
    *("VarIsInitializedOp", "HashTableV2", "LookupTableFindV2", "LookupTableImportV2"),
    "LookupTableSizeV2",
}
# These access files or call Python, but TensorFlow does not mark them as stateful.
DENIED_OPS = {"ReadFile", "MatchingFiles", "ImmutableConst", "PyFuncStateless"}
SAVER_PREFIX, SAVER_OPS = "__inference__traced_save_", {"SaveV2", "MergeV2Checkpoints"}
# Python, TensorFlow, libstdc++, the C library and protobuf each report a failed allocation
# differently, and TensorFlow rethrows those under other types.
OUT_OF_MEMORY_PATTERN = re.compile(
    r"MemoryError|ResourceExhaustedError|OOM when|bad_alloc|Cannot allocate memory|alloc failed"
)


def load_graph(directory: Path) -> Any:
    """Load the SavedModel in `directory`.

    Raises:
        InputError: The model is damaged or unreadable, or has an op with side effects.
        EvenhandError: Memory ran out, or the process was forked after TensorFlow started.
    """
    check_not_forked()
    try:
        forbidden = _find_forbidden_ops(read_meta_graph(directory))
        if not forbidden:
            return tf.saved_model.load(str(directory))
    except Exception as error:  # Which type it is depends on which file is damaged.
        raise _diagnose_load_error(directory, error) from error
    raise InputError(
        f"The model in {directory} has ops that can act outside it "
        f"({', '.join(sorted(forbidden))}), so it was not loaded."
    )


def read_meta_graph(directory: Path) -> Any:
    """Return the only `MetaGraphDef` of the SavedModel in `directory`."""
    saved_model = saved_model_pb2.SavedModel.FromString((directory / "saved_model.pb").read_bytes())
    (meta_graph,) = saved_model.meta_graphs
    return meta_graph


def _diagnose_load_error(directory: Path, error: Exception) -> EvenhandError:
    if _is_out_of_memory(error):
        return EvenhandError(
            f"There is not enough memory to load the model in {directory}; "
            "free some memory or raise the process's memory limit."
        )
    # TensorFlow reports a file that it cannot open as missing, so open each one to find the cause.
    try:
        for path in (directory / "saved_model.pb", *(directory / "variables").iterdir()):
            path.open("rb").close()
    except FileNotFoundError, IsADirectoryError, NotADirectoryError:
        pass
    except OSError as read_error:
        return convert_read_error(read_error)
    return InputError(
        f"The model in {directory} is damaged ({type(error).__name__}); "
        "copy it again, or repeat the run that made it."
    )


def _is_out_of_memory(error: BaseException | None) -> bool:
    if error is None:
        return False
    description = "".join(traceback.format_exception_only(error))
    return bool(OUT_OF_MEMORY_PATTERN.search(description)) or _is_out_of_memory(error.__context__)


def _find_forbidden_ops(meta_graph: Any) -> set[str]:
    graph, forbidden = meta_graph.graph_def, set()
    functions = {each.signature.name: each.node_def for each in graph.library.function}
    for name, nodes in [("", graph.node), *functions.items()]:
        allowed = (
            ALLOWED_STATEFUL_OPS | SAVER_OPS
            if name.startswith(SAVER_PREFIX)
            else ALLOWED_STATEFUL_OPS
        )
        forbidden |= {op for op in {node.op for node in nodes} - allowed if _has_side_effects(op)}
    # Every SavedModel has a save function, but loading and scoring must not be able to call it.
    callable_names = [
        *meta_graph.object_graph_def.concrete_functions,
        *(name for nodes in functions.values() for node in nodes for name in _list_callees(node)),
    ]
    if any(name.startswith(SAVER_PREFIX) for name in callable_names):
        forbidden.add("SaveV2")
    return forbidden


def _has_side_effects(op: str) -> bool:
    definition = op_def_registry.get(op)
    return op in DENIED_OPS or bool(definition and definition.is_stateful)


def _list_callees(node: Any) -> list[str]:
    functions = (each for attr in node.attr.values() for each in (attr.func, *attr.list.func))
    return [node.op, *(function.name for function in functions)]
