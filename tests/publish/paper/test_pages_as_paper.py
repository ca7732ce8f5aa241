"""The paper of a made-up study. tests/acceptance/test_paper.py checks what LaTeX makes of one."""

import json
import re
import shutil
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from rlreport.publish import paper
from rlreport.publish.paper import pandoc
from rlreport.publish.site import staging
from rlreport.publish.writeup.extension import convert
from tests.publish.site import made_up
from tests.publish.site.made_up import NASTY, Document

needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is optional")

PAGES = {
    "a.md": '# Early\n\n{{ figure("lines") }}\n\nSee [later](b.md#part).\n',
    "b.md": '# Late\n\n## Part\n\n{{ figure("lines") }}\n\n{{ link("counts", "Counts") }} $a<b$.\n',
}


BIB = "".join(f"@book{{{key}, title={{On {key}}}, year=2000}}\n" for key in ("one", "two", "never"))


def word_text(folder):
    with zipfile.ZipFile(folder / "data/paper.docx") as word:
        xml = word.read("word/document.xml").decode().replace("</w:p>", " ")
    return " ".join(Document(xml).text.split())


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Updates the paper of these pages, and gives the files of its zip."""
    report = made_up.report()
    credit = [Credit("Their book", "@book{theirs, title={Their book}}")]
    report.pages[0].exhibits[1] = replace(report["lines"], credit=credit)
    made_up.results(tmp_path)
    (tmp_path / "data/metrics").mkdir()
    (tmp_path / "references.bib").write_text(BIB)
    (tmp_path / "data/paper.zip").unlink()
    (tmp_path / "data/report.json").write_bytes(report.to_json().encode())
    (tmp_path / "pages").mkdir()
    for name in ("data/figures/lines.png", "data/figures/grid.png", "pages/map.png"):
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    with zipfile.ZipFile(tmp_path / "data/figures.zip", "w") as archive:
        archive.writestr("main.tex", "every figure")

    def make(pages, **site):
        results = made_up.results(tmp_path / "unused", **site)
        results.folder = tmp_path
        monkeypatch.setattr("rlreport.study.results.load", lambda folder: results)
        (tmp_path / "data/metrics/study.json").write_text(json.dumps({"site": site}))
        make.results, make.report = results, report
        for name, text in pages.items():
            (tmp_path / "pages" / name).write_text(text)
        paper.update(tmp_path, repr(site))
        with zipfile.ZipFile(tmp_path / "data/paper.zip") as archive:
            return {name: archive.read(name).decode("latin-1") for name in archive.namelist()}

    return make


@needs_pandoc
def test_the_paper_has_the_pages_and_only_what_they_use(make, tmp_path):
    files = make(PAGES)
    assert {name.rpartition(".")[0] for name in files} == {
        *("main", "references", "figures/lines", "tables/counts")
    }
    main = " ".join(files["main.tex"].split())
    assert main.count("{figures/lines.pdf}") == 1
    for part in (r"later (Section~\ref{sec:2.1})", r"See Figure~\ref{fig:lines}.", r"\(a<b\)"):
        assert part in main
    assert re.findall(r"\\cite\{(.*?)\}", "".join(files.values())) == ["theirs"]
    assert re.findall(r"@\w+\{(.*?),", files["references.bib"]) == ["theirs"]

    with zipfile.ZipFile(tmp_path / "data/paper.docx") as word:
        assert len([name for name in word.namelist() if name.endswith(".png")]) == 1
    for part in (f"Figure 1. {NASTY} caption of lines", "Counts (Table 1)", "2.1 Part"):
        assert part in word_text(tmp_path)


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
    first = (tmp_path / "data/paper.zip").read_bytes(), word_text(tmp_path)
    assert "Edited" in make({"a.md": "# Edited"})["main.tex"]
    make(PAGES)
    assert ((tmp_path / "data/paper.zip").read_bytes(), word_text(tmp_path)) == first
    monkeypatch.setattr(paper, "_write", lambda *given: ["remade"])
    make(PAGES)
    assert paper.notes(tmp_path) == []
    monkeypatch.setattr(pandoc, "version", lambda: (99,))
    make(PAGES)
    assert paper.notes(tmp_path) == ["remade"]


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


NUMBERED = {
    "a.md": """---
abstract: |
  In short, {{ number("runs") }} runs [@two].
---
# First

{{ ref("counts") }} and {{ ref("mine") }} come later [@one, ch. 6; @two].

!!! theorem "Early"

    $$a = 1 \\label{a}$$

| Plain |
|---|
| no number |

{{ exhibit("grid") }}
""",
    "b.md": r"""# Second

!!! theorem "Late"

    $$b = 2$$

By \eqref{a} and \cite{two,one}.

{{ figure(["lines", "grid"], caption="Both, with $\theta$ and *stress*.") }}

| Word | $x$ |
|---|---|
| *one* [@one] | 1 |

Table: My own. {#mine}

![A map](map.png){ width=30% }

Figure: A map.

{{ table("counts", caption="Counted.") }}
""",
}


@needs_pandoc
def test_the_site_latex_and_word_have_the_same_numbers(make, tmp_path):
    files = make(NUMBERED, course=False, manual=False)
    docs = staging.write_docs(make.results, make.report)
    pages = [convert((docs / "pages" / name).read_text("utf-8"))[0] for name in NUMBERED]
    site = " ".join(Document("".join(pages)).text.split())
    for text in (site, word_text(tmp_path)):
        for part in (
            "In short, 1,234 runs [1].",
            "Table 3 and Table 2 come later [2, ch. 6], [1].",
            "Theorem 2. Late",
            "By (1) and [1, 2].",
            "Figure 2. Both, with",
            "With numbers from [3].",
            "Table 2. My own.",
            "Figure 3. A map.",
            "Table 3. Counted.",
            *("[1] On two. 2000.", "[2] On one. 2000.", "[3] Their book"),
        ):
            assert part in text
        assert re.search(r"b ?= ?2\W*\(2\)", text)

    main = " ".join(files["main.tex"].split())
    labels = ["fig:grid", "tab:grid", "fig:lines", "tab:mine", "fig:3", "tab:counts"]
    assert re.findall(r"\\label\{((?:fig|tab):.*?)\}", main) == labels
    assert main.count(r"\caption") == len(labels) and "longtable" not in main
    assert re.findall(r"@\w+\{(.*?),", files["references.bib"]) == ["two", "one", "theirs"]
    for part in (
        r"\begin{abstract} \noindent In short, 1,234 runs \cite{two}. \end{abstract}",
        r"\nocite{two,one,theirs}",
        r"Table~\ref{tab:counts} and Table~\ref{tab:mine} come later \cite[{ch. 6}]{one}",
        r"b = 2 \tag{2}",
        "Theorem 2. Late",
        r"\caption{Both, with \(\theta\) and \emph{stress}. With numbers from \cite{theirs}.}",
        r"\emph{one} \cite{one} & 1",
        r"\includegraphics[width=0.3\linewidth]",
    ):
        assert part in main
    assert not re.search("Download and cite|The table|rl-", main + word_text(tmp_path))


@needs_pandoc
def test_what_is_for_the_site_alone_is_left_out(make):
    page = '# A\n\nKept *not*{ .site-only }.\n\nClick {{ link("grid") }}.\n{ .site-only }\n\n</div>'
    main = make({"a.md": page + '\n\n{{ result("samples") }}'})["main.tex"]
    assert "Kept ." in main and "finding of counts" in main
    assert not re.search("Click|In this study|Further", main)


@needs_pandoc
def test_a_command_that_only_the_site_has_is_reported(make, tmp_path):
    make({"a.md": "# A\n$\\def\\mine{x} \\mine \\argmax \\gets$\n\n$\\cancel{x}$"})
    (note,) = paper.notes(tmp_path)
    assert note.startswith("pages/a.md, line 4: the site can typeset \\cancel, but LaTeX cannot")


TEMPLATE = (
    "\\documentclass{course}\r\n$header-includes$\r\n\\title{$title$}\\input{crest}\r\n$body$"
)


@needs_pandoc
def test_a_template_brings_its_styles_and_the_files_that_it_names(make, tmp_path):
    (folder := tmp_path / "course").mkdir()
    (folder / "form.tex").write_bytes(TEMPLATE.encode("utf-8-sig"))
    for name in ("course.cls", "crest.tex", "course.pdf"):
        (folder / name).write_text(name)
    files = make({"a.md": "# A"}, template="course/form.tex")
    assert set(files) == {"main.tex", "references.bib", "course.cls", "crest.tex"}
    assert files["main.tex"].splitlines()[1] == r"\documentclass{course}"
    (folder / "course.cls").write_text("edited")
    assert make({}, template="course/form.tex")["course.cls"] == "edited"


@needs_pandoc
@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, r"template names .*form\.tex, and there is no such file"),
        (TEMPLATE.replace("$body$", "% $body$"), r"form\.tex: the template needs \$body\$"),
        (TEMPLATE + "\n$1 + 1$", r"form\.tex.*line 5.*write a dollar sign as \$\$"),
    ],
)
def test_a_wrong_template_is_explained(make, tmp_path, template, message):
    if template:
        (tmp_path / "form.tex").write_bytes(template.encode())
    with pytest.raises(InputError, match=message):
        make({"a.md": "# A"}, template="form.tex")
