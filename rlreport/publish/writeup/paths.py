"""Where the site's inputs are, and where they are put together."""

from pathlib import Path, PurePosixPath

from rlreport.support.files import WORK

_HERE = Path(__file__).parent

HOME = _HERE / "bundled" if (_HERE / "bundled").is_dir() else _HERE.parents[2]
"""The folder with `docs/` and `mkdocs.yml`: inside the wheel, or the top of a checkout."""

DOCS = HOME / "docs"
CONFIG = HOME / "mkdocs.yml"
TEMPLATES = _HERE / "templates"

STAGE = f"{WORK}/site"
"""The folder, inside a study's, that `mkdocs.yml` reads."""

BIBLIOGRAPHY = "references.bib"


def written_sources(folder: Path) -> list[Path]:
    """The files that a study's author writes for its pages."""
    bibliography = [folder / BIBLIOGRAPHY] if (folder / BIBLIOGRAPHY).is_file() else []
    return [*files_under(folder / "pages"), *bibliography]


def files_under(folder: Path) -> list[Path]:
    """The files in a folder and those below it, in order, but for hidden ones."""
    files = (
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )
    return sorted(files, key=lambda path: path.parts)  # Paths alone sort differently on Windows.


def is_page(path: Path) -> bool:
    """Whether a file is Markdown."""
    return path.suffix.lower() in (".md", ".markdown")


def page_name(name: str) -> str:
    """What a page is called once it is staged, whatever suffix it was saved with."""
    return str(PurePosixPath(name).with_suffix(".md"))
