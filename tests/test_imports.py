"""No module imports itself by way of others. `lint-imports` holds the order of the folders."""

import ast
import graphlib
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "minddata"
ALIAS = "minddata.transforms.transforms"
"""MindSpore's second name for the package that it lies in."""


def imported_by(path, modules):
    """Every module that the file imports, also inside a function or only for the type checker."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            submodules = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in submodules)


def test_imports_have_no_circle():
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    imports = {name: set(imported_by(path, modules)) & modules.keys() - {ALIAS} for name, path in modules.items()}
    order = list(graphlib.TopologicalSorter(imports).static_order())  # A CycleError names the circle.
    assert order.index("minddata.core.transform") < order.index("minddata.datasets.dataset") < order.index("minddata")
