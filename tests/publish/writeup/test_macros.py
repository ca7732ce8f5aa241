from dataclasses import replace

import pytest

from rlreport.errors import InputError
from rlreport.publish.writeup.macros import Macros, escaped
from rlreport.publish.writeup.paths import DOCS
from rlreport.publish.writeup.templating import render
from tests.publish.site import made_up
from tests.publish.site.made_up import NASTY, Document


@pytest.fixture
def expand(tmp_path):
    made_up.results(tmp_path)
    names = Macros(escaped(made_up.report()), tmp_path / "data", "../").names()
    return lambda source: render(source, "page.md", names)


def test_a_figure_is_lazy_described_and_keeps_its_shape(expand):
    document = Document(expand('{{ figure("grid") }}'))
    (image,) = document.all("img")
    assert image["src"] == "../figures/grid.svg"
    assert image["loading"] == "lazy"
    assert int(image["width"]) / int(image["height"]) == 250 / 100
    assert f"{NASTY} finding of grid" in image["alt"]
    assert f"{NASTY} caption of grid" in document.text
    assert document.all("code") == [{"class": "rl-name"}] and "cite grid" in document.text


def test_a_phone_gets_the_narrow_form_of_a_figure_that_has_one(expand, tmp_path):
    (tmp_path / "data/figures/grid.narrow.svg").write_text(made_up.SVG.replace("250", "50"))
    (source,) = Document(expand('{{ figure(["grid", "lines"]) }}')).all("source")
    assert source["srcset"] == "../figures/grid.narrow.svg"
    assert int(source["width"]) / int(source["height"]) == 50 / 100


def test_a_theorem_comes_from_the_theory(expand):
    box = expand('{{ theorem("bellman optimality equations") }}')
    assert box in (DOCS / "theory/bellman.md").read_text(encoding="utf-8")
    assert box.startswith("!!! theorem") and r"\max_a" in box


def test_numbers_are_set_right_and_long_text_wraps(expand):
    cells = Document(expand('{{ table("counts") }}')).all("td")
    assert [cell.get("class") for cell in cells] == ["text prose", "number"] * 2


def test_dashes_leave_a_column_numeric_and_an_interval_stays_whole(tmp_path):
    report = made_up.report()
    report.pages[0].exhibits[0] = replace(report["grid"], table=[["Gap"], ["–"], ["2 [1, 3]"]])
    document = Document(Macros(escaped(report), tmp_path, "").table("grid"))
    assert [cell["class"] for cell in document.all("td")] == ["number"] * 2
    assert "2 [1,\N{NO-BREAK SPACE}3]" in document.text


def test_find_needs_every_topic(expand):
    assert (
        expand('{{ find("env:lake").name }} {{ find("env:lake", "curves").name }}') == "grid lines"
    )
    assert expand('{{ find("samples", "env:lake") is none }}') == "True"


def test_a_result_that_the_study_lacks_leaves_nothing(expand):
    assert expand('{{ result("published", show=True) }}') == ""


def test_a_result_shows_its_picture_or_table_when_asked(expand):
    plain = Document(expand('{{ result("heatmap") }}'))
    assert "finding of grid" in plain.text
    assert not plain.all("img")
    assert Document(expand('{{ result("heatmap", show=True) }}')).all("img")
    assert Document(expand('{{ result("samples", show=True) }}')).all("table")


def test_numbers_can_stand_in_mathematics(expand):
    assert (
        expand('${{ number("runs") }} > {{ number("Lake.optimal_return") }}$') == "$1,234 > -13.5$"
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ('{{ figure("gird") }}', "did you mean 'grid'?"),
        ('{{ number("rnus") }}', "unknown number 'rnus'; did you mean 'runs'?"),
        ('{{ figure("counts") }}', "'counts' has no picture"),
        ('{{ table("lines") }}', "'lines' has no table"),
        ('{{ link(find("published")) }}', "the study has no such result"),
        ("{{ figure(grid) }}", "grid"),
    ],
)
def test_a_wrong_name_is_explained(expand, source, cause):
    with pytest.raises(InputError, match=r"^page\.md, line 1: ") as error:
        expand(source)
    assert cause in str(error.value)
