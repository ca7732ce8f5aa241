"""The command line.

Each command is a plain function. It imports what it needs when called, so that `--help` is quick.
"""

import gc
import os
import sys
from typing import Annotated

import typer

import rlreport
from rlreport.cli import check, copy, steps
from rlreport.errors import EXPECTED, explain, show_warnings_as_notes

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    steps.new,
    steps.report,
    steps.train,
    steps.plot,
    steps.site,
    steps.serve,
    steps.verify,
    copy.copy,
    check.check,
):
    app.command()(command)


def main() -> None:
    """Run a command. An error that the user can mend takes one line, not a traceback."""
    # The work is spread over the cores run by run, so BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing, compiling and drawing make many lasting objects, so collect less often.
    gc.set_threshold(50_000)
    show_warnings_as_notes()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except EXPECTED as error:
        sys.exit(f"error: {explain(error)}")
    finally:
        gc.freeze()  # The collection at exit takes longer than many a command.


@app.callback(invoke_without_command=True)
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train, plot and publish the study.toml in the current folder."""
    if version:
        print(f"rlreport {rlreport.__version__}")
        raise typer.Exit
