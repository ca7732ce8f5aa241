import json
import re
import shutil
from dataclasses import replace

import pytest

import rlreport
from rlreport import analysis, figures, pipeline
from rlreport.analysis import Report
from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from tests import studies

STUDY = """
figures = ["mine.py:first", "mine.py:second"]
[envs.lake]
map = ["SFG"]
[[experiments]]
name = "planned"
env = "lake"
method = "value_iteration"
gamma = [0.5, 0.9]
show = ["nothing"]
"""

MINE = """\
import threading
from pathlib import Path

import pandas as pd
import style
from rlreport.analysis import Exhibit, Page
from rlreport.analysis.charts import Panels
from rlreport.analysis.exhibit import Credit

WIDTH = 1


def line(data, ax):
    ax.plot(data["gamma"], data["return"], linewidth=WIDTH)


def dots(data, axes):
    for ax in axes:
        ax.plot(data.index, data["return"], style.MARKER)


def first(results):
    data = results.runs[["experiment", "gamma", "return"]]
    return Exhibit("first", "First", caption="A line.", data=data, chart=line)


def second(results):
    data = results.runs.groupby("gamma")[["return"]].mean()
    work = Credit("A book", "@book{book:1, title = {A book}}")
    chart = Panels(dots, columns=2, wide=True)
    made = Exhibit("second", "Second", caption="Dots.", data=data, chart=chart, credit=[work])
    yield Page("mine", "My page", "My section", exhibits=[made])
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = studies.write(tmp_path_factory.mktemp("own"), STUDY, mine=MINE, style="MARKER = 'o'")
    studies.train(folder)
    assert plot(folder) == 2
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "study")


def plot(folder):
    return pipeline.plot(folder, 1, studies.ignore)


def edit(folder, old, new, file="mine.py"):
    text = (folder / file).read_text(encoding="utf-8")
    assert old in text
    (folder / file).write_text(text.replace(old, new), encoding="utf-8")


def redrawn(folder):
    """The figures whose pictures change, which must be all that are drawn."""
    pictures = sorted((folder / "data/figures").glob("*.png"))
    before = [path.read_bytes() for path in pictures]
    count = plot(folder)
    changed = [p.stem for p, old in zip(pictures, before, strict=True) if p.read_bytes() != old]
    assert count == len(changed)
    return changed


def test_a_function_gets_files_provenance_and_a_page(trained):
    report = Report.read(trained)
    names = {path.name for path in (trained / "data/figures").iterdir()}

    usual = {f"{n}.{s}" for n in ("first", "second") for s in ("svg", "pdf", "png", "csv")}
    assert names == usual | {"second.narrow.svg"}
    assert [(p.name, p.section) for p in report.pages] == [
        ("own-figures", "Comparisons"),
        ("mine", "My section"),
    ]
    assert report["first"].provenance["Function"] == "mine.py:first"
    assert report["first"].experiments == ["planned"]
    assert [(e.is_figure, e.is_wide) for e in report] == [(True, False), (True, True)]
    assert report["second"].credit == [Credit("A book", "@book{book:1, title = {A book}}")]
    assert report["second"].credit[0].key == "book:1"


def test_the_csv_keeps_an_index_that_says_something(trained):
    assert (trained / "data/figures/second.csv").read_bytes() == b"gamma,return\n0.5,99\n0.9,99\n"


def test_an_edit_draws_again_just_the_figures_that_it_changes(folder):
    shutil.rmtree(folder / "data/figures")
    assert plot(folder) == 2
    edit(folder, "WIDTH = 1", "# A comment moves every line.\nWIDTH = 1")
    edit(folder, "A line.", "Reworded.")
    assert redrawn(folder) == []
    assert Report.read(folder)["first"].caption == "Reworded."
    edit(folder, "WIDTH = 1", "WIDTH = 3")
    assert redrawn(folder) == ["first"]
    edit(folder, "'o'", "'s'", "style.py")
    assert redrawn(folder) == ["second"]
    edit(folder, "linewidth=WIDTH", "markersize=WIDTH")
    assert redrawn(folder) == ["first"]


def test_a_file_that_is_read_while_drawing_counts_too(folder):
    (folder / "width.txt").write_bytes(b"2")
    edit(folder, "=WIDTH", "=int(Path('width.txt').read_text())")
    plot(folder)
    assert redrawn(folder) == []
    (folder / "width.txt").write_bytes(b"4")
    assert redrawn(folder) == ["first"]


def test_a_function_may_hold_what_cannot_be_pickled(folder):
    edit(folder, "WIDTH = 1", "WIDTH, LOCK = 5, threading.Lock()")
    edit(folder, "=WIDTH", "=WIDTH + LOCK.locked()")
    plot(folder)
    edit(folder, "= 5,", "= 2,")
    assert redrawn(folder) == ["first"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("=WIDTH", "=1 / 0", "cannot draw first: ZeroDivisionError in mine.py, line 14"),
        ('"gamma", "return"]]', '"gama"]]', "mine.py:first: KeyError in mine.py, line 23"),
        ("def first", "def frist", "unknown function 'first'; did you mean 'frist'?"),
        ('return Exhibit("first"', 'Exhibit("first"', "must return an Exhibit, a Page or a list"),
        ('("first"', '("../My race"', "such as 'my-race'"),
        ('("first"', '("aux"', "'aux' is reserved"),
        ('("first"', '("second"', "'second' is already taken by mine.py:first"),
        ('Page("mine"', 'Page("index"', "'index' is reserved"),
        ('caption="A line.", ', "", "first needs a caption"),
        ("data=data, chart=line", "data=[1], chart=line", "must be a DataFrame, not list"),
        ("chart=line", "chart='line'", "must be a function draw(data, ax)"),
        ("chart=line", "chart=None", "first has nothing to show"),
        ("chart=line", "chart=line, experiments=['planed']", "did you mean 'planned'?"),
        ("@book{book:1,", "A book", "must start like '@book{key,'"),
        (
            "for ax in axes:",
            "for ax in []:",
            "cannot draw second: the chart's function drew nothing",
        ),
    ],
)
def test_a_fault_is_named_and_the_figures_stay(folder, old, new, message):
    before = (folder / "data/report.json").read_bytes()
    edit(folder, old, new)
    with pytest.raises(InputError, match=re.escape(message)):
        plot(folder)
    assert (folder / "data/report.json").read_bytes() == before


def test_a_page_named_like_a_generated_one_adds_to_it(tmp_path):
    text = STUDY.replace('show = ["nothing"]', "")
    mine = MINE.replace('Page("mine"', 'Page("lake"')
    studies.train(studies.write(tmp_path, text, mine=mine, style="MARKER = 'o'"))
    pages = {page.name: page for page in analysis.report(rlreport.load(tmp_path)).pages}
    names = [exhibit.name for exhibit in pages["lake"].exhibits]
    assert (pages["lake"].section, names[0], names[-1]) == ("Tasks", "lake-scores", "second")

    edit(tmp_path, '("first"', '("lake-scores"')
    with pytest.raises(InputError, match="already taken by a generated figure"):
        analysis.report(rlreport.load(tmp_path))


def test_a_report_of_the_first_release_still_reads(folder):
    path = folder / "data/report.json"
    plain = json.loads(path.read_bytes())
    for page in plain["pages"]:
        del page["leading"]
        for exhibit in page["exhibits"]:
            del exhibit["credit"], exhibit["is_wide"], exhibit["explained"]
    path.write_text(json.dumps(plain), encoding="utf-8")
    assert [(e.name, e.is_figure, e.credit) for e in Report.read(folder)] == [
        ("first", True, []),
        ("second", True, []),
    ]


def test_a_notebook_shows_pictures_tables_and_the_list_as_text(trained):
    report = analysis.report(rlreport.load(trained))
    shown = replace(report["first"], caption="<b> & $x$", table=[["<i>"], ["1"]])._repr_html_()

    assert '<img src="data:image/png;base64,iVBOR' in shown
    assert "&lt;b&gt; &amp; $x$" in shown and "&lt;i&gt;</th>" in shown
    assert report.pages[1]._repr_html_().count("<img") == 1
    assert re.findall(r">(\w+)</td>", report._repr_html_()) == [
        "first",
        "First",
        "second",
        "Second",
    ]
    assert len(figures.draw(report["second"]).axes) == 2
