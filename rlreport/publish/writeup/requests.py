"""Find out which of the figures that are drawn only on request a study's pages name."""

import re
from pathlib import Path

from rlreport.publish.writeup.paths import files_under, is_page
from rlreport.support.files import read_text

_ENDS = "steps|q|training-return|return-[a-z0-9-]+"
_NAME = re.compile(rf"(?<![\w-])[a-z0-9-]*-(?:{_ENDS})(?:-\d+)?(?![\w-])")
"""Such a name has one of these ends. A page may join the end to a variable that starts it."""


def named_in_pages(folder: Path) -> list[str]:
    """The words in a study's pages that could be the name of such a figure, or the end of one."""
    pages = filter(is_page, files_under(folder / "pages"))
    return sorted({name for path in pages for name in _NAME.findall(read_text(path))})
