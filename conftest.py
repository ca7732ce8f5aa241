"""Fixtures that both the tests and the examples in docstrings use."""

import shutil
from pathlib import Path

import matplotlib
import pytest

from rlreport import pipeline
from rlreport.study.training.plan import read_plan

# On a desktop, the examples that draw would otherwise open windows.
matplotlib.use("Agg")


@pytest.fixture(scope="session")
def study_folder(tmp_path_factory):
    """The starter study, trained. Copy it before changing anything in it."""
    folder = tmp_path_factory.mktemp("starter")
    shutil.copy(Path(__file__).parent / "rlreport/study/starter.toml", folder / "study.toml")
    pipeline.train(read_plan(folder), 2, None, lambda done, total: None)
    return folder


@pytest.fixture(autouse=True)
def _examples_see_the_study(request, monkeypatch):
    doctest = getattr(request.node, "dtest", None)
    if doctest and 'rlreport.load(".")' in doctest.docstring:
        monkeypatch.chdir(request.getfixturevalue("study_folder"))
