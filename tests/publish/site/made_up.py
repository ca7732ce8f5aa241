"""A small made-up study whose every string tries to be markup."""

from html.parser import HTMLParser
from types import SimpleNamespace

from rlreport.analysis.exhibit import Exhibit, Page, Report
from rlreport.study.records import ABOUT

NASTY = (
    "- 1. </title><script>alert(1)</script> *a* _b_ `c` $x_1$ \\(y\\) {{ 6 * 7 }} {% if %} {#id} "
    "[d](e.md) [f][g] &amp; & \"h\" 'i' | é: \\ #"
)

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 250 100"></svg>'


def exhibit(name, topics, is_figure, table):
    texts = {key: f"{NASTY} {key} of {name} #" for key in ("title", "finding", "caption")}
    return Exhibit(
        name,
        **texts,
        reading=f"{NASTY} reading",
        method=f"{NASTY} method",
        experiments=[NASTY],
        topics=topics,
        is_figure=is_figure,
        table=table,
        provenance={"Settings": f"{NASTY} settings"},
    )


def report():
    rows = [[NASTY, "return"], [f"{NASTY} cell", "−13.5"], ["other", "+2"]]
    exhibits = [
        exhibit("grid", ["heatmap", "env:lake"], True, rows),
        exhibit("lines", ["curves", "env:lake"], True, []),
        exhibit("counts", ["samples"], False, rows),
    ]
    pages = [
        Page("lake", f"{NASTY} lake", "Tasks", f"{NASTY} opening", exhibits[:2]),
        Page("tally", "A tally", "Comparisons", "It opens so.", exhibits[2:]),
    ]
    numbers = {"runs": "1,234", "lake.optimal_return": "-13.5"}
    return Report(f"{NASTY} study", f"{NASTY} author", "", None, pages, ["grid", "counts"], numbers)


def results(folder, **site):
    """Write the files that plotting would, and return results with no stored run."""
    figures = [f"figures/{n}.{k}" for n in ("grid", "lines") for k in ("svg", "pdf", "png", "csv")]
    tables = ["tables/grid.tex", "tables/counts.tex", "tables/counts.csv"]
    for name in ["paper.zip", *figures, *tables]:
        path = folder / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(SVG if path.suffix == ".svg" else name)
    return SimpleNamespace(
        folder=folder, examples=[], tasks={}, experiments={}, site=ABOUT["site"] | site
    )


class Document(HTMLParser):
    """What a browser would make of some HTML: its text, and each tag with its attributes."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags = "", []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attrs for tag, attrs in self.tags if tag == name]
