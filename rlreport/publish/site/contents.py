"""The part of the MkDocs configuration that depends on the study: its name and navigation."""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

from rlreport.analysis.exhibit import Page, Report
from rlreport.errors import InputError
from rlreport.publish.writeup.links import SiteMap
from rlreport.publish.writeup.paths import files_under, is_page, page_name
from rlreport.study.results import Results
from rlreport.support.validation import suggest

_OPTIONAL = {"course": ("theory", "playground"), "manual": ("manual", "api", "tutorial")}
"""What each switch of `[site]` leaves out when it is false."""

_OWN_PAGES = {"Report": ["pages/index.md", "pages/**/*.md"]}


def site_map(results: Results) -> SiteMap:
    """Where the study's `[site]` table puts the pages."""
    left_out = [part for key, parts in _OPTIONAL.items() if not results.site[key] for part in parts]
    home = results.site["home"] and page_name(own_page(results.site["home"], "home", results))
    return SiteMap(home, tuple(left_out))


def own_pages(folder: Path) -> list[str]:
    """The paths of the author's pages, `pages/index.md` first and the rest by name."""
    names = (p.relative_to(folder).as_posix() for p in files_under(folder / "pages") if is_page(p))
    return sorted(names, key=lambda name: page_name(name) != "pages/index.md")


def own_page(written: str, key: str, results: Results) -> str:
    """The path of the page that a key of `[site]` names, with or without `pages/`."""
    pages = own_pages(results.folder)
    name = written.replace("\\", "/").removeprefix("./")
    for path in (name, f"pages/{name}"):
        if path in pages:
            return path
    hint = suggest(name, pages) if pages else "the study has no pages"
    raise InputError(f"study.toml: [site] {key} names {written!r}, which is not in pages/; {hint}")


def of_study(report: Report, docs: Path, tabs: dict[str, list[str]]) -> dict[str, Any]:
    """The settings for the pages staged in `docs`. The theme prints titles as HTML.

    Args:
        report: The study's findings.
        docs: The staged pages.
        tabs: The patterns of each tab's pages. A tab with no page is left out.
    """
    results = [
        {escape(section): [{escape(page.title): f"results/{page.name}.md"} for page in pages]}
        for section, pages in sections(report).items()
    ]
    nav = [
        {"Home": "index.md"},
        *_tabs(_OWN_PAGES, docs),
        {"Results": ["results/index.md", *results]},
        *_tabs(tabs, docs),
    ]
    return {"site_name": escape(report.title), "nav": nav}


def sections(report: Report) -> dict[str, list[Page]]:
    """The pages of results under each heading."""
    headings = dict.fromkeys(page.section for page in report.pages)
    return {h: [page for page in report.pages if page.section == h] for h in headings}


def _tabs(tabs: dict[str, list[str]], docs: Path) -> Iterator[dict[str, list[str]]]:
    for tab, patterns in tabs.items():
        found = (path for pattern in patterns for path in sorted(docs.glob(pattern)))
        if names := list(dict.fromkeys(path.relative_to(docs).as_posix() for path in found)):
            yield {tab: names}
