"""The author's pages, expanded and numbered once for both the site and the paper."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from mkdocs.utils.meta import YAML_RE, get_data

from rlreport.analysis.exhibit import Report
from rlreport.errors import InputError
from rlreport.publish.writeup import claims, extension
from rlreport.publish.writeup.answers import Answers
from rlreport.publish.writeup.links import SiteMap
from rlreport.publish.writeup.macros import Macros, count, escaped
from rlreport.publish.writeup.maths import EquationError
from rlreport.publish.writeup.paths import files_under, is_page, page_name
from rlreport.publish.writeup.references import Citations, Library, Work
from rlreport.publish.writeup.templating import CODE, FLAGS, escape, located, unexpanded
from rlreport.study.results import Results
from rlreport.support.files import read_text
from rlreport.support.validation import suggest

KINDS = {"fig": "Figure", "tab": "Table", "sec": "Section"}
"""What each kind of label, such as `fig:NAME`, is called."""

FURTHER = "further.md"
"""The paper's last page, with the exhibits that its other pages link to but do not show."""

_OPTIONAL = {"course": ("theory", "playground"), "manual": ("manual", "api", "tutorial")}
"""What each switch of `[site]` leaves out when it is false."""

_COUNT = re.compile(count('([^"]*)'))
_REF = re.compile(r'<a class="rl-ref" title="(\w*):([^"]*)"></a>')
_LINKED = re.compile(
    r"(?:\.\./)+(?:figures/(?=[\w-]+\.(?:html|md)(?!#download))|results/[\w.-]*#)([\w-]+)"
    r'|<a class="rl-ref" title="\w*:([^"]*)"'
)
_SITE_ONLY = re.compile(
    r'(?m)<p class="rl-label site-only">.*?</p>|(?:^.+\n)+ *\{:? *\.site-only *\}'
)
_OWN_CAPTION = re.compile(
    rf"""
      {CODE}
    | (?P<above> (?: \| [^\n]* | (?P<picture>!\[) [^\n]* [)}}] [ ]* ) \n\n+ [ ]* )
      (?(picture) Figure | Table ) : [ ]
      (?P<words> (?:(?!\n\n).)*? )
      (?: \s* \{{ [ ]* \#(?P<name>[\w-]+) [ ]* \}} )? (?=\s*\Z|[ ]*\n\n)
    """,
    FLAGS,
)


@dataclass
class Page:
    """One of the author's pages.

    Attributes:
        name: Its path in the study.
        source: The page as written.
        text: Its Markdown, with no macros left.
        notices: A line for each false claim, and for whatever else the author should mend.
        is_left_out: Whether it only says that the study lacks the runs that it asks for.
        html: What the paper is made from.
        works: The works that it cites, by number.
    """

    name: str
    source: str
    text: str
    notices: list[str]
    is_left_out: bool
    html: str = ""
    works: dict[int, Work] = field(default_factory=dict)


def site_map(results: Results) -> SiteMap:
    """Where the study's `[site]` table puts the pages."""
    left_out = [part for key, parts in _OPTIONAL.items() if not results.site[key] for part in parts]
    home = results.site["home"] and page_name(_named(results.site["home"], "home", results))
    return SiteMap(home, tuple(left_out))


def own_pages(folder: Path) -> list[str]:
    """The paths of the author's pages, `pages/index.md` first and the rest by name."""
    names = (p.relative_to(folder).as_posix() for p in files_under(folder / "pages") if is_page(p))
    return sorted(names, key=lambda name: page_name(name) != "pages/index.md")


def _named(written: str, key: str, results: Results) -> str:
    """The path of the page that a key of `[site]` names, with or without `pages/`."""
    pages = own_pages(results.folder)
    name = written.replace("\\", "/").removeprefix("./")
    for path in (name, f"pages/{name}"):
        if path in pages:
            return path
    hint = suggest(name, pages) if pages else "the study has no pages"
    raise InputError(f"study.toml: [site] {key} names {written!r}, which is not in pages/; {hint}")


class WriteUp:
    """A study's own pages.

    Attributes:
        report: The findings, made safe to put in a page.
        site_map: Where the pages are on the site.
        in_paper: The paths of the paper's pages: those that `[site] paper` lists, or else all,
            starting with the home page.
    """

    def __init__(self, results: Results, report: Report) -> None:
        self._folder = results.folder
        self.report, self.site_map = escaped(report), site_map(results)
        pages = own_pages(results.folder)
        listed = [_named(name, "paper", results) for name in results.site["paper"]]
        by_default = sorted(pages, key=lambda name: page_name(name) != self.site_map.home)
        self.in_paper = list(dict.fromkeys(listed)) or by_default
        self._library = Library(results.folder, (w for e in report for w in e.credit))
        self._shared = Answers(results, report).names() | {
            "own_pages": list(map(page_name, pages)),
            "tasks": list(results.tasks.values()),
        }

    def macros(self, name: str, is_numbered: bool = False) -> Macros:
        """The macros for the page with this path."""
        root, data = "../" * name.count("/"), self._folder / "data"
        return Macros(self.report, data, root, self.site_map.left_out, is_numbered)

    def names(self, name: str, is_numbered: bool = False) -> dict[str, Any]:
        """Every macro and value that the page with this path can use."""
        return self.macros(name, is_numbered).names() | self._shared

    def numbered(self, names: list[str]) -> list[Page]:
        """These pages, with one series of numbers for each of figures, equations, works and so on.

        `FURTHER` follows them, if they link to an exhibit that they do not show.

        Raises:
            InputError: A macro, a citation or an equation is wrong. The message has its line.
        """
        pages = [self._expanded(name, read_text(self._folder / name)) for name in names]
        if further := self._further("".join(page.text for page in pages)):
            pages.append(self._expanded(FURTHER, further))
        figures, is_whole = _number_captions(pages), not any(page.is_left_out for page in pages)
        citations, numbers = Citations(self._library), extension.Numbers()
        for page in pages:
            page.text = self._with_references(page, figures, is_whole)
            page.text, page.works = citations.resolved(page.text, page.name, page.source)
            if page.works:  # The list brings its own heading.
                page.text = re.sub(r"(?i)\n#+ *(references|bibliography)\s*\Z", "\n", page.text)
            page.text += numbers.as_comment()
            page.html, numbers = _html(page)
        return pages

    def _expanded(self, name: str, source: str) -> Page:
        names = self.names(name, is_numbered=True)
        text, notices, is_left_out = claims.expand(source, name, names)
        notices += unexpanded(source, name, [*names, "claim"])
        text = _with_abstract(text, name, is_folded=page_name(name) == self.site_map.home)
        return Page(name, source, _OWN_CAPTION.sub(_own_caption, text), notices, is_left_out)

    def _further(self, text: str) -> str:
        """The source of `FURTHER`, or `""` if the text shows all that it links to."""
        shown = {label[4:] for labels in _COUNT.findall(text) for label in labels.split()}
        known = {e.name: e for e in self.report if e.is_figure or e.table}
        linked = dict.fromkeys(
            link or ref for link, ref in _LINKED.findall(_SITE_ONLY.sub("", text))
        )
        exhibits = [known[name] for name in linked if name in known and name not in shown]
        listed = " ".join(f'{{{{ ref("{e.name}") }}}}: {e.title}.' for e in exhibits)
        blocks = [f'{{{{ {"figure" if e.is_figure else "table"}("{e.name}") }}}}' for e in exhibits]
        return "\n\n".join(["# Further figures and tables", listed, *blocks]) if exhibits else ""

    def _with_references(self, page: Page, numbers: dict[str, str], is_whole: bool) -> str:
        """The page's text, with `Figure 2` or `Table 1` in each mark that `ref` left.

        An unknown name is an error, unless it may be on a page that is left out.
        """

        def filled(mark: re.Match[str]) -> str:
            name = unescape(mark[2])
            labels = [f"{kind}:{name}" for kind in ([mark[1]] if mark[1] else ["fig", "tab"])]
            if not (label := next((label for label in labels if label in numbers), None)):
                hint = suggest(name, (label[4:] for label in numbers if label.startswith(mark[1])))
                where = located(page.name, page.source, f'ref("{name}', name)
                page.notices.append(f"{where}no page shows {name!r}, so it has no number; {hint}")
                if is_whole:
                    raise InputError(page.notices[-1])
                return "??"
            is_exhibit = any(exhibit.name == name for exhibit in self.report)
            link = f' href="{"../" * page.name.count("/")}figures/{name}.html"' * is_exhibit
            text = f'<span class="rl-ref" title="{label}">{numbers[label]}</span>'
            return f"<a{link}>{text}</a>" if link else text

        return _REF.sub(filled, page.text)


def _number_captions(pages: list[Page]) -> dict[str, str]:
    """Put its number before each caption, and return the numbers by label, such as `Figure 2`.

    What is shown again keeps its number.
    """
    counts: Counter[str] = Counter()
    shown: dict[str, str] = {}
    numbers: dict[str, str] = {}

    def filled(mark: re.Match[str]) -> str:
        kind = KINDS[mark[1][:3]]
        labels = mark[1] if mark[1][4:] else f"{mark[1]}{counts[kind] + 1}"
        if labels not in shown:
            counts[kind] += 1
            shown[labels] = f"{kind}\N{NO-BREAK SPACE}{counts[kind]}"
        for label in labels.split():
            numbers.setdefault(label, shown[labels])
        return f'<span class="rl-count" title="{labels}"><b>{shown[labels]}.</b> </span>'

    for page in pages:
        page.text = _COUNT.sub(filled, page.text)
    return numbers


def _own_caption(found: re.Match[str]) -> str:
    """A paragraph `Table: ...` under a table, or `Figure: ...` under a picture, as a caption."""
    if not found["above"]:
        return found[0]
    label = f"{'fig' if found['picture'] else 'tab'}:{found['name'] or ''}"
    return found["above"] + count(label) + found["words"]


def _with_abstract(text: str, name: str, is_folded: bool) -> str:
    """A page whose abstract has moved from its front matter to a box under its first heading."""
    front = YAML_RE.match(text.lstrip("\n"))
    if not front or not re.search(r"(?im)^abstract *:", front[1]):
        return text
    body, meta = get_data(text.lstrip("\n"))
    key = next((key for key in meta if str(key).lower() == "abstract"), None)
    if key is None or not isinstance(meta[key], str):
        raise InputError(
            f"{name}: cannot read its front matter; write `abstract: |`, and then the abstract "
            "on indented lines"
        )
    lines = "".join(f"    {line}\n" for line in meta.pop(key).splitlines())
    box = f'\n{"???" if is_folded else "!!!"} abstract "Abstract"\n\n{lines}\n'
    heading = re.match(r"\s*# .*\n", body)
    start = heading.end() if heading else 0
    head = f"---\n{yaml.safe_dump(meta)}---\n" if meta else ""
    return head + body[:start] + box + body[start:]


def _html(page: Page) -> tuple[str, extension.Numbers]:
    """A page as the paper's HTML, which starts with a heading, and the numbers at its end."""
    body, meta = get_data(SiteMap(left_out=("api",)).relinked(page.text, page.name))
    try:
        html, numbers = extension.convert(body, for_paper=True)
    except EquationError as error:
        raise InputError(f"{located(page.name, page.source, *error.clues)}{error}") from None
    if "<h1" not in html:
        title = meta.get("title") or PurePosixPath(page.name).stem.replace("-", " ").capitalize()
        html = f"<h1>{escape(str(title))}</h1>{html}"
    return html, numbers
