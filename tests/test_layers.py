"""Data flows one way. Every import counts, also a lazy one and one for annotations alone."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "contreg"
FILES = {
    ".".join(("contreg", *file.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(
        ".__init__"
    ): file
    for file in PACKAGE.rglob("*.py")
}
TREES = {name: ast.parse(file.read_text(encoding="utf-8")) for name, file in FILES.items()}

# From the bottom up. A part may import from the layers before its own.
LAYERS = [
    {"limits", "progress", "hints"},
    {"core", "formula", "datasets"},
    {"validation"},
    {"inference", "calibration"},
    {"options", "schemes"},
    {"studies"},
    {"partitioned"},
    {"results"},
    {"report"},
    {"plots"},
    {"api", "splitting", "sklearn"},
    {"comparing"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
ON_ARRAYS = {"core", "validation", "inference"}
ONLY_IN = {
    "dask": {"partitioned"},
    "patsy": {"formula"},
    "matplotlib": {"plots", "results"},
    "sklearn": {"sklearn", "formula"},
}
# A result hands itself to the presentation, which is imported only then.
HANDS_OVER = {"summary", "plot"}
# Each result names the class that its `summary` returns.
SUMMARIES = {
    "contreg.results.result": "contreg.report.summary",
    "contreg.results.calibration": "contreg.report.averaging",
}


def imports(node, function=None):
    """Each imported module, with the name of the function that imports it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, function) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            whole = f"{node.module}.{alias.name}"
            yield whole if whole in FILES else node.module, function
    for child in ast.iter_child_nodes(node):
        yield from imports(child, node.name if isinstance(node, ast.FunctionDef) else function)


def part_of(module):
    return module.split(".")[1]


def hands_over(module, function):
    return part_of(module) == "results" and function in HANDS_OVER


GRAPH = {
    module: {
        name for name, where in imports(tree) if name in FILES and not hands_over(module, where)
    }
    for module, tree in TREES.items()
    if module != "contreg"
}


def test_there_is_no_cycle():
    assert set(TopologicalSorter(GRAPH).static_order()) == set(GRAPH)


@pytest.mark.parametrize("part", sorted(set(map(part_of, GRAPH))))
def test_imports_point_down(part):
    for module in (module for module in GRAPH if part_of(module) == part):
        others = set(map(part_of, GRAPH[module])) - {part}
        if module in SUMMARIES:
            others = set(map(part_of, GRAPH[module] - {SUMMARIES[module]})) - {part}
        assert all(LEVEL[other] < LEVEL[part] for other in others), module
        libraries = {name.split(".")[0] for name, _ in imports(TREES[module])}
        assert all(part in ONLY_IN[name] for name in libraries & ONLY_IN.keys()), module
        assert not (part in ON_ARRAYS and "pandas" in libraries), module


def test_the_core_needs_nothing_else_and_its_methods_know_no_routes():
    for module, names in GRAPH.items():
        if part_of(module) == "core":
            assert set(map(part_of, names)) <= {"core"}, module
        if module.startswith("contreg.core.methods"):
            assert not any(".refit" in name for name in names), module


def test_no_name_of_a_file_or_class_is_used_twice():
    files = Counter(file.name for file in FILES.values() if file.name != "__init__.py")
    nodes = (node for tree in TREES.values() for node in tree.body)
    classes = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in (files + classes).items() if count > 1] == []


def test_every_record_is_frozen():
    for module, tree in TREES.items():
        for node in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
            for decorator in map(ast.unparse, node.decorator_list):
                assert "frozen=True" in decorator or "dataclass" not in decorator, (
                    module,
                    node.name,
                )
