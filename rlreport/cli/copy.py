"""The command that hands a user one of our learners to edit."""

from pathlib import Path
from typing import Annotated

import typer

from rlreport.errors import InputError
from rlreport.support import validation


def copy(
    name: Annotated[str, typer.Argument(metavar="METHOD", help="A learner, such as q_learning.")],
) -> None:
    """Write one of our learners into METHOD.py, for you to edit and run beside ours."""
    from rlreport.learning.copying import standalone_source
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
