"""The paper of a made-up study. tests/acceptance/test_paper.py checks what LaTeX makes of one."""

import re
import shutil
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from rlreport.publish import paper
from rlreport.publish.paper import formats
from tests.publish.site import made_up
from tests.publish.site.made_up import NASTY, Document

needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is optional")

PAGES = {
    "a.md": '# Early\n\n{{ figure("lines") }}\n\nSee [later](b.md#part).\n',
    "b.md": '# Late\n\n## Part\n\n{{ figure("lines") }}\n\n{{ link("counts", "Counts") }} $a<b$.\n',
}


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Updates the paper of these pages, and gives the files of its zip."""
    report = made_up.report()
    credit = [Credit("Their book", "@book{theirs, title={Their book}}")]
    report.pages[0].exhibits[1] = replace(report["lines"], credit=credit)
    made_up.results(tmp_path)
    (tmp_path / "data/paper.zip").unlink()
    (tmp_path / "data/report.json").write_bytes(report.to_json().encode())
    Image.new("RGB", (8, 8)).save(tmp_path / "data/figures/lines.png")
    with zipfile.ZipFile(tmp_path / "data/figures.zip", "w") as archive:
        archive.writestr("main.tex", "every figure")

    def make(pages, **site):
        results = made_up.results(tmp_path / "unused", **site)
        results.folder = tmp_path
        monkeypatch.setattr(formats, "load", lambda folder: results)
        (tmp_path / "pages").mkdir(exist_ok=True)
        for name, text in pages.items():
            (tmp_path / "pages" / name).write_text(text)
        paper.update(tmp_path, repr(site))
        with zipfile.ZipFile(tmp_path / "data/paper.zip") as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    return make


@needs_pandoc
def test_the_paper_has_the_pages_and_only_what_they_use(make, tmp_path):
    files = make(PAGES)
    assert {name.rpartition(".")[0] for name in files} == {
        *("main", "references", "figures/lines", "tables/counts")
    }
    main = " ".join(files["main.tex"].split())
    assert main.count(r"\input{figures/lines.tex}") == 1
    for part in (r"later (Section~\ref{sec:2.1})", r"See Figure~\ref{fig:lines}.", r"\(a<b\)"):
        assert part in main
    assert re.findall(r"\\cite\{(.*?)\}", "".join(files.values())) == ["theirs"]
    assert re.findall(r"@\w+\{(.*?),", files["references.bib"]) == ["theirs"]

    with zipfile.ZipFile(tmp_path / "data/paper.docx") as word:
        text = " ".join(Document(word.read("word/document.xml").decode()).text.split())
        assert len([name for name in word.namelist() if name.endswith(".png")]) == 1
    for part in (f"Figure 1: {NASTY} caption of lines", "Counts (Table 1)", "[1] Their book"):
        assert part in text


@needs_pandoc
@pytest.mark.parametrize(
    ("site", "order"),
    [
        ({"home": "pages/b.md"}, ["Late", "Early"]),
        ({"paper": ["b.md", "pages/a.md"]}, ["Late", "Early"]),
        ({"paper": ["pages/a.md"]}, ["Early"]),
    ],
)
def test_the_study_chooses_the_pages_and_their_order(make, site, order):
    assert re.findall(r"\\section\{(Early|Late)", make(PAGES, **site)["main.tex"]) == order


@needs_pandoc
def test_a_listed_page_must_exist(make):
    with pytest.raises(InputError, match=r"\[site\] paper names 'pages/c\.md'"):
        make(PAGES, paper=["pages/c.md"])


@needs_pandoc
def test_it_is_redone_only_when_stale_and_gives_the_same_bytes(make, tmp_path, monkeypatch):
    make(PAGES)
    first = (tmp_path / "data/paper.docx").read_bytes()
    assert "Edited" in make({"a.md": "# Edited"})["main.tex"]
    make(PAGES)
    assert (tmp_path / "data/paper.docx").read_bytes() == first
    monkeypatch.setattr(formats, "write", None)
    make(PAGES)


@pytest.mark.parametrize("pages", [{}, {"a.md": '{{ rows("gone") }}'}])
def test_with_no_usable_page_the_zip_has_every_figure(make, tmp_path, pages):
    assert make(pages) == {"main.tex": "every figure"}
    assert not (tmp_path / "data/paper.docx").exists()


def test_without_pandoc_it_says_so_and_gives_every_figure(make, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert make(PAGES) == {"main.tex": "every figure"}
    assert "pandoc is not installed" in paper.notes(tmp_path)[0]


@needs_pandoc
def test_code_with_a_title_and_line_numbers_stays_code(make):
    code = "if a < b:\n    ![c](d.png) $$e$$"
    main = make({"a.md": f'# A\n\n```python title="mine.py" linenums="1"\n{code}\n```\n'})[
        "main.tex"
    ]
    assert "mine.py" in main
    assert f"\\begin{{verbatim}}\n{code}\n\\end{{verbatim}}" in main
