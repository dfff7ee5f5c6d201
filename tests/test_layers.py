"""Data flows one way: a part may import only from the parts before it."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "contreg"
BASE = {"limits", "progress"}
ENGINE = {*BASE, "core", "validation"}
ENTRY = {*ENGINE, "formula", "options", "results"}
MAY_IMPORT = {
    "limits": set(),
    "progress": {"tqdm"},
    "datasets": {"pandas"},
    "core": set(),
    "formula": {"limits", "pandas", "patsy"},
    "validation": {*BASE, "core"},
    "inference": ENGINE,
    "options": {*ENGINE, "formula", "pandas"},
    "report": {"pandas", "matplotlib", "statsmodels"},
    "results": {*ENTRY, "inference", "report", "pandas"},
    "api": ENTRY,
    "comparing": ENTRY,
    "sklearn": {*ENGINE, "options"},
}
LIBRARIES = {"matplotlib", "pandas", "patsy", "sklearn", "statsmodels", "tqdm"}


def imported(node):
    """The names that run-time imports bring in; those for annotations alone do not count."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def part_of(file):
    return file.relative_to(PACKAGE).parts[0].removesuffix(".py")


@pytest.mark.parametrize("part", sorted({*map(part_of, PACKAGE.rglob("*.py"))} - {"__init__"}))
def test_imports_point_one_way(part):
    for file in (file for file in PACKAGE.rglob("*.py") if part_of(file) == part):
        names = imported(ast.parse(file.read_text(encoding="utf-8")))
        used = {name.removeprefix("contreg.").split(".")[0] for name in names}
        assert used & {*MAY_IMPORT, *LIBRARIES} <= {part, *MAY_IMPORT[part]}, file.name
