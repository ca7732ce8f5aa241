"""Keep a page's links right when a page moves to the top of the site, or a part is left out."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from rlreport.publish.writeup.templating import CODE

_TEXT = r"(?:[^\[\]]|\[[^\[\]]*\])*"

_LINK = re.compile(
    rf"""
      {CODE}
    | (?<![\\$]) (?P<dollars>\$\$?) (?:(?!\n\n)[^$])+ (?P=dollars)
    | (?<!\\) \[ (?P<text>{_TEXT}) \] \( \s* <?
      (?P<inline> (?:[^()<>"\n] | \([^()\n]*\))*? ) >? (?:\s+ (?:"[^"]*"|'[^']*'))? \s* \)
    | (?<!\\) \[ (?P<label>{_TEXT}) \] \[ (?P<reference>[^\[\]\n]*) \]
    | ^[ ]{{0,3}} \[ (?!\^) (?P<name>[^\]\n]+) \]: [ ]* <? (?P<defined>[^\s<>]+) [^\n]*
    | <\w+ \s (?:[^<>]*?\s)? (?P<attribute> (?:href|src|srcset)=["'] (?P<raw>[^"'<>]*) ["'] )
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def from_top(page: str, link: str) -> str:
    """The path, from the top of the site, of what a page's relative link points to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), unquote(link)))


@dataclass(frozen=True)
class SiteMap:
    """Where a site's pages are. Paths start at the top of the site.

    Attributes:
        home: The page that is moved to `index.md`, or `""`.
        left_out: The folders and pages that the site does without.
    """

    home: str = ""
    left_out: tuple[str, ...] = ()

    def place(self, name: str) -> str | None:
        """Where a file is in the site, or `None` if it is left out."""
        stem, suffix = posixpath.splitext(name)
        if stem.partition("/")[0] in self.left_out:
            return None
        if self.home and f"{stem}.md" == self.home and suffix in (".md", ".html"):
            return f"index{suffix}"
        return name

    def relinked(self, page: str, name: str) -> str:
        """A page that was written as `name`, with links that are right for where pages are now.

        A link to something that is left out becomes its text.
        """
        if self == SiteMap():
            return page
        dropped = {
            found["name"].lower()
            for found in _LINK.finditer(page)
            if found["name"] and self._target(found["defined"], name) is None
        }
        return _LINK.sub(lambda found: self._rewritten(found, name, dropped), page)

    def _rewritten(self, found: re.Match[str], name: str, dropped: set[str]) -> str:
        if found["label"] is not None:
            reference = found["reference"] or found["label"].strip("`")
            is_gone = "api" in self.left_out and reference.partition(".")[0] == "rlreport"
            return found["label"] if is_gone or reference.lower() in dropped else found[0]
        group = next((g for g in ("inline", "defined", "raw") if found[g] is not None), None)
        if group is None:
            return found[0]
        target = self._target(found[group], name)
        if target is None and group == "raw":
            return found[0].removesuffix(found["attribute"])
        if target is None:
            return found["text"] or ""
        before = found.string[found.start() : found.start(group)]
        if found["text"]:  # The text of a link may be an image.
            before = before.replace(found["text"], self.relinked(found["text"], name), 1)
        return before + target + found.string[found.end(group) : found.end()]

    def _target(self, link: str, name: str) -> str | None:
        if re.match(r"[\w+.-]+:|[/#?]|$", link):
            return link
        path = urlsplit(link).path
        written = from_top(name, path)
        now, page_now = self.place(written), self.place(name) or name
        if now is None:
            return None
        if (now, page_now) == (written, name):
            return link
        return quote("../" * page_now.count("/") + now) + link.removeprefix(path)
