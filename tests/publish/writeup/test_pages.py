"""An author's pages: their citations, and the mistakes that are reported with a line."""

import pytest

from rlreport.errors import InputError
from rlreport.publish.writeup.pages import WriteUp
from rlreport.publish.writeup.references import Library
from tests.publish.site import made_up
from tests.publish.site.made_up import Document

BIB = r"""
% Kept by me@example.org
@string{ml = "Machine Learning"}
@Article{Watkins1992,
  author = "Watkins, Christopher and Peter Dayan",
  title = {{Q}-learning \& 100% of $\gamma$}, journal = ml # " Letters",
  volume = 8, number = 3, pages = {279--292}, month = June, year = 1992,
  file = {/home/me/secret.pdf},
}
@online{tool:2,
  author = {{R\&D Group} and Szepesv{\'a}ri, Csaba and van Hasselt, Hado},
  title = {A tool}, date = {2021-05-01}, url = {https://example.org/a_b%20c},
}
@inproceedings{part, author = {A. One and others}, title = {A part}, crossref = {whole}}
@proceedings{whole, title = {The whole}, year = 1999}
@book{broken, title = {No comma} year = 2000}
@book{twice, title = {One}}
@book{TWICE, title = {Another}}
@book{whole, title = {The Whole}}
"""


@pytest.fixture
def text(tmp_path):
    """Gives the text of a page."""
    (tmp_path / "references.bib").write_bytes(BIB.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "pages").mkdir()
    write_up = WriteUp(made_up.results(tmp_path), made_up.report())

    def text(source):
        (tmp_path / "pages/a.md").write_text(source, encoding="utf-8")
        page, *_ = write_up.numbered(["pages/a.md"])
        return " ".join(Document(page.html).text.split()).removeprefix("A")

    return text


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("[@watkins1992]", "[1]"),
        ("[@part] and [@tool:2; @part].", "[1] and [1, 2]."),
        ("[see @part, pp. 3-4; also\n@whole]", "see [1, pp. 3-4], also [2]"),
        ("[@part][@whole]", "[1][2]"),
        ("[@part, *first*; second]", "[1, first; second]"),
        (r"As~\cite{part, whole} and \citep[see][ch.~2]{whole}", "As [1, 2] and see [2, ch. 2]"),
        (
            r"@Watkins1992 [p. 2], \citet{tool:2}",
            "Watkins and Dayan [1, p. 2], R&D Group et al. [2]",
        ),
        ("`[@part]` $[@part]$ [@part](https://a.org/@part)", "[@part] [@part] @part"),
        ("[me@part] and @learner", "[me@part] and @learner"),
        ('{{ escape("[@part] @part") }}', "[@part] @part"),
        ("[@part]\n\n## References\n", "[1]"),
    ],
)
def test_each_way_to_cite(text, written, printed):
    assert text(written) == printed


@pytest.mark.parametrize(
    ("key", "reference"),
    [
        (
            "watkins1992",
            "Christopher Watkins and Peter Dayan. Q-learning & 100% of γ. "
            "Machine Learning Letters, 8(3), pages 279–292, 1992.",
        ),
        (
            "tool:2",
            "R&D Group, Csaba Szepesvári and Hado van Hasselt. A tool. "
            "https://example.org/a_b%20c, 2021.",
        ),
        ("part", "A. One et al. A part. The whole, 1999."),
    ],
)
def test_a_reference_reads_as_its_entry_means(text, tmp_path, key, reference):
    work = Library(tmp_path)[key]
    assert work.text == reference and "secret" not in work.bibtex
    (tmp_path / "references.bib").write_text(work.bibtex, encoding="utf-8")
    assert Library(tmp_path)[key] == work


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[@part; @watkins1993]", "has no entry 'watkins1993'; did you mean 'Watkins1992'?"),
        (r"\cite{part,hole}", "has no entry 'hole'; did you mean 'whole'?"),
        ("[@broken]", "references.bib: syntax error in line 16"),
        ("[@twice]", "two works with the key"),
        (r"\eqref{lost}", "no numbered equation"),
        (r"$$a + \gamm$$", r'Unknown command "\gamm"'),
        ('{{ ref("gird") }}{{ figure("grid") }}', "did you mean 'grid'?"),
    ],
)
def test_a_mistake_names_its_line(text, line, cause):
    with pytest.raises(InputError, match=r"^pages/a\.md, line 4: ") as error:
        text(f"# A\n\n`{line}` [@whole]\n{line}\n")
    assert cause in str(error.value)


def test_a_reference_to_a_page_that_is_left_out_is_a_warning(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/a.md").write_text('{{ ref("gone") }}')
    (tmp_path / "pages/b.md").write_text('{{ rows("gone") }}')
    write_up = WriteUp(made_up.results(tmp_path), made_up.report())
    first, second = write_up.numbered(write_up.in_paper)
    assert second.is_left_out and "no page shows 'gone'" in first.notices[0]


def test_a_citation_with_no_file_says_where_it_goes(text, tmp_path):
    (tmp_path / "references.bib").unlink()
    with pytest.raises(InputError, match=r"line 1: .*no references\.bib beside study\.toml"):
        text("[@part]")


def test_an_abstract_that_is_not_yaml_is_refused(text):
    with pytest.raises(InputError, match=r"write `abstract: \|`"):
        text("---\nabstract: We ask: why?\n---\n# A")
