import ast
from importlib.util import resolve_name
from pathlib import Path

import pgmpy_infoflow as pif

PACKAGE = Path(pif.__file__).parent
LAYERS = "graphs distributions uncertainty estimators systems measures papers files plot cli"


def layer(module):
    folder = module.split(".")[1:2]
    return LAYERS.split().index(folder[0]) if folder and folder[0] in LAYERS.split() else -1


def test_each_folder_imports_only_from_those_above_it():
    backward = []
    for path in PACKAGE.glob("*/**/*.py"):
        package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                imported = resolve_name("." * node.level + (node.module or ""), package)
                if layer(imported) > layer(package):
                    backward.append((path.name, imported))
    assert backward == []
