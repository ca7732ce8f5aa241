"""The command that hands a user one of our learners to edit."""

import ast
import inspect
import re
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from rlreport.errors import InputError
from rlreport.support import validation


def copy(
    name: Annotated[str, typer.Argument(metavar="METHOD", help="A learner, such as q_learning.")],
) -> None:
    """Write one of our learners into METHOD.py, for you to edit and run beside ours."""
    from rlreport.study.methods.builtin import METHODS

    name = validation.choice("method", name, METHODS)
    if METHODS[name].kind == "planner":
        raise InputError(
            f"{name} is a planner, and only learners can be copied. Write a planner of your own as "
            'a plain function of env.unwrapped.P, and name it with kind = "planner". The page on '
            "dynamic programming shows our functions"
        )
    path, source = Path(f"{name}.py"), standalone_source(METHODS[name].function, name)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(source)
    except FileExistsError:
        raise InputError(f"{path} already exists, and is left as it is") from None
    print(f'Wrote {path}. To run it, give an experiment method = "{path}:{name}".')


def standalone_source(learner: Any, name: str) -> str:
    """A module that defines this learner as `name`, with its helpers and its imports."""
    module = sys.modules[learner.box.__module__]
    functions = [_renamed(learner, name)]
    functions += [
        inspect.getsource(value)
        for key, value in vars(module).items()
        if key in _names(functions[0]) and _is_from(value, module) and inspect.isfunction(value)
    ]
    used = set().union(*map(_names, functions))
    imports = [_import(node, used) for node in ast.parse(inspect.getsource(module)).body]
    imports += [
        f"from {module.__name__} import {key}"
        for key, value in vars(module).items()
        if key in used and _is_from(value, module) and inspect.isclass(value)
    ]
    heading = (
        f'"""A copy of rlreport\'s {learner.label}, to edit.\n\n'
        f'A study runs it with method = "{name}.py:{name}". Its parameters are settings.\n'
        "It is compiled, so keep to numbers and NumPy arrays, and so in what it calls.\n"
        '"""'
    )
    top = "\n".join([heading, "", *filter(None, imports), ""])
    return "\n\n".join([top, *functions])


def _renamed(learner: Any, name: str) -> str:
    """The function under its new name and label, without the examples, which call the original."""
    source = inspect.getsource(learner.box)
    source = source.replace(f'@learner("{learner.label}")', f'@learner("my {learner.label}")')
    source = source.replace(f"def {learner.box.__name__}(", f"def {name}(")
    return re.sub(r'\n    Examples:\n.*?(?=    """)', "", source, count=1, flags=re.DOTALL)


def _names(source: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}


def _is_from(value: Any, module: Any) -> bool:
    return getattr(value, "__module__", None) == module.__name__


def _import(node: ast.stmt, used: set[str]) -> str:
    """An import statement with only the names that are used. Empty if it has none."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return ""
    node.names = [alias for alias in node.names if (alias.asname or alias.name) in used]
    if not node.names:
        return ""
    if len(line := ast.unparse(node)) <= 100:
        return line
    start, _, names = line.partition(" import ")
    return f"{start} import (\n{textwrap.indent(textwrap.fill(names, 96), '    ')}\n)"
