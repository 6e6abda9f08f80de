"""The package's structure: imports point one way, and public names are documented."""

import ast
import doctest
import inspect
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import pgmpy_infoflow as pif
from pgmpy_infoflow.plot import papers

PACKAGE = Path(pif.__file__).parent
LAYERS = (
    *("graphs", "regression", "laws", "design", "estimators", "inference", "systems", "measures"),
    *("papers", "files", "plot", "cli"),
)


def imports():
    """For each module but the lazy top one, the modules that it imports, even late or for types."""
    paths = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
        if path != PACKAGE / "__init__.py"
    }
    found = {module.removesuffix(".__init__"): set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = resolve_name(
                    "." * node.level + (node.module or ""), module.rsplit(".", 1)[0]
                )
                names = (f"{base}.{alias.name}" for alias in node.names)
                found[module.removesuffix(".__init__")] |= {
                    n if n in found else base for n in names
                }
    return found


def layer(module):
    folder = module.split(".")[1:2]
    return LAYERS.index(folder[0]) if folder and folder[0] in LAYERS else -1


def test_each_folder_imports_only_from_those_above_it():
    edges = [(module, other) for module, others in imports().items() for other in others]
    assert [(a, b) for a, b in edges if -1 < layer(a) < layer(b)] == []


def test_no_files_import_each_other():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)


PUBLIC = {name: getattr(pif, name) for name in pif.__all__ if name not in ("papers", "plot")}
for folder in (pif.papers, pif.plot):
    PUBLIC |= {f"{folder.__name__}.{name}": getattr(folder, name) for name in folder.__all__}
PUBLIC |= {
    f"plot.papers.{name}": getattr(papers, name) for name in ("example_7", "figure_1b", "figure_1c")
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_have_an_example_that_runs(name, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    names = dict(vars(inspect.getmodule(PUBLIC[name])))
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, globs=names):
        runner.run(test)
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("name", [name for name in PUBLIC if inspect.isfunction(PUBLIC[name])])
def test_public_functions_describe_their_parameters(name):
    text = PUBLIC[name].__doc__.partition("Examples\n")[0]
    described = set(re.findall(r"\w+", text))
    for other in re.findall(r"arguments are those of `(\w+)`", text):
        described |= set(inspect.signature(PUBLIC[other]).parameters)
    parameters = inspect.signature(PUBLIC[name]).parameters.values()
    assert {p.name for p in parameters if p.kind != p.VAR_KEYWORD} <= described
