"""The text of citations. tests/acceptance/test_paper.py checks what LaTeX makes of it."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import rlreport
from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from rlreport.publish.paper import cite
from rlreport.publish.paper.tex import escape
from tests.figures import samples

FIGURE = samples.exhibit("curves", is_figure=True)


def table(rows):
    return cite.latex_table(samples.report(), samples.exhibit("runs", table=rows))


@given(st.text())
def test_any_text_becomes_one_line_of_ascii_with_nothing_active(text):
    escaped = escape(text)
    assert escaped.isascii() and escaped.isprintable()
    outside_symbols = re.sub(r"(?<!\\)\$(\\[A-Za-z]+|\\\||[-'])\$", "", escaped)
    assert not re.search(r"(?<!\\)[#$%&_^]|\\[{}]", outside_symbols)
    assert escaped.count("{") == escaped.count("}")


def test_a_study_with_no_author_year_or_link_is_given_none():
    report = samples.report()
    assert re.findall(r"^  (\w+) =", cite.bibtex(report, FIGURE), re.M) == ["key", "title", "note"]
    assert cite.plain(report, FIGURE) == (
        f"Title of curves. Figure curves in “A study”. Made with rlreport {rlreport.__version__}."
    )


def test_a_citation_has_the_author_year_and_stable_link():
    report = samples.report(author="Group 7", year=2030, url="https://example.org/a b}/")
    link = "https://example.org/a%20b%7D/figures/curves.html"
    assert cite.plain(report, FIGURE).startswith("Group 7 (2030). Title of curves.")
    assert cite.plain(report, FIGURE).endswith(link)
    assert f"year = {{2030}},\n  howpublished = {{\\url{{{link}}}}}" in cite.bibtex(report, FIGURE)


@pytest.mark.parametrize(
    ("author", "field"),
    [
        ("A. Author and B. Writer", "A. Author and B. Writer"),
        ("A, B and C", "A and B and C"),
        ("Ada Byron, Al Bo, and Cy Do", "Ada Byron and Al Bo and Cy Do"),
        ("Byron, Ada and Bo, A. L.", "Ada Byron and A. L. Bo"),
        ("Al Bo, Jr. and Cy Do", "{Al Bo, Jr.} and Cy Do"),
        ("R&D and Group 7", r"{R\&D} and {Group 7}"),
        ("Us AND them", "{Us AND them}"),
    ],
)
def test_bibtex_takes_apart_only_plain_names(author, field):
    assert f"author = {{{field}}}," in cite.bibtex(samples.report(author=author), FIGURE)


def test_two_figures_that_credit_one_work_repeat_no_entry():
    credit = [Credit("Their book", "@book{theirs, title={Their book}}")]
    report, figures = samples.report(), [replace(FIGURE, name=n, credit=credit) for n in "ab"]
    pasted = "".join(cite.bibtex(report, figure) for figure in figures)
    keys = re.findall(r"^@\w+\{(.*),", pasted, re.M)
    assert keys == ["a-study:a", "a-study:b"] and pasted.count("Their book") == 2
    block = cite.latex_figure(report, figures[0])
    assert re.findall(r"\\cite\{(.*?)\}", block) == keys[:1] and "Their book" in block


def test_numbers_align_right_and_a_narrow_table_takes_one_column():
    text = table([["Method", "Return"], ["[a]", "−13.0 [−14, −12]"], ["*b", "7 × 10⁻⁹"]])
    assert r"\begin{table}" in text and "{@{}lr@{}}" in text
    assert "{}[a] &" in text and "{}*b &" in text


def test_a_table_too_large_for_a_page_is_split_and_loses_no_cell():
    rows = [[f"r{row}c{column}" for column in range(30)] for row in range(120)]
    text = table(rows)
    assert r"\begin{table*}" in text and text.count(r"\label") == text.count(r"\caption") == 1
    assert set(re.findall(r"r\d+c\d+", text)) == {cell for row in rows for cell in row}
    assert text.count("r0c0") == text.count(r"\begin{tabular}") > 3


def test_asking_for_the_wrong_kind_of_block_names_the_right_one():
    with pytest.raises(InputError, match="use latex_table"):
        cite.latex_figure(samples.report(), samples.exhibit("runs"))
    with pytest.raises(InputError, match="use latex_figure"):
        cite.latex_table(samples.report(), FIGURE)


def test_citing_imports_no_heavy_library():
    script = (
        "import sys, rlreport.figures.cite; assert not {'matplotlib', 'pandas'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_citation_file_has_this_version():
    citation = yaml.safe_load((Path(__file__).parents[3] / "CITATION.cff").read_text())
    assert citation["version"] == rlreport.__version__
