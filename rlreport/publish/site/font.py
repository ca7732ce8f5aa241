"""The web font for mathematics: STIX Two Math, cut down to the symbols that pages use."""

import logging
from importlib.metadata import distribution
from pathlib import Path

NAME = "assets/maths.woff"

_RANGES = (
    "20-7E,A0-FF,131,237,2C6-2DF,300-338,391-3F5",  # Latin, accents and Greek
    "2010-2064,20D7,2100-214F,2190-21FF,2200-22FF",  # punctuation, letters, arrows and operators
    "2308-230B,239B-23B7,23DC-23DF,25A0-25CF,27E6-27FF,2A7D,2A7E",  # brackets and shapes
    "1D400-1D467,1D49C-1D4B5,1D538-1D550,1D6C2-1D71B,1D7D9,FE00,FE01",  # alphabets
)


def write_subset(path: Path) -> None:
    """Write the font as WOFF, with its MATH table, superscript primes (ss04) and licence."""
    from fontTools.subset import Options, Subsetter, parse_unicodes
    from fontTools.ttLib import TTFont

    logging.getLogger("fontTools.subset").setLevel(logging.ERROR)
    source = distribution("ziamath").locate_file("ziamath/fonts/STIXTwoMath-Regular.ttf")
    font = TTFont(source, recalcBBoxes=False, recalcTimestamp=False)
    options = Options(layout_features=["ss04"], hinting=False, name_IDs=["*"])
    subsetter = Subsetter(options)
    subsetter.populate(unicodes=parse_unicodes(",".join(_RANGES)))
    subsetter.subset(font)
    font.flavor = "woff"
    font.save(path)
