"""Show how far a step has come."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar on a terminal, and elsewhere a line for each tenth of the work."""
    from rich import progress
    from rich.console import Console

    # In a notebook, Rich's own display needs widgets that may not be installed.
    console = Console(stderr=True, force_jupyter=False)
    columns = (
        title,
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    quiet, tenths = not sys.stderr.isatty(), 0
    with progress.Progress(*columns, console=console, transient=True, disable=quiet) as shown:
        task = shown.add_task(title, total=None)

        def update(done: int, total: int) -> None:
            nonlocal tenths
            shown.update(task, completed=done, total=total)
            if quiet and total and (reached := 10 * done // total) > tenths:
                tenths = reached
                print(f"{title}: {done:,} of {total:,}", file=sys.stderr, flush=True)

        yield update
