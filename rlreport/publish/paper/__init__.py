"""The author's pages as a paper: `data/paper.zip` for Overleaf, and `data/paper.docx` for Word.

`document` joins the pages into one of pandoc's trees, and `latex` and `word` finish it.
"""

import json
import re
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

from rlreport.errors import InputError
from rlreport.publish.paper import pandoc
from rlreport.publish.writeup.paths import CONFIG, TEMPLATES, files_under, is_page, written_sources
from rlreport.study.manifest import code_digest
from rlreport.support.files import Output, digest, read_text, status, work_folder

_NOTES = "paper-notes.txt"
_INSTEAD = "so your pages were not made into a paper, and data/paper.zip holds every figure instead"

_STYLES = (".cls", ".sty", ".bst", ".clo", ".bbx", ".cbx")
_INCLUDED = (".tex", ".pdf", ".png", ".jpg", ".jpeg")


def update(folder: Path, data_key: str) -> None:
    """Bring the paper up to date. With no pages or no pandoc, the zip is that of every figure.

    Args:
        folder: The study's folder, where `plot` has run.
        data_key: Something that changes whenever the runs or the figures do.
    """
    if (named := _template(folder)) and not named.is_file():
        raise InputError(f"study.toml: [site] template names {named}, and there is no such file")
    output, written = Output(folder, "data", "paper"), written_sources(folder)
    has_pages = any(map(is_page, written))
    version, template = pandoc.version() if has_pages else (), template_files(folder)
    sources = [*written, *template, *files_under(TEMPLATES), CONFIG]
    key = digest(data_key, [[str(p.resolve()), p] for p in sources], version, code_digest(""))
    if output.is_current(key):
        return
    with output.update(key):
        remarks = []
        if version >= pandoc.OLDEST:
            remarks = _write(folder, output, template or [TEMPLATES / "article.tex"])
        elif has_pages:
            state = "is older than version 2.9" if version else "is not installed"
            remarks = [f"pandoc {state}, {_INSTEAD}. Install it from https://pandoc.org."]
        if not (output.staging / "paper.zip").exists():
            shutil.copyfile(folder / "data" / "figures.zip", output.path("paper.zip"))
        (work_folder(folder) / _NOTES).write_bytes("\n".join(remarks).encode())


def notes(folder: Path) -> list[str]:
    """What the author should know about the paper as it was last made."""
    path = work_folder(folder) / _NOTES
    return read_text(path).splitlines() if path.exists() else []


def template_files(folder: Path) -> list[Path]:
    """The study's template if it exists, then the styles beside it, and the files that it names."""
    template = _template(folder)
    if not (template and template.is_file()):
        return []
    text, beside = template.read_text("latin-1"), sorted({*template.parent.iterdir()} - {template})
    stems = re.findall(r"\\(?:input|include|includegraphics)(?:\[.*?\])?\{(.*?)\}", text)
    named = [path for path in beside if f"{{{path.name}}}" in text or path.stem in stems]
    styles = [path for path in beside if path.suffix in _STYLES]
    return [template, *styles, *(path for path in named if path.suffix.lower() in _INCLUDED)]


def _template(folder: Path) -> Path | None:
    """The file that `[site] template` names. A live preview asks this many times a second."""
    index = folder / "data" / "metrics" / "study.json"
    name = index.exists() and _stored_site(index, repr(status(index))).get("template")
    return folder / name.replace("\\", "/") if name else None


@lru_cache(maxsize=1)
def _stored_site(index: Path, version: str) -> dict[str, Any]:
    return dict(json.loads(index.read_bytes()).get("site", {}))


def _write(folder: Path, output: Output, template: list[Path]) -> list[str]:
    """Stage `paper.zip` and `paper.docx` if there is a page to use, and return notes on them."""
    from rlreport.analysis.exhibit import Report
    from rlreport.publish.paper import latex, word, zips
    from rlreport.publish.paper.document import Document
    from rlreport.publish.writeup.pages import WriteUp
    from rlreport.study.results import load

    report = Report.read(folder)
    write_up = WriteUp(load(folder), report)
    pages = write_up.numbered(write_up.in_paper)
    if all(page.is_left_out for page in pages):
        return []
    try:
        document = Document(pages, report, folder)
        files, for_word = latex.files(document, template), word.file(document)
    except pandoc.PandocError as error:
        return [f"pandoc failed, {_INSTEAD}: {error}"]
    output.write("paper.docx", for_word)
    zips.pack(output.path("paper.zip"), files)
    return document.notes + latex.unknown_commands(pages, template)
