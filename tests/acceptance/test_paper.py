"""Compile `paper.zip` with pdflatex and BibTeX, and read the PDF back."""

import json
import re
import shutil
import subprocess
import sys
import unicodedata
import zipfile

import pytest
from PIL import Image

from rlreport.analysis.exhibit import Report
from rlreport.publish.paper import cite, tex
from rlreport.publish.writeup.paths import TEMPLATES
from tests.figures import samples
from tests.publish.test_export import run
from tests.studies import ROOT

pytestmark = pytest.mark.acceptance

TITLE = r"""50% of $x_1^2$ & #2 {a} }{ \input{x} ~ <b> | "q" --dry-run @misc γ ≥ ε, 8×8, Élan"""

STUDY = f"""
title = {json.dumps(TITLE, ensure_ascii=False)}
author = "R&D group #7"
url = "https://example.org/~a_b/50%25"

[envs."lac_gelé & 100%"]
id = "FrozenLake-v1"
max_steps = 50

[[experiments]]
env = "lac_gelé & 100%"
method = "mc_control"
gamma = [1.0, 0.9]
epsilon = [0.1, 0.3]
episodes = 200
seeds = 3

[[experiments]]
env = "lac_gelé & 100%"
method = "value_iteration"
gamma = 0.99
"""


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def squeezed(text):
    """Text without the spaces and hyphens that line breaking adds."""
    return re.sub(r"[\s-]", "", unicodedata.normalize("NFKC", text))


def typeset(folder):
    """Compile main.tex, check that all is well and that it fits, and give the PDF's text."""
    latex = "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "main"
    call(folder, *latex)
    assert "Warning" not in call(folder, "bibtex", "main")
    call(folder, *latex)
    call(folder, *latex)
    log = (folder / "main.log").read_text(errors="replace")
    faults = r"^(?:Overfull|Missing character|LaTeX Warning: (?!Text page)).*"
    assert re.findall(faults, log, re.MULTILINE) == []
    return squeezed(call(folder, "pdftotext", "-raw", "main.pdf", "-"))


def compile_zip(study, folder, name="paper.zip"):
    """The text of a study's paper, whose fonts must all be embedded outlines."""
    with zipfile.ZipFile(study / "data" / name) as archive:
        archive.extractall(folder)
    text = typeset(folder)
    fonts = call(folder, "pdffonts", "main.pdf").splitlines()[2:]
    assert fonts and all(font.split()[-5] == "yes" and "Type 3" not in font for font in fonts)
    return text


def cited(folder):
    return set(re.findall(r"bibcite\{(.*?)\}", (folder / "main.aux").read_text()))


def check_every_exhibit(report, text, folder):
    labels = set(re.findall(r"newlabel\{(.*?)\}", (folder / "main.aux").read_text()))
    for exhibit in report:
        assert (f"fig:{exhibit.name}" in labels) == exhibit.is_figure
        assert (f"tab:{exhibit.name}" in labels) == bool(exhibit.table)
    assert cited(folder) == {work.key for exhibit in report for work in exhibit.credit}
    assert "(U+" not in text


def test_a_study_with_an_awkward_title_gives_a_paper(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY, encoding="utf-8")
    for step in ("train", "plot"):
        call(tmp_path, sys.executable, "-m", "rlreport", step)
    text = compile_zip(tmp_path, tmp_path / "paper")

    assert text.startswith(squeezed(f"{TITLE} R&D group #7"))
    assert squeezed("lac_gelé & 100%") in text
    check_every_exhibit(Report.read(tmp_path), text, tmp_path / "paper")


def test_the_root_report_gives_a_zip_of_every_figure(root, tmp_path):
    check_every_exhibit(Report.read(root), compile_zip(root, tmp_path, "figures.zip"), tmp_path)


def test_the_root_report_compiles_as_a_paper(root, tmp_path):
    text = compile_zip(root, tmp_path)
    report, shown, keys = Report.read(root), set(), set()
    for page in (root / "pages").glob("*.md"):
        source = page.read_text(encoding="utf-8")
        assert squeezed(re.search(r"^# (.*)", source, re.MULTILINE)[1]) in text
        shown |= set(re.findall(r'\b(?:figure|table)\(\[?"([^"]+)"', source))
        keys |= set(re.findall(r"@(\w+)", source))
    labels = re.findall(r"newlabel\{(?:fig|tab):(.*?)\}", (tmp_path / "main.aux").read_text())
    assert shown <= set(labels)
    assert cited(tmp_path) == keys | {work.key for name in shown for work in report[name].credit}
    assert "Abstract" in text and "Bellmanoptimalityequations" in text and len(keys) > 5
    for words in ("next page", "this page", "draw_axes", "Download and cite"):
        assert squeezed(words) not in text
    for fault in ("(U+", "??", "{{", "&#", squeezed("The stored runs do not support")):
        assert fault not in text
    words = call(root, "pandoc", "--to=plain", "data/paper.docx")
    assert "Figure\N{NO-BREAK SPACE}1." in words and "References" in words


PAGE = r"""
# Ünïcode & 100% of $\gamma$

{% set mc = runs("lac_gelé & 100% mc_control") %}
On {{ mc.task.name }}, γ ≥ ε[^why] costs \$5 and {{ rounded(3e-9) }} 湖.
{{ claim(mc.success > 1, "It *always* wins.") }}
$$\frac{a}{b} < 1$$
holds, as does

$$
\begin{align} x &= 1 \\ y &= 2 \end{align}
$$

$\newcommand{\EE}{\mathbb{E}}$ $$\DeclareMathOperator{\Var}{Var}$$

\begin{equation}\begin{split} v &= \argmax_a \EE[\bm{w}] \\ &\coloneqq \Var \R \end{split} \label{v}
\end{equation}

$$\sum_{\substack{s \\ a}} \mbox{if $s$} \mathop{\mathrm{best}}\limits_a \mathbb{1} \tag{B}$$

{{ theorem("Bellman optimality equations") }}

By \eqref{v}, as @book [ch. 6] says, it is <del>not</del> <u>so</u>.

!!! note "A box"

    With `a_b # γ` inside.

```python
if True:
    print("50% γ", "and a line that is much too long for one column of a paper, or for two", 12345)
```

| Word | Meaning |
|---|---|
| long | LONG |

![A sketch](sketch.png){ width=30% } ![A sketch](sketch.png) ![A drawing](drawing.svg)

{{ exhibit(find("heatmap")) }}

{{ figure([find("heatmap"), find("residuals")], caption="Two, for $\gamma$ [@book].") }}

See {{ link(find("curves"), "the curves") }}, and [the top](#unicode-100-of-gamma).

[^why]: A footnote.
""".replace("LONG", "This cell must wrap. " * 12)


BOOK = "@book{book, author={Émile Zoë}, title={R&D at 100%}, publisher={A press}, year=2001}"


@pytest.mark.parametrize("site", ["", '[site]\ntemplate = "ieee.tex"'], ids=["plain", "ieee"])
def test_a_page_with_every_kind_of_markdown_compiles(tmp_path, site):
    (tmp_path / "study.toml").write_text(STUDY + site, encoding="utf-8")
    (tmp_path / "references.bib").write_text(BOOK, encoding="utf-8")
    shutil.copy(ROOT / "examples/assignment/ieee.tex", tmp_path)
    (pages := tmp_path / "pages").mkdir()
    (pages / "all.md").write_text(PAGE, encoding="utf-8")
    Image.new("RGB", (3000, 300)).save(pages / "sketch.png")
    for step in ("train", "plot"):
        call(tmp_path, sys.executable, "-m", "rlreport", step)
    text = compile_zip(tmp_path, tmp_path / "paper")

    assert text.startswith(squeezed(f"{TITLE} R&D group #7"))
    for part in (
        "On lac_gelé & 100%, γ ≥ ε1 costs $5",
        "It always wins. [The stored runs do not support this.]",
        "x = 1 (2)",
        "By (4), as Zoë [1, ch. 6] says",
        "Theorem 1. Bellman optimality equations",
        "R&D at 100%",
        "the curves (Figure 3)",
        "1A footnote.",
        "[Picture left out: A drawing]",
    ):
        assert squeezed(part) in text
    assert "\n    print(" in (tmp_path / "paper/main.tex").read_text(encoding="utf-8")
    with zipfile.ZipFile(tmp_path / "data/paper.docx") as word:
        commands = re.findall(rb"\\[a-zA-Z]+", word.read("word/document.xml"))
    assert commands == [rb"\input"]  # That one is in the title.


def test_latex_has_every_command_that_we_say_it_has(tmp_path):
    names = (TEMPLATES / "latex-commands.txt").read_text().split()
    tests = "\n".join(rf"\ifdefined\{name}\else missing {name} \fi" for name in names)
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{xcolor}"
        + (TEMPLATES / "preamble.tex").read_text()
        + rf"\begin{{document}}checked {tests}\end{{document}}"
    )
    call(tmp_path, "pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main")
    assert call(tmp_path, "pdftotext", "main.pdf", "-").split() == ["checked", "1"]


def awkward_tables():
    prose = "A long cell of prose, with γ = 0.98 and 50% of the WORDS in it. " * 4
    known = [chr(n) for n in range(0x21, 0x2800) if "(U+" not in tex.character(chr(n))]
    every = "".join(known) + "湖🙂\x00\u200b"
    tables = {
        "openings": [["[a]", "*"], ["[1em] b", r"\\ & %"], ["*c", "-- '' ,, !` ?`"], ["", ""]],
        "prose": [["Claim", "Ours", "Verdict"], *[[prose, prose, "reproduced"]] * 12],
        "words": [["W" * 90, "Hash"], ["0123456789abcdef" * 8, "M" * 23]],
        "wide": [[f"Heading of column {n}" for n in range(40)], *[["−1,234.5"] * 40] * 3],
        "long": [["Run", "Return"], *([f"run{n}x", "7.93"] for n in range(3000))],
        "letters": [["Letters"], *([every[n : n + 80]] for n in range(0, len(every), 80))],
        "header": [["Nothing", "below"]],
    }
    return [samples.exhibit(name, table=rows, caption=TITLE) for name, rows in tables.items()]


def test_any_table_and_any_number_of_floats_compile_and_fit(tmp_path):
    small = [samples.exhibit(f"small-{n}", table=[["a"], ["b"]], title=TITLE) for n in range(120)]
    tall = samples.gallery()["map-taxi-whole"]
    run(tmp_path, *awkward_tables(), *small, tall)
    text = compile_zip(tmp_path, tmp_path / "paper", "figures.zip")

    assert re.findall(r"run(\d+)x", text) == [str(n) for n in range(3000)]
    for cell in (r"[1em] b \\ & %", "*c", "0123456789abcdef", "(U+6E56)", "Heading of column 39"):
        assert squeezed(cell) in text


def test_the_snippets_need_only_the_packages_that_they_name(tmp_path):
    exhibits = [e for e in awkward_tables() if e.name in ("openings", "prose", "letters")]
    report = samples.report(*exhibits, title=TITLE, author="É. Łuk and Smith, Jones, Li, Wu")
    (tmp_path / "references.bib").write_text("".join(cite.bibtex(report, e) for e in report))
    (tmp_path / "main.tex").write_text(
        r"\documentclass[twocolumn,a4paper]{article}\usepackage[margin=2cm]{geometry}"
        r"\usepackage{booktabs,tabularx}\sloppy\begin{document}"
        + "".join(cite.latex_table(report, exhibit) for exhibit in report)
        + r"\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    assert squeezed("Smith, Jones, Li, and Wu") in typeset(tmp_path)


def test_a_figures_block_compiles_beside_its_pdf_alone(tmp_path):
    exhibit = samples.exhibit("curves", *samples.curves(["a"]))
    run(tmp_path, exhibit)
    (tmp_path / "data/figures/curves.pdf").rename(tmp_path / "curves.pdf")
    report = samples.report(exhibit)
    (tmp_path / "references.bib").write_text(cite.bibtex(report, exhibit))
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\usepackage{graphicx}\begin{document}"
        + cite.latex_figure(report, exhibit)
        + r"\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    assert squeezed("Success probability") in typeset(tmp_path)
