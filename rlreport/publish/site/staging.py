"""Put the docs, the study's results and the user's pages in one folder, as plain Markdown."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import yaml
from mkdocs.utils.meta import get_data

from rlreport.analysis.exhibit import Exhibit, Page, Report
from rlreport.publish import playground
from rlreport.publish.paper import cite
from rlreport.publish.site import font
from rlreport.publish.writeup import claims, pages
from rlreport.publish.writeup.macros import template
from rlreport.publish.writeup.paths import (
    DOCS,
    STAGE,
    TEMPLATES,
    files_under,
    is_page,
    page_name,
    written_sources,
)
from rlreport.publish.writeup.templating import render
from rlreport.study.manifest import STORED, code_digest, versions
from rlreport.study.results import Results
from rlreport.support.files import Output, digest, read_text, status

_NOTICES = ".notices"
"""The folder with the notices of each written page. MkDocs passes over hidden folders."""


def write_docs(results: Results, report: Report) -> Path:
    """Bring the folder that MkDocs builds up to date, and return it."""
    docs = Output(results.folder, f"{STAGE}/docs", "docs")
    with docs.update(key=""):
        stage = _Stage(results, report, docs)
        stage.add_docs()
        stage.add_own_pages()
        stage.add_results()
        if results.site["course"]:
            playground.write(docs, results)
        if not docs.reuse(font.NAME, font_key := code_digest("publish/site/font")):
            font.write_subset(docs.path(font.NAME, font_key))
    return docs.folder


def notices(docs: Path) -> str:
    """A line for each false claim, and for each page that is left out, in the staged `docs`."""
    return "".join(map(read_text, files_under(docs / _NOTICES)))


def study_settings(report: Report, docs: Path, tabs: dict[str, list[str]]) -> dict[str, Any]:
    """The site's name and navigation, for MkDocs. The theme prints titles as HTML.

    Args:
        report: The study's findings.
        docs: The staged pages.
        tabs: The patterns of each tab's pages. A tab with no page is left out.
    """
    results = [
        {escape(section): [{escape(page.title): f"results/{page.name}.md"} for page in listed]}
        for section, listed in _sections(report).items()
    ]
    nav = [
        {"Home": "index.md"},
        *_tabs({"Report": ["pages/index.md", "pages/**/*.md"]}, docs),
        {"Results": ["results/index.md", *results]},
        *_tabs(tabs, docs),
    ]
    return {"site_name": escape(report.title), "nav": nav}


class _Stage:
    """Adds files to the staged docs. One that is there already, from the same inputs, is kept."""

    def __init__(self, results: Results, report: Report, docs: Output) -> None:
        self._docs, self._folder = docs, results.folder
        self._data = results.folder / "data"
        self._plain = report
        self._write_up = pages.WriteUp(results, report)
        self._site_map = self._write_up.site_map
        self._has_paper = (self._data / "paper.docx").exists()
        self._inputs = digest(
            self._has_paper,
            report.to_json(),
            [status(self._data / name) for name in STORED],
            results.site,
            pages.own_pages(results.folder),
            code_digest(""),
            versions(),
            files_under(TEMPLATES),
        )

    def add_docs(self) -> None:
        """Expand rlreport's own pages, and copy the files that go with them."""
        for path in files_under(DOCS):
            name = path.relative_to(DOCS).as_posix()
            if not self._site_map.place(name) or (name == "index.md" and self._site_map.home):
                continue
            if not is_page(path):
                self._copy(name, path)
            elif not self._reuse_page(name, key := digest(self._inputs, path)):
                source, names = read_text(path), self._names(name)
                if "worked." in source:
                    from rlreport.publish import course  # Late, since it loads the solvers.

                    names["worked"] = course
                text, notices, _ = claims.expand(source, name, names)
                self._write_page(name, text, notices, key)

    def add_own_pages(self) -> None:
        """Expand the study's pages, and copy the files beside them."""
        for path in files_under(self._folder / "pages"):
            if not is_page(path):
                self._copy(path.relative_to(self._folder).as_posix(), path)
        names, in_paper = pages.own_pages(self._folder), self._write_up.in_paper
        key = digest(self._inputs, written_sources(self._folder))
        for series in [in_paper, *([name] for name in names if name not in in_paper)]:
            if all(self._reuse_page(page_name(name), key) for name in series):
                continue
            for page in self._write_up.numbered(series)[: len(series)]:
                block = self._write_up.macros(page.name).block
                parts = [page.text, block("references", page.works) if page.works else ""]
                is_home = page_name(page.name) == self._site_map.home
                if self._has_paper and page.name in in_paper and not is_home:
                    parts.append(block("paper"))
                text = "\n\n".join(filter(None, parts))
                self._write_page(page_name(page.name), text, page.notices, key)

    def add_results(self) -> None:
        """Write the overview, each page of results and each exhibit's page, with its files."""
        report, archives = self._write_up.report, self._archives()
        self._generate(
            "results/index.md", "overview.md", sections=_sections(report), files=archives
        )
        for name in archives.values():
            self._copy(name, self._data / name)
        for plain_page, page in zip(self._plain.pages, report.pages, strict=True):
            head = _front_matter(plain_page.title)
            self._generate(f"results/{page.name}.md", "results.md", page=page, head=head)
            for plain, exhibit in zip(plain_page.exhibits, page.exhibits, strict=True):
                for name in _downloads(plain).values():
                    self._copy(name, self._data / name)
                if (self._data / (narrow := f"figures/{plain.name}.narrow.svg")).exists():
                    self._copy(narrow, self._data / narrow)
                self._generate(
                    f"figures/{exhibit.name}.md",
                    "exhibit.md",
                    head=_front_matter(plain.title),
                    page=page,
                    item=exhibit,
                    files=partial(self._files_and_citations, plain),
                )

    def _archives(self) -> dict[str, str]:
        """The study's archives in `data/`, by label. The last one has every figure."""
        every_figure = "All figures and tables, as a zip for Overleaf"
        if not self._has_paper:
            return {every_figure: "paper.zip"}
        paper = {"The paper, for Overleaf": "paper.zip", "The paper, for Word": "paper.docx"}
        return paper | {every_figure: "figures.zip"}

    def _files_and_citations(self, exhibit: Exhibit) -> str:
        report, texts = self._plain, {}
        if exhibit.is_figure:
            texts["LaTeX figure"] = cite.latex_figure(report, exhibit)
        if exhibit.table:
            texts["LaTeX table"] = cite.latex_table(report, exhibit)
        texts |= {"BibTeX": cite.bibtex(report, exhibit), "Citation": cite.plain(report, exhibit)}
        texts |= {f"BibTeX of {w.key}, to cite that work itself": w.bibtex for w in exhibit.credit}
        *_, every_figure = self._archives().values()
        macros = self._write_up.macros("figures/")
        return macros.block("files", _downloads(exhibit), every_figure, texts)

    def _reuse_page(self, name: str, key: str) -> bool:
        staged = str(self._site_map.place(name))
        return self._docs.reuse(staged, key) and self._docs.reuse(f"{_NOTICES}/{name}.txt", key)

    def _write_page(self, name: str, text: str, notices: list[str], key: str) -> None:
        text = self._site_map.relinked(text, name)
        if name == self._site_map.home:
            body, meta = get_data(text)
            head = yaml.safe_dump({"title": "Home", "hide": ["navigation", "toc"]} | meta)
            text = self._filled("index.md", "home.md", head=head, body=body)
        self._docs.write(str(self._site_map.place(name)), text, key)
        self._docs.write(f"{_NOTICES}/{name}.txt", "".join(f"{line}\n" for line in notices), key)

    def _generate(self, name: str, form: str, **values: Any) -> None:
        if not self._docs.reuse(name, self._inputs):
            self._docs.write(name, self._filled(name, form, **values), self._inputs)

    def _filled(self, name: str, form: str, **values: Any) -> str:
        return render(template(form), form, self._names(name) | values)

    def _names(self, name: str) -> dict[str, Any]:
        return self._write_up.names(name) | {"has_paper": self._has_paper}

    def _copy(self, name: str, source: Path) -> None:
        if not self._docs.reuse(name, key := repr([str(source), status(source)])):
            shutil.copyfile(source, self._docs.path(name, key))


def _downloads(exhibit: Exhibit) -> dict[str, str]:
    """The path of each of an exhibit's files, in `data/` and on the site alike, by label."""
    if exhibit.is_figure:
        files = {k.upper(): f"figures/{exhibit.name}.{k}" for k in ("svg", "pdf", "png", "csv")}
    else:
        files = {"CSV": f"tables/{exhibit.name}.csv"}
    if exhibit.table:
        files["LaTeX table"] = f"tables/{exhibit.name}.tex"
    return files


def _sections(report: Report) -> dict[str, list[Page]]:
    """The pages of results under each heading."""
    headings = dict.fromkeys(page.section for page in report.pages)
    return {h: [page for page in report.pages if page.section == h] for h in headings}


def _tabs(tabs: dict[str, list[str]], docs: Path) -> Iterator[dict[str, list[str]]]:
    for tab, patterns in tabs.items():
        found = (path for pattern in patterns for path in sorted(docs.glob(pattern)))
        if names := list(dict.fromkeys(path.relative_to(docs).as_posix() for path in found)):
            yield {tab: names}


def _front_matter(title: str) -> str:
    """The theme prints this title as HTML, where it would unescape one taken from the heading."""
    return f"title: {json.dumps(escape(title), ensure_ascii=False)}"
