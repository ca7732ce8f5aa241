"""A small real study, from its file to the whole site."""

import re

import pytest

from rlreport import pipeline
from rlreport.publish.site import build
from rlreport.study.training.plan import read_plan
from tests.publish.site.made_up import Document

STUDY = """
title = "Two learners"

[envs.pond]
map = ["SFFF", "FHFH", "FFFH", "HFFG"]

[[experiments]]
env = "pond"
method = "q_learning"
gamma = 0.99
episodes = {q_learning}
seeds = 10

[[experiments]]
env = "pond"
method = "sarsa"
gamma = 0.99
episodes = {sarsa}
seeds = 10
"""

PAGE = """# Mine

{{ finding(find("comparison")) }}

{% set q, sarsa = runs("pond q_learning"), runs("pond sarsa") %}
{{ claim(q.beats(sarsa, "return"), "Q-learning wins.") }}
{{ claim(sarsa.beats(q, "return"), "SARSA wins.") }}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    (folder / "pages").mkdir()
    (folder / "pages" / "mine.md").write_text(PAGE)
    return folder


def report(folder, **episodes):
    """The text of each page, after a report with these budgets."""
    (folder / "study.toml").write_text(STUDY.format(**episodes))
    pipeline.train(read_plan(folder), 1, None, lambda done, total: None)
    pipeline.plot(folder, 1, lambda done, total: None)
    pipeline.site(folder)
    site = folder / "site"
    return {
        path.relative_to(site).as_posix(): Document(path.read_text(encoding="utf-8")).text
        for path in site.rglob("*.html")
    }


def test_a_finding_reverses_with_the_data(folder):
    for winner, loser, episodes in [
        ("Q-learning", "SARSA", {"q_learning": 2000, "sarsa": 2}),
        ("SARSA", "Q-learning", {"q_learning": 2, "sarsa": 2000}),
    ]:
        pages = report(folder, **episodes)
        for name in ("results/pond.html", "pages/mine.html"):
            assert re.search(rf"{winner} \(\S+\) is clearly ahead of {loser}", pages[name])
        final = rf"In final return[^.]*{loser} \(\S+\) is clearly ahead"
        assert not any(re.search(final, text) for text in pages.values())
        assert f"{winner} wins. [The stored" not in pages["pages/mine.html"]
        assert f"{loser} wins. [The stored runs do not support this.]" in pages["pages/mine.html"]
        assert len(build.notices(folder)) == 1


def test_theory_keeps_its_teaching_and_drops_absent_results(folder):
    pages = report(folder, q_learning=2, sarsa=2000)
    assert "Policy improvement" in pages["theory/dynamic-programming.html"]
    assert "In this study" not in pages["theory/dynamic-programming.html"]
    assert "In this study" in pages["theory/side-by-side.html"]
