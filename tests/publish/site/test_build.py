"""Builds of a made-up study. The docs are cut down to the home page, to keep them quick."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from fontTools.ttLib import TTFont

from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from rlreport.publish.paper import cite
from rlreport.publish.site import build, staging
from rlreport.publish.writeup import claims
from rlreport.publish.writeup.answers import Answers
from rlreport.publish.writeup.paths import DOCS
from rlreport.publish.writeup.templating import render
from rlreport.support.files import Output
from tests.publish.site import made_up
from tests.publish.site.made_up import NASTY, Document

NOTES = """# Notes é

There are {{ number("runs") }} runs and $\\gamma^{{2}}$. {{ finding("grid") }}

{{ figure("lines") }}

![A sketch](my sketch.svg)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    docs = tmp_path_factory.mktemp("docs")
    shutil.copytree(DOCS / "assets", docs / "assets")
    home = (DOCS / "index.md").read_text(encoding="utf-8").partition("## Where to start")[0]
    (docs / "index.md").write_text(home, encoding="utf-8")
    folder = tmp_path_factory.mktemp("étude [1] 100%")
    (pages := folder / "pages" / "week 1").mkdir(parents=True)
    (pages / "Notes.MD").write_bytes(NOTES.replace("\n", "\r\n").encode("utf-8-sig"))
    (pages / "my sketch.svg").write_text(made_up.SVG)
    (pages / ".Notes.md").write_text("{{ an editor's draft")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(staging, "DOCS", docs)
        write(folder)
        yield folder


def write(folder, report=None, **site):
    output = Output(folder, "site", "site")
    with output.update("key"):
        build.write(made_up.results(folder, **site), report or made_up.report(), output)


def read(study, name):
    return Document((study / "site" / name).read_text(encoding="utf-8"))


def test_a_page_of_results_has_its_parts_in_order(study):
    text = read(study, "results/lake.html").text
    parts = ["opening", "finding of grid", "caption of grid", "reading", "cell", "method"]
    places = [text.index(f"{NASTY} {part}") for part in parts]
    assert places == sorted(places)


def test_an_exhibit_is_at_its_anchor_and_its_stable_link(study):
    assert [h["id"] for h in read(study, "results/lake.html").all("h2")] == ["grid", "lines"]
    page = read(study, "figures/grid.html")
    report = made_up.report()
    for form in (cite.latex_figure, cite.latex_table, cite.bibtex, cite.plain):
        assert form(report, report["grid"]).strip() in page.text
    assert f"{NASTY} settings" in page.text


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("grid", "grid.svg grid.pdf grid.png grid.csv grid.tex paper.zip"),
        ("lines", "lines.svg lines.pdf lines.png lines.csv paper.zip"),
        ("counts", "counts.csv counts.tex paper.zip"),
    ],
)
def test_downloads_are_the_files_in_data(study, name, files):
    links = [a["href"] for a in read(study, f"figures/{name}.html").all("a") if "download" in a]
    assert [link.rpartition("/")[2] for link in links] == files.split()
    for link in links:
        path = link.removeprefix("../")
        assert (study / "site" / path).read_bytes() == (study / "data" / path).read_bytes()


def test_titles_stay_text_on_every_page_and_in_the_search(study):
    pages = list((study / "site").rglob("*.html"))
    assert len(pages) == 8
    for path in pages:
        html = path.read_text(encoding="utf-8")
        assert "<script>alert" not in html
        assert "<em>" not in html
        assert f"{NASTY} study" in Document(re.search("<title>(.*?)</title>", html)[1]).text
    entries = json.loads((study / "site/search/search_index.json").read_bytes())["docs"]
    titles = {entry["location"]: Document(entry["title"]) for entry in entries}
    assert titles["results/lake.html#grid"].text == f"{NASTY} title of grid # grid"
    assert "<script" not in json.dumps(entries)


def test_the_overview_leads_to_each_page(study):
    overview = read(study, "results/index.html")
    assert f"{NASTY} opening" in overview.text
    assert "../results/tally.html" in [a["href"] for a in overview.all("a")]
    assert "finding of counts" in read(study, "results/tally.html").text


def test_a_users_page_as_windows_saves_it(study):
    page = read(study, "pages/week 1/Notes.html")
    assert "Notes é" in page.text
    assert "There are 1,234 runs" in page.text
    assert f"{NASTY} finding of grid" in page.text
    assert len(page.all("math")) == 1
    assert [i["src"] for i in page.all("img")] == ["../../figures/lines.svg", "my%20sketch.svg"]
    assert "pages/week%201/Notes.html" in [a["href"] for a in read(study, "index.html").all("a")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{{ table("count") }}', r"pages/a\.md, line 3: .*did you mean 'counts'\?"),
        ("$\\gamma$\nor $\\gamm$", r"pages/a\.md, line 4: cannot typeset \$\\gamm\$"),
        ("![lost](lost.png)", r"'pages/a\.md' contains a link 'lost\.png'"),
    ],
)
def test_a_mistake_is_short_and_leaves_the_last_site(study, capfd, line, message):
    before = {path: path.stat().st_mtime_ns for path in (study / "site").rglob("*")}
    (page := study / "pages" / "a.md").write_text(f"# A\n\n{line}\n")
    with pytest.raises(InputError, match=message):
        write(study)
    page.unlink()
    assert {path: path.stat().st_mtime_ns for path in (study / "site").rglob("*")} == before
    assert capfd.readouterr() == ("", "")


def test_the_font_can_set_mathematics(study):
    font = TTFont(study / "site" / "assets" / "maths.woff")
    assert "MATH" in font
    assert set(map(ord, "𝑣𝜋𝛾𝔼𝒮∑≐′∞←")) <= set(font.getBestCmap())


def test_sources_include_the_users_files_and_load_nothing_heavy(study):
    names = {path.name for path in build.sources(study)}
    assert {"mkdocs.yml", "index.md", "frame.css", "Notes.MD", "my sketch.svg"} <= names
    assert ".Notes.md" not in names
    code = (
        "import sys, rlreport.publish.site.build\n"
        "print({'mkdocs', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_only_pages_whose_inputs_changed_are_expanded_again(study, monkeypatch):
    expanded = []
    monkeypatch.setattr(claims, "render", lambda *page: expanded.append(page[1]) or render(*page))
    results, report = made_up.results(study), made_up.report()
    (page := study / "pages" / "young.md").write_text("Empty")
    staging.write_docs(results, report)
    expanded.clear()

    page.write_text('{{ number("runs") }}')
    docs = staging.write_docs(results, report)
    assert expanded == ["pages/week 1/Notes.MD", "pages/young.md"]

    report.numbers["runs"] = "99"
    staging.write_docs(results, report)
    assert (docs / "pages" / "young.md").read_text() == "99"

    page.unlink()
    staging.write_docs(results, report)
    assert not (docs / "pages" / "young.md").exists()


def test_a_staged_page_follows_runs_that_leave_the_report_as_it_was(tmp_path, monkeypatch):
    results, report = made_up.results(tmp_path, course=False, manual=False), made_up.report()
    (runs := tmp_path / "data/metrics/runs.csv").parent.mkdir()
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/a.md").write_text("{{ runs() }}")
    monkeypatch.setattr(Answers, "names", lambda self: {"runs": runs.read_text})
    for stored in ("0.5", "0.75"):
        runs.write_text(stored)
        assert (staging.write_docs(results, report) / "pages/a.md").read_text() == stored


def test_a_home_page_of_ones_own_on_a_site_without_the_course_or_manual(study, tmp_path):
    (pages := tmp_path / "pages").mkdir()
    (pages / "sketch.svg").write_text(made_up.SVG)
    (pages / "first.md").write_text(
        "# Answers\n\n[On](second.md#part), [the theory](../theory/bellman.md) and "
        '[the solver][rlreport.dp.solve].\n{{ claim(1 > 2, "Untrue.") }}\n\n'
        '![A sketch](sketch.svg)\n\n{{ figure("lines") }}\n'
    )
    (pages / "second.md").write_text(
        "# Second\n\n## Part\n\n[Back](first.md) to [a fold](../results/lake.md#grid).\n"
    )
    report = made_up.report()
    credit = [Credit(f"{NASTY} book", "@book{key, title={A book}}")]
    report.pages[0].exhibits[1] = replace(report["lines"], credit=credit, explained="scores")
    report.pages[0].leading.append("lines")
    write(tmp_path, report, home="pages/first.md", course=False, manual=False)

    home = read(tmp_path, "index.html")
    assert "On, the theory and the solver." in home.text and f"[1] {NASTY} book" in home.text
    assert [i["src"] for i in home.all("img")] == ["pages/sketch.svg", "figures/lines.svg"]
    assert re.search(r"Home\s+Report\s+Results", home.text)
    assert build.notices(tmp_path) == ["pages/first.md, line 4: this claim is false: Untrue."]
    for path in (tmp_path / "site").rglob("*.html"):
        page = Document(path.read_text(encoding="utf-8"))
        for link in page.all("a") + page.all("link"):
            assert (path.parent / link["href"].partition("#")[0]).exists()
    results = read(tmp_path, "results/lake.html")
    assert [h["id"] for h in results.all("h2")] == ["lines", "grid"]
    assert {"class": "rl-more"} in results.all("details")
    assert "@book{key," in read(tmp_path, "figures/lines.html").text


def test_a_home_page_that_is_not_there_is_named(study):
    with pytest.raises(InputError, match=r"\[site\] home names 'pages/nope\.md'"):
        write(study, home="pages/nope.md")
