"""Train a study from Python, as in a notebook."""

from os import PathLike
from pathlib import Path

from rlreport import pipeline
from rlreport.study.results import Results, load
from rlreport.study.training.plan import read_plan
from rlreport.support import validation
from rlreport.support.progress import bar


def train(
    folder: str | PathLike[str] = ".", workers: int | None = None, scheduler: str | None = None
) -> Results:
    """Do what `rlreport train` does in a study's folder, and return the results.

    Args:
        folder: The folder with `study.toml`.
        workers: How many cores to use. By default, all.
        scheduler: The address of a Dask cluster to train on.

    Examples:
        >>> import pathlib, tempfile
        >>> import rlreport
        >>> folder = pathlib.Path(tempfile.mkdtemp())
        >>> _ = (folder / "study.toml").write_text('''
        ... envs.lake = { id = "FrozenLake-v1" }
        ... experiments = [{ env = "lake", method = "value_iteration", gamma = [0.9, 0.99] }]
        ... ''')
        >>> rlreport.train(folder).runs["gamma"].tolist()
        [0.9, 0.99]
    """
    if workers is not None:
        workers = validation.count("workers", workers)
    plan = read_plan(Path(folder))
    with pipeline.locked(Path(folder)):
        with bar("Training") as progress:
            pipeline.train(plan, workers, scheduler, progress)
        return load(folder)
