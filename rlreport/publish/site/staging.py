"""Put the docs, the study's results and the user's pages in one folder, as plain Markdown."""

import json
import shutil
from functools import partial
from html import escape as escape_html
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from mkdocs.utils.meta import get_data

from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.publish import playground
from rlreport.publish.site import contents, downloads, font
from rlreport.publish.writeup import claims
from rlreport.publish.writeup.answers import Answers
from rlreport.publish.writeup.macros import Macros, escaped, template
from rlreport.publish.writeup.paths import DOCS, STAGE, TEMPLATES, files_under, is_page, page_name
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
        stage.add_written(DOCS, DOCS)
        stage.add_written(results.folder / "pages", results.folder)
        stage.add_results()
        if results.site["course"]:
            playground.write(docs, results)
        if not docs.reuse(font.NAME, font_key := code_digest("publish/site/font")):
            font.write_subset(docs.path(font.NAME, font_key))
    return docs.folder


def study_names(results: Results, report: Report) -> dict[str, Any]:
    """The macros and values that are the same on every page of a study."""
    return Answers(results, report).names() | {
        "own_pages": list(map(page_name, contents.own_pages(results.folder))),
        "tasks": list(results.tasks.values()),
        "worked": _Worked(),
    }


def notices(docs: Path) -> str:
    """A line for each false claim, and for each page that is left out, in the staged `docs`."""
    return "".join(map(read_text, files_under(docs / _NOTICES)))


class _Stage:
    """Adds files to the staged docs. One that is there already, from the same inputs, is kept."""

    def __init__(self, results: Results, report: Report, docs: Output) -> None:
        self._docs = docs
        self._data = results.folder / "data"
        self._plain = report
        self._report = escaped(report)
        self._site_map = contents.site_map(results)
        self._shared = study_names(results, report)
        self._archives = downloads.of_study(self._data)
        self._code = code_digest("")
        self._inputs = digest(
            self._archives,
            report.to_json(),
            [status(self._data / name) for name in STORED],
            results.site,
            self._shared["own_pages"],
            self._code,
            versions(),
            files_under(TEMPLATES),
        )

    def add_written(self, folder: Path, top: Path) -> None:
        """Expand a folder's pages and copy its other files, named by their paths from `top`."""
        for path in files_under(folder):
            name = path.relative_to(top).as_posix()
            if not self._site_map.place(name) or (name == "index.md" and self._site_map.home):
                continue
            if is_page(path):
                self._add_page(page_name(name), read_text(path), name)
            else:
                self._copy(name, path)

    def add_results(self) -> None:
        """Write the overview, each page of results and each exhibit's page, with its files."""
        self._generate(
            "results/index.md",
            "overview.md",
            sections=contents.sections(self._report),
            archives=self._archives,
        )
        for name in self._archives.values():
            self._copy(name, self._data / name)
        for plain_page, page in zip(self._plain.pages, self._report.pages, strict=True):
            head = _front_matter(plain_page.title)
            self._generate(f"results/{page.name}.md", "results.md", page=page, head=head)
            for plain, exhibit in zip(plain_page.exhibits, page.exhibits, strict=True):
                self._add_files(plain)
                self._generate(
                    f"figures/{exhibit.name}.md",
                    "exhibit.md",
                    head=_front_matter(plain.title),
                    page=page,
                    item=exhibit,
                    files=partial(downloads.panel, self._plain, plain, self._archives),
                )

    def _add_files(self, exhibit: Exhibit) -> None:
        files = {name: self._data / name for name in downloads.of_exhibit(exhibit).values()}
        for name, path in files.items():
            self._copy(name, path)
        script = f"figures/{exhibit.name}.js"
        if not self._docs.reuse(script, key := repr([*map(status, files.values()), self._code])):
            self._docs.write(script, downloads.as_script(list(files.values())), key)

    def _add_page(self, name: str, source: str, place: str) -> None:
        staged, key = str(self._site_map.place(name)), digest(self._inputs, source)
        if self._docs.reuse(staged, key) and self._docs.reuse(f"{_NOTICES}/{name}.txt", key):
            return
        text, notices, _ = claims.expand(source, place, self._names(name))
        text = self._site_map.relinked(text, name)
        if name == self._site_map.home:
            text = self._as_home(text)
        self._docs.write(staged, text, key)
        self._docs.write(f"{_NOTICES}/{name}.txt", "".join(f"{line}\n" for line in notices), key)

    def _as_home(self, page: str) -> str:
        body, meta = get_data(page)
        head = yaml.safe_dump({"title": "Home", "hide": ["navigation", "toc"]} | meta)
        return self._filled("index.md", "home.md", head=head, body=body)

    def _generate(self, name: str, form: str, **values: Any) -> None:
        if not self._docs.reuse(name, self._inputs):
            self._docs.write(name, self._filled(name, form, **values), self._inputs)

    def _filled(self, name: str, form: str, **values: Any) -> str:
        return render(template(form), form, self._names(name) | values)

    def _names(self, name: str) -> dict[str, Any]:
        macros = Macros(self._report, self._data, "../" * name.count("/"), self._site_map.left_out)
        return macros.names() | self._shared

    def _copy(self, name: str, source: Path) -> None:
        if not self._docs.reuse(name, key := repr([str(source), status(source)])):
            shutil.copyfile(source, self._docs.path(name, key))


class _Worked:
    """The worked examples, imported when a page first asks, since they load the solvers."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("rlreport.publish.course"), name)


def _front_matter(title: str) -> str:
    """The theme prints this title as HTML, where it would unescape one taken from the heading."""
    return f"title: {json.dumps(escape_html(title), ensure_ascii=False)}"
