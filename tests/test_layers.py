"""Imports run one way: between layers as the architecture page lists them, and between files."""

import ast
import re
from graphlib import TopologicalSorter

from tests.studies import ROOT

FACES = {"rlreport", "rlreport.__main__", "rlreport.figures.cite"}
"""Modules that only give users the names of others. The package never imports from them."""


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = {module_name(p): p.read_text("utf-8") for p in (ROOT / "rlreport").rglob("*.py")}


def imported(source):
    """The package's modules that this source imports, at any depth or by `import_module`."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "write the module's whole name"
            whole = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in SOURCES else node.module for name in whole}
        elif isinstance(node, ast.Call) and re.search("import_|resolve_", ast.unparse(node.func)):
            names |= set(re.findall(r"rlreport(?:\.\w+)+", ast.unparse(node)))
    return names & SOURCES.keys() - {"rlreport"}


IMPORTS = {n: imported(source) - {n} for n, source in SOURCES.items() if n not in FACES}


def imports(source, library):
    return re.search(rf"^ *(from|import) {library}\b", source, re.MULTILINE)


def test_late_imports_are_seen():
    late = "def f():\n    from rlreport.dp import boxes\n    import_module('rlreport.td')"
    assert imported(late) == {"rlreport.dp.boxes", "rlreport.td"}


def test_no_files_import_each_other():
    assert not FACES & set().union(*IMPORTS.values())
    TopologicalSorter(IMPORTS).prepare()


def test_imports_run_the_way_that_the_architecture_page_says():
    page = (ROOT / "docs/manual/architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (`.*?) \|", page.split("\n## ")[1], re.MULTILINE)
    layers = {name: n for n, row in enumerate(rows) for name in re.findall(r"`([\w/]+)`", row)}

    def layer(module):
        parts = module.split(".")[1:]
        return layers.get("/".join(parts[:2]), layers.get(parts[0]))

    upward = [(a, b) for a, used in IMPORTS.items() for b in used if layer(b) > layer(a)]
    assert upward == []


def test_only_one_folder_imports_numba():
    users = {name for name, text in SOURCES.items() if imports(text, "numba")}
    assert users and {name for name in users if ".support.jit" not in name} == set()


def test_analysis_draws_nothing():
    assert [
        n for n, text in SOURCES.items() if ".analysis" in n and imports(text, "matplotlib")
    ] == []
