"""The author's pages as a paper: `data/paper.zip` for Overleaf, and `data/paper.docx` for Word.

`pages` expands the pages, `pandoc` reads and writes them, `joining` makes one document of them,
and `formats` finishes it for LaTeX and for Word.
"""

import shutil
from pathlib import Path

from rlreport.publish.writeup.paths import files_under, is_page
from rlreport.study.manifest import code_digest
from rlreport.support.files import Output, digest, read_text, work_folder

_NOTES = "paper-notes.txt"

_NO_PANDOC = (
    "pandoc is not installed, so your pages were not made into a paper, and data/paper.zip holds "
    "every figure instead. Install it from https://pandoc.org and run again."
)


def update(folder: Path, data_key: str) -> None:
    """Bring the paper up to date. With no pages or no pandoc, the zip is that of every figure.

    Args:
        folder: The study's folder, where `plot` has run.
        data_key: Something that changes whenever the runs or the figures do.
    """
    output = Output(folder, "data", "paper")
    sources = files_under(folder / "pages")
    key = digest(
        data_key,
        [[path.relative_to(folder).as_posix(), path] for path in sources],
        shutil.which("pandoc"),
        code_digest(""),
    )
    if output.is_current(key):
        return
    with output.update(key):
        remarks = []
        if any(map(is_page, sources)) and shutil.which("pandoc"):
            from rlreport.publish.paper import formats

            remarks = formats.write(folder, output)
        elif any(map(is_page, sources)):
            remarks = [_NO_PANDOC]
        if not (output.staging / "paper.zip").exists():
            shutil.copyfile(folder / "data" / "figures.zip", output.path("paper.zip"))
        (work_folder(folder) / _NOTES).write_bytes("\n".join(remarks).encode())


def notes(folder: Path) -> list[str]:
    """What the author should know about the paper as it was last made."""
    path = work_folder(folder) / _NOTES
    return read_text(path).splitlines() if path.exists() else []
