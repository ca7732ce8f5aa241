"""The project's own report."""

import re
import subprocess
from collections import Counter
from html import unescape
from pathlib import Path

import pandas as pd
import pytest

import rlreport
from rlreport import analysis
from tests.studies import run

pytestmark = pytest.mark.acceptance


def git(root, *arguments):
    return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True).stdout


def test_a_second_report_trains_and_draws_nothing(root):
    before = git(root, "status", "--porcelain"), git(root, "diff")
    printed = run(root, "report")
    assert "Trained 0 runs" in printed
    assert "Drew 0 figures" in printed
    assert (git(root, "status", "--porcelain"), git(root, "diff")) == before


def test_the_repository_keeps_at_most_2_mb_of_data(root):
    kept = git(root, "ls-files", "data").decode().splitlines()
    assert 0 < sum((root / name).stat().st_size for name in kept) <= 2_000_000


def test_stored_runs_can_be_repeated(root):
    assert "all match" in run(root, "verify", "--sample", "1")


def test_every_claim_of_the_written_report_holds(root):
    run(root, "site", "--strict")


def test_the_published_counts(root):
    assert {440_256, 3_894_000, 2_880, 39_000} <= set(rlreport.load(root).runs["backups"])


def test_the_lowest_gamma_that_crosses_each_lake(root):
    runs = rlreport.load(root).runs.query("experiment == 'lakes value_iteration' and success > 0")
    lowest = runs.groupby("env.size")["gamma"].min().to_dict()
    del lowest[16]
    assert lowest == {8: 0.1, 32: 0.7, 64: 0.8, 128: 0.9, 256: 0.95, 512: 1.0}


@pytest.mark.parametrize(
    ("task", "axis"), [("cliff", "gamma"), ("taxi", "epsilon"), ("lake", "gamma")]
)
def test_mc_success_is_near_the_published(root, task, axis):
    data = pd.read_csv(root / f"data/figures/{task}-published-trend.csv").query("axis == @axis")
    assert data["ours"].tolist() == pytest.approx(data["published"].tolist(), abs=0.1)


def test_every_released_exhibit_keeps_its_name_and_its_page(root):
    released = Path(__file__).with_name("released_exhibits.txt").read_text("utf-8").split()
    names = [address.partition("/")[2] for address in released]
    pages = analysis.report(rlreport.load(root), names).pages
    assert set(released) <= {f"{page.name}/{item.name}" for page in pages for item in page.exhibits}


def prose(page):
    """The text of a built page's paragraphs and captions, without its parts' fixed labels."""
    article = page.read_text(encoding="utf-8").partition("<article")[2].partition("</article>")[0]
    article = re.sub(r'<a class="rl-cite".*?</a>|<math.*?</math>', "", article, flags=re.DOTALL)
    article = re.sub(r'<p class="(rl-label|admonition-title).*?</p>', "", article, flags=re.DOTALL)
    blocks = re.findall(r"<(p|figcaption)\b[^>]*>(.*?)</\1>", article, re.DOTALL)
    return "\n".join(unescape(re.sub(r"<[^>]+>", "", text)) for _, text in blocks)


def test_each_question_has_a_page_of_under_1800_words(root):
    pages = sorted((root / "site/pages").glob("[1-5]-*.html"))
    assert len(pages) == 5
    assert all(400 < len(prose(page).split()) < 1_800 for page in pages)


def test_few_sentences_on_the_pages_of_results_repeat_another(root):
    pages = [p for p in (root / "site/results").glob("*.html") if p.name != "index.html"]
    full_stop = re.compile(r"(?<![ .][A-Z])[.?]\s|\n")  # but not the one after an initial
    pieces = (piece.strip(" ·") for page in pages for piece in full_stop.split(prose(page)))
    sentences = [piece for piece in pieces if " " in piece]
    repeated = sum(count for count in Counter(sentences).values() if count > 1)
    assert len(sentences) > 300
    assert repeated / len(sentences) < 0.15
