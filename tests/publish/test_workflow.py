"""The workflow that `rlreport new` writes for GitHub Pages."""

import json
from types import SimpleNamespace

import pytest
import yaml

from rlreport.cli import steps

GIT = {"vcs_info": {"commit_id": "abc123"}}


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (GIT | {"url": "https://example.org/rl"}, "git+https://example.org/rl@abc123"),
        (GIT | {"url": "https://me:secret@example.org/rl"}, ""),
        (GIT | {"url": "file:///home/me/rl"}, ""),
        ({"url": "file:///home/me/rl", "dir_info": {}}, ""),
    ],
)
def test_it_installs_rlreport_only_from_a_public_address(tmp_path, monkeypatch, origin, source):
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(steps, "distribution", lambda name: installed)
    steps.new(tmp_path)
    workflow = yaml.safe_load((tmp_path / ".github/workflows/pages.yml").read_bytes())
    assert workflow["env"] == {"RLREPORT": source}
    commands = " ".join(step.get("run", "") for step in workflow["jobs"]["report"]["steps"])
    assert "pandoc" in commands and "rlreport report" in commands
    assert "install rlreport" not in commands  # That name on PyPI is not ours.


def test_it_leaves_a_repositorys_own_workflows_alone(tmp_path):
    (own := tmp_path / ".github/workflows/pages.yml").parent.mkdir(parents=True)
    own.write_text("mine")
    steps.new(tmp_path)
    assert own.read_text() == "mine"
