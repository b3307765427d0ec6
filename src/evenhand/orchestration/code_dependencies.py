"""The code, shipped files and libraries that one function can reach, found without importing it.

The unit is a top-level definition, so an edit elsewhere in the same module changes nothing. Neither
do comments, formatting, docstrings, log calls or error messages.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from evenhand.utils.resources import PACKAGE_DIRECTORY, get_resource_path

PACKAGE_NAME = "evenhand"
# These modules report progress and errors, or declare components, and can't change a result.
IGNORED_MODULES = ("evenhand.utils.errors", "evenhand.utils.progress", "evenhand.components.base")


@dataclass
class CodeDependencies:
    """What a function depends on.

    Attributes:
        definitions: The normalized syntax tree of each reachable definition.
        resources: The reachable arguments of `get_resource_path`.
        libraries: The top-level names of the reachable imports from outside the package.
    """

    definitions: set[str] = field(default_factory=set)
    resources: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _ParsedModule:
    statements: dict[str, list[ast.stmt]]  # By the name that they bind; "" for side effects.
    imports: dict[str, str]  # From each imported name to its qualified name.


class _Normalizer(ast.NodeTransformer):
    """Removes the syntax that can't change a result."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Constant() | ast.Call(func=ast.Attribute(value=ast.Name(id="log"))):
                return None
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id.endswith("Error"):
            node.args = []
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        decorators = node.decorator_list
        node.decorator_list = [d for d in decorators if not ast.unparse(d).startswith("component(")]
        return self.generic_visit(node)


def find_code_dependencies(
    module_name: str, function_name: str, package_directory: Path = PACKAGE_DIRECTORY
) -> CodeDependencies:
    """Follow every name that a function references, transitively.

    Args:
        module_name: The function's module.
        function_name: Its top-level name.
        package_directory: Where the package's source files are.

    Returns:
        The dependencies. Every method of a reachable class counts as reachable.
    """
    dependencies = CodeDependencies()
    pending, visited = [f"{module_name}.{function_name}"], set[str]()
    while pending:
        qualified_name = pending.pop()
        root, *parts = qualified_name.split(".")
        owner, _, name = qualified_name.rpartition(".")
        if root != PACKAGE_NAME:
            dependencies.libraries.add(root)
            continue
        path = package_directory.joinpath(*parts[:-1]).with_suffix(".py")
        if qualified_name in visited or owner in IGNORED_MODULES or not path.is_file():
            continue
        visited.add(qualified_name)
        module = _parse_module(path.read_bytes())
        pending += [f"{owner}.", *filter(None, [module.imports.get(name)])]
        for statement in module.statements.get(name, []):
            dependencies.definitions.add(ast.dump(statement))
            dependencies.resources.update(_find_resources(statement))
            pending += _find_references(statement, owner, module)
    return dependencies


@cache
def _parse_module(source: bytes) -> _ParsedModule:
    tree = _Normalizer().visit(ast.parse(source))
    imports: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                imports[alias.asname or alias.name.partition(".")[0]] = prefix + alias.name
    statements: dict[str, list[ast.stmt]] = defaultdict(list)
    for statement in tree.body:
        for name in _find_bound_names(statement):
            statements[name].append(statement)
    return _ParsedModule(statements, imports)


def _find_bound_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return []
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.TypeAlias(ast.Name(name)):
            return [name]
        case ast.Assign([target]) | ast.AnnAssign(target) | ast.AugAssign(target):
            names = target.elts if isinstance(target, ast.Tuple) else [target]
            return [each.id if isinstance(each, ast.Name) else "" for each in names]
    return [""]


def _find_references(statement: ast.stmt, owner: str, module: _ParsedModule) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Name(name):
                yield f"{owner}.{name}"
            case ast.Attribute(ast.Name(name), attribute) if name in module.imports:
                yield f"{module.imports[name]}.{attribute}"


def _find_resources(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        match node:
            case ast.Call(ast.Name(name), [ast.Constant(str(relative_path))]):
                if name == get_resource_path.__name__:
                    yield relative_path
