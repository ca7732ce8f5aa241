"""Run a user's file one statement at a time, so that its definitions load without its training."""

import ast
import dis
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from rlreport.usercode import bytecode, source

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement, or one that stands under `if __name__ == "__main__":`.

    Attributes:
        uses: What it uses, also inside the functions that it defines.
        binds: The names that it assigns to.
        alters: The names whose objects it may change, as in `Q[s] = 0` or `rows.append(row)`.
        calls: Whether running it calls anything. Defining a function or a class does not.
        for_main: Whether it runs only when the file is the main program.
    """

    node: ast.stmt
    code: CodeType
    uses: bytecode.Uses
    binds: frozenset[str]
    alters: frozenset[str]
    calls: bool
    for_main: bool


class Script:
    """A Python file or a notebook.

    Attributes:
        statements: Its statements, in order.
        syntax_errors: The error of each cell that is left out because it is not Python.
    """

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self.statements, self.syntax_errors = _statements(text, str(path))
        self._analysis = cache(self._analyse)
        self._modules = {name for s in self.statements if _is_import(s) for name in s.binds}

    def new_module(self) -> ModuleType:
        """An empty module to run it in. Its neighbours and its package become importable."""
        # Its plain name could hide a library, as a file called `random.py` would.
        module = ModuleType(f"_study_{self.path.stem}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        folders = [self.path.parent]
        if package := self.package():
            module.__package__ = ".".join(self.path.parent.relative_to(package.parent).parts)
            folders.append(package.parent)
        sys.path += [str(folder) for folder in folders if str(folder) not in sys.path]
        return module

    def package(self) -> Path | None:
        """The folder of the outermost package that the file is in, or `None`."""
        imports = (node for s in self.statements for node in ast.walk(s.node))
        depth = max((n.level for n in imports if isinstance(n, ast.ImportFrom)), default=0)
        folders = self.path.parents
        while depth < len(folders) - 1 and (folders[depth] / "__init__.py").is_file():
            depth += 1
        return folders[min(depth, len(folders)) - 1] if depth else None

    def define(
        self, name: str, constants: Mapping[str, Any] = {}, trained: bool = False
    ) -> dict[str, Any]:
        """Run what the function or class `name` needs, and return the file's variables.

        Everything above the first statement that trains is run. From there on a statement is run
        only if `name` needs it. An error matters only in a statement that `name` needs.

        Args:
            name: What is wanted from the file.
            constants: Values that replace the file's own, as soon as it has set them.
            trained: Whether to run the training too, where it changes something that is needed.
        """
        variables = vars(self.new_module())
        needed, training, changes = self._analysis(name, trained)
        defined_at = max((i for i, s in enumerate(self.statements) if name in s.binds), default=-1)
        past_training = past_use = False
        for index, statement in enumerate(self.statements):
            trains = statement in training
            is_use = trains and index > defined_at and name in self._needs(statement.uses.reads)
            past_training |= trains
            past_use |= is_use and not trained
            is_needed = bool(changes[statement] & needed) or _imports_all(statement)
            if (trains and not trained) or past_use or statement.for_main:
                is_plain = not trains or (isinstance(statement.node, ast.Assign) and not is_use)
                wanted = is_plain and bool(statement.binds & needed - variables.keys())
            else:
                wanted = is_needed or not past_training
            if wanted:
                try:
                    exec(statement.code, variables)
                except (Exception, SystemExit):
                    if is_needed and not _imports_all(statement):
                        raise
                variables.update({key: constants[key] for key in statement.binds & set(constants)})
        if name not in variables and self.syntax_errors:
            raise self.syntax_errors[0]
        return variables

    def trains(self, statement: Statement, name: str = "") -> bool:
        """Whether running a statement may step an environment, or use the algorithm `name`."""
        if not statement.calls:
            return False
        reached = self._needs(statement.uses.reads, lambda s: not s.calls or _is_assignment(s))
        sources = [s for s in self.statements if s.binds & reached and not s.calls]
        return name in reached or any("step" in s.uses.attributes for s in [statement, *sources])

    def _analyse(
        self, name: str, trained: bool
    ) -> tuple[set[str], set[Statement], dict[Statement, set[str]]]:
        """The names that `name` needs, the statements that train, and what each one changes."""
        training = {s for s in self.statements if self.trains(s, name) and name not in s.binds}
        changes = {statement: self._changes(statement) for statement in self.statements}
        needed, waiting = {name}, [s for s in self.statements if trained or s not in training]
        while found := [s for s in waiting if changes[s] & needed]:
            waiting = [s for s in waiting if s not in found]
            needed.update(*(s.uses.reads for s in found))
        return needed, training, changes

    def _needs(
        self, names: Iterable[str], counts: Callable[[Statement], bool] = lambda s: True
    ) -> set[str]:
        """These names, and all that is read by the statements that make them, if those count."""
        needed, waiting = set(names), list(self.statements)
        while found := [s for s in waiting if (s.binds | s.alters - self._modules) & needed]:
            waiting = [s for s in waiting if s not in found]
            needed.update(*(s.uses.reads for s in found if counts(s)))
        return needed

    def _changes(self, statement: Statement) -> set[str]:
        """The names that a statement may change, also through the functions that it calls."""
        changed = set(statement.binds | statement.alters)
        if statement.calls:
            reached = self._needs(statement.uses.reads, lambda s: not s.calls)
            for other in self.statements:
                if isinstance(other.node, _DEFINITIONS) and other.binds & reached:
                    changed |= other.uses.sets | (_altered(other.node) & other.uses.reads)
        return changed - self._modules | statement.binds


def read_script(path: Path) -> Script:
    """The file as it is now. A study loads it for every run, so an unchanged one is kept."""
    return _kept_script(path, source.text_of(path))


_kept_script = lru_cache(maxsize=64)(Script)


def _statements(text: str, file: str) -> tuple[list[Statement], list[SyntaxError]]:
    nodes, errors = source.parse(text, file)
    lazy_annotations = any(vars(node).get("module") == "__future__" for node in nodes)
    statements = []
    for top in nodes:
        for_main = isinstance(top, ast.If) and ast.unparse(top.test) == "__name__ == '__main__'"
        for node in vars(top)["body"] if for_main else [top]:
            code = source.compiled([node], file, lazy_annotations)
            stores = [i for i in dis.get_instructions(code) if i.opname.startswith("STORE_")]
            binds = {i.argval for i in stores if i.opname in ("STORE_NAME", "STORE_GLOBAL")}
            acts = not isinstance(node, _DEFINITIONS) and "_error" not in binds
            statements.append(
                Statement(
                    node=node,
                    code=code,
                    uses=bytecode.uses([code]),
                    binds=frozenset(binds - {"_error"}),
                    alters=frozenset(_altered(node) if acts else ()),
                    calls=acts and any(isinstance(part, ast.Call) for part in ast.walk(node)),
                    for_main=for_main,
                )
            )
    return statements, errors


def _altered(node: ast.AST) -> set[str]:
    """The names at the root of each `x[i] = ...`, `x.a = ...` and `x.method(...)` statement."""
    names = set()
    for part in ast.walk(node):
        target: Any = None
        if isinstance(part, ast.Subscript | ast.Attribute) and isinstance(part.ctx, ast.Store):
            target = part
        elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
            target = getattr(part.value.func, "value", None)
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names


def _is_assignment(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Assign)


def _is_import(statement: Statement) -> bool:
    node = statement.node
    return isinstance(node, ast.Try) and isinstance(node.body[0], ast.Import)


def _imports_all(statement: Statement) -> bool:
    """Whether it is `from module import *`, which may bind any name."""
    return isinstance(statement.node, ast.ImportFrom)
