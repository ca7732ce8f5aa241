"""Citations: the works in a study's `references.bib`, and the numbers that the pages give them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from pathlib import Path

from rlreport.analysis.exhibit import Credit
from rlreport.errors import InputError
from rlreport.publish.writeup.paths import BIBLIOGRAPHY
from rlreport.publish.writeup.templating import CODE, FLAGS, MATHS, escape, located
from rlreport.support.files import read_text
from rlreport.support.validation import suggest

_KEY = r"\w(?:[\w:.+/-]*\w)?"
_CITATION = re.compile(
    rf"""
      {CODE} | {MATHS} | <!--.*?--> | <code\b.*?</code> | <pre\b.*?</pre>
    | <span\ class="arithmatex">.*?</span>
    | <span\ class="rl-credit"\ title="(?P<credited>[^"]*)">.*?</span>
    | <\w[^<>]*>
    | (?<![\\!]) \[ (?P<bracketed> (?:[^\[\]@]*[\s~])? -?@\w [^\[\]]* ) \] (?!\()
    | ~? \\cite(?P<form>[pt]?)\*? (?:\[(?P<first>[^\]]*)\])? (?:\[(?P<second>[^\]]*)\])?
      \{{ (?P<keys>[^{{}}]*) \}}
    | (?<![\w\\/.\[]) @(?P<named>{_KEY}) (?: [ ] \[ (?P<note>[^\[\]@]*) \] (?![(\[]) )?
    """,
    FLAGS,
)
_ITEM = re.compile(rf"\s*(.*?)-?@({_KEY})[,\s]*(.*?)\s*", re.DOTALL)

_AS_BIBTEX = {"journaltitle": "journal", "location": "address"}
"""The names that BibTeX has for biblatex's fields."""

_PLACE = ("journal", "booktitle", "howpublished", "school", "institution", "publisher")
_PRINTED = (
    *("author", "editor", "title", *_PLACE, "organization", "address", "type", "series"),
    *("edition", "volume", "number", "chapter", "pages", "month", "year", "note", "url", "doi"),
)
"""The fields that are published. Others, such as `file` and `annote`, may be private."""

_KINDS = {
    *("article", "book", "booklet", "inbook", "incollection", "inproceedings", "conference"),
    *("manual", "mastersthesis", "phdthesis", "proceedings", "techreport", "unpublished"),
}


@dataclass(frozen=True)
class Work:
    """A work that is cited: its key, its BibTeX entry, and its reference as plain text."""

    key: str
    bibtex: str
    text: str
    authors: str = ""


@dataclass
class _Entry:
    key: str
    kind: str
    fields: dict[str, str]


class Library:
    """The works that a study's pages can cite. A key is found in any letter case, as in BibTeX.

    Args:
        folder: The study's folder.
        credits: The works that its exhibits credit. `references.bib` wins where both have a key.
    """

    def __init__(self, folder: Path, credits: Iterable[Credit] = ()) -> None:
        self._path = folder / BIBLIOGRAPHY
        self._credits = {work.key.casefold(): work for work in credits}
        self._faults: dict[str, str] = {}

    def __contains__(self, key: str) -> bool:
        return key.casefold() in self._entries or key.casefold() in self._credits

    def __getitem__(self, key: str) -> Work:
        entries, folded = self._entries, key.casefold()
        if folded in self._faults:
            raise InputError(self._faults[folded])
        if entry := entries.get(folded):
            parent = entries.get(entry.fields.get("crossref", "").casefold())
            inherited = (
                {"booktitle": parent.fields.get("title", "")} | parent.fields if parent else {}
            )
            return _work(entry.key, entry.kind, inherited | entry.fields)
        if credit := self._credits.get(folded):
            return Work(credit.key, credit.bibtex.strip() + "\n", credit.text)
        if not self._path.exists():
            raise InputError(f"{key!r} is cited, but there is no {BIBLIOGRAPHY} beside study.toml")
        hint = suggest(key, [entry.key for entry in entries.values()])
        hint = hint if len(hint) < 200 else "no key is like it"
        raise InputError(
            "; ".join([f"{BIBLIOGRAPHY} has no entry {key!r}", hint, *self._faults.values()][:3])
        )

    @cached_property
    def _entries(self) -> dict[str, _Entry]:
        """The file's entries. A fault counts only if the entry that has it is cited."""
        if not self._path.exists():
            return {}
        from pybtex.database.input.bibtex import LowLevelParser, month_names
        from pybtex.utils import CaseInsensitiveDict

        def record(error: Exception) -> None:
            key = (parser.current_entry_key or "").casefold()
            self._faults.setdefault(key, f"{BIBLIOGRAPHY}: {error}")

        months = month_names | {name: name for name in month_names.values()} | {"sept": "September"}
        text = re.sub(r"(?m)^[ \t]*%.*", "", read_text(self._path))
        parser = LowLevelParser(text, macros=CaseInsensitiveDict(months), handle_error=record)
        entries: dict[str, _Entry] = {}
        for kind, content in parser:
            if kind.lower() not in ("string", "preamble") and content[0]:
                key, pairs = content
                fields = {name.lower(): " ".join("".join(parts).split()) for name, parts in pairs}
                first = entries.setdefault(key.casefold(), _Entry(key, kind.lower(), fields))
                if _letters(first.fields.get("title", "")) != _letters(fields.get("title", "")):
                    self._faults[key.casefold()] = (
                        f"{BIBLIOGRAPHY} has two works with the key {key!r}"
                    )
        return entries


class Citations:
    """Numbers the works that a run of pages cites, in the order in which they are first cited."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.works: list[Work] = []

    def resolved(self, page: str, place: str, source: str) -> tuple[str, dict[int, Work]]:
        """A page with its citations as links, and the works that it cites, by number.

        Args:
            page: The page, with its macros expanded.
            place: What to call its file in an error.
            source: The page as written, in which to find the line of an error.
        """
        cited: dict[int, Work] = {}

        def number(key: str) -> int:
            try:
                work = self._library[key]
            except InputError as error:
                clues = f"@{key}", f"{{{key}", f"{key}}}", key
                raise InputError(f"{located(place, source, *clues)}{error}") from None
            if work not in self.works:
                self.works.append(work)
            cited[self.works.index(work) + 1] = work
            return self.works.index(work) + 1

        def bracket(keys: list[str], note: str = "", before: str = "") -> str:
            links = [f'<a href="#reference-{n}">{n}</a>' for n in sorted({*map(number, keys)})]
            note = note and f', <span class="rl-note">{note.replace("~", "&nbsp;")}</span>'
            before = before.strip() and f"{before.strip()}&nbsp;"
            return f'{before}<span class="rl-citation">&#91;{", ".join(links)}{note}&#93;</span>'

        def with_authors(key: str, note: str) -> str:
            return bracket([key], note, escape(self.works[number(key) - 1].authors))

        def replaced(found: re.Match[str]) -> str:
            if found["credited"]:
                return f"With numbers from {bracket([unescape(found['credited'])])}."
            if found["named"] and found["named"] in self._library:
                return with_authors(found["named"], found["note"] or "")
            if found["keys"] is not None:
                keys = [key.strip() for key in found["keys"].split(",")]
                *before, note = [n for n in found.group("first", "second") if n is not None] or [""]
                space = "&nbsp;" if found[0].startswith("~") else ""
                if found["form"] == "t":
                    return space + ", ".join(with_authors(key, note) for key in keys)
                return space + bracket(keys, note, *before)
            parts = re.split(r";(?=[^;]*@)", found["bracketed"] or "")
            if not (items := [item.groups() for item in map(_ITEM.fullmatch, parts) if item]):
                return found[0]
            if not any(before or note for before, _, note in items):
                return bracket([key for _, key, _ in items])
            return ", ".join(bracket([key], note, before) for before, key, note in items)

        return _CITATION.sub(replaced, page), cited


def _work(key: str, kind: str, written: dict[str, str]) -> Work:
    """An entry as BibTeX's standard styles can print it, whichever program wrote it."""
    fields = {
        _AS_BIBTEX.get(name, name): re.sub(r"\{\\noopsort\{[^{}]*\}\}", "", value)
        for name, value in written.items()
        if value
    }
    fields.setdefault("year", fields.get("date", "")[:4])
    if not any(name in fields for name in _PLACE):
        eprint = fields.get("eprint") and f"{fields.get('archiveprefix', '')} {fields['eprint']}"
        link = rf"\url{{{fields['url']}}}" if "url" in fields else ""
        fields["howpublished"] = eprint or link
        kind = "misc" if fields["howpublished"] else kind
    if "journal" in fields:
        fields.pop("publisher", None)
    kept = {name: fields[name] for name in _PRINTED if fields.get(name)}
    for name, value in kept.items():
        if name not in ("url", "doi") and r"\url" not in value:
            kept[name] = re.sub(
                r"(?<!\\)([&%#])" if "$" in value else r"(?<!\\)([&%#_])", r"\\\1", value
            )
    kind = {"report": "techreport", "thesis": "phdthesis"}.get(kind, kind)
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in kept.items())
    bibtex = f"@{kind if kind in _KINDS else 'misc'}{{{key},\n{lines}}}\n"
    return Work(key, bibtex, *_in_words(kept))


def _in_words(fields: dict[str, str]) -> tuple[str, str]:
    """A reference as plain text, and its authors as a sentence names them."""
    from pybtex.bibtex.utils import split_name_list
    from pybtex.database import Person
    from pybtex.errors import capture
    from pylatexenc.latex2text import LatexNodes2Text

    def plain(tex: str) -> str:
        parts = re.split(r"\\url\{([^{}]*)\}", tex)
        parts[::2] = map(LatexNodes2Text().latex_to_text, parts[::2])
        return " ".join("".join(parts).split())

    def form(name: str, pattern: str = "{}") -> str:
        return pattern.format(plain(fields[name])) if name in fields else ""

    with capture():  # It complains of a name with too many commas, and still reads it.
        people = [
            Person(n) for n in split_name_list(fields.get("author", fields.get("editor", "")))
        ]
    last = [plain(" ".join(person.prelast_names + person.last_names)) for person in people]
    names = [
        plain(" ".join([*p.first_names, *p.middle_names, *p.prelast_names, *p.last_names]))
        for p in people
    ]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    numbers = form("volume") + form("number", "({})") if "volume" in fields else form("number")
    details = [*map(form, _PLACE), form("edition", "{} edition"), numbers]
    details += [form("pages", "pages {}"), form("year")]
    link = f"https://doi.org/{fields['doi']}" if fields.get("doi", "").startswith("10.") else ""
    link = "" if r"\url" in "".join(fields.values()) else fields.get("url", link)
    sentences = [listed.replace(" and others", " et al."), form("title")]
    sentences += [", ".join(filter(None, details)), form("note")]
    text = " ".join(s if s.endswith((".", "?", "!")) else f"{s}." for s in sentences if s)
    is_many = len(last) > 2 or "others" in last
    return f"{text} {link}".strip(), f"{last[0]} et al." if is_many else " and ".join(last)


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()
