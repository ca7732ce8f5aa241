"""One drawing as SVG, PNG and PDF: small, and the same bytes every time."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from fontTools import subset
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.text import Text
from PIL import Image

from rlreport.figures.sheet import DPI, styled
from rlreport.figures.typeset import FONT

SUFFIXES = ("svg", "pdf", "png")

_COMMON = [*range(0x20, 0x100), *range(0x391, 0x3CA), *map(ord, "–—’“”…′−≤≥≈∞→⁻⁰⁴⁵⁶⁷⁸⁹")]


def slim_font(folder: Path) -> Path:
    """Write a copy of the font that has only the common letters.

    Each PDF embeds the letters that it uses. Picking them out of the whole font takes longer
    than all the rest of the figure's drawing.
    """
    options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True)
    # An SVG names a letter by its font and number, so both copies must number their letters alike.
    options.retain_gids = True
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(unicodes=_COMMON)
    with subset.load_font(FONT, options) as font:
        subsetter.subset(font)
        font.save(path := folder / "figure-font.ttf")
    return path


def save(figure: Figure, font: Path, suffixes: Sequence[str] = SUFFIXES) -> dict[str, bytes]:
    """The figure's pictures, by file suffix.

    Args:
        figure: A figure that has been laid out.
        font: The file that `slim_font` wrote.
        suffixes: The formats to write.
    """
    writers = {"svg": _svg, "pdf": _pdf, "png": _png}
    with styled():
        _use_font(figure, font)
        return {suffix: writers[suffix](figure) for suffix in suffixes}


def _use_font(figure: Figure, font: Path) -> None:
    """Use the slim font for each text that it serves: not bold, italic or mathematics."""
    letters = {"\n", *map(chr, get_font(font).get_charmap())}
    for text in figure.findobj(Text):
        properties = text.get_fontproperties()
        is_plain = Path(findfont(properties)).name == FONT.name and not text.get_parse_math()
        if is_plain and letters.issuperset(text.get_text()):
            properties = properties.copy()  # The original is a key in matplotlib's caches.
            properties.set_file(font)
            text.set_fontproperties(properties)


def _svg(figure: Figure) -> bytes:
    return _minify(_vector(figure, "svg", ["Creator", "Date", "Format", "Type"]).decode()).encode()


def _pdf(figure: Figure) -> bytes:
    return _vector(figure, "pdf", ["CreationDate", "Creator", "Producer"])


def _vector(figure: Figure, suffix: str, left_out: list[str]) -> bytes:
    file = io.BytesIO()
    figure.canvas.print_figure(file, format=suffix, metadata=dict.fromkeys(left_out))
    return file.getvalue()


def _png(figure: Figure) -> bytes:
    """With no alpha channel, the file is smaller and quicker to write than `savefig`'s."""
    figure.set_dpi(DPI)
    canvas, file = FigureCanvasAgg(figure), io.BytesIO()
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    _with_palette(image).save(file, "png", dpi=(DPI, DPI), compress_level=4)
    return file.getvalue()


def _with_palette(image: Image.Image) -> Image.Image:
    """The image in 256 colours, for a smaller file, if no level moves by more than 7 in 255.

    Of such close colours, the most common stays exact. Pillow's `quantize` has no such bound.
    """
    counted = sorted(image.getcolors(4096) or [], reverse=True)
    colours = np.array([colour for _, colour in counted], int).reshape(-1, 3)
    _, commonest, places = np.unique(colours // 8, return_index=True, return_inverse=True, axis=0)
    if not 0 < len(commonest) <= 256:
        return image
    place_of = np.zeros((256, 256, 256), np.uint8)
    place_of[*colours.T] = places
    indexed = Image.fromarray(place_of[*map(np.asarray, image.split())])
    indexed.putpalette(colours[commonest].astype(np.uint8).tobytes())
    return indexed


def _minify(svg: str) -> str:
    """Drop comments, names of groups, white space and digits finer than a hundredth of a point."""
    svg = re.sub(r'(?s)<!--.*?-->|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    svg = re.sub(r' [dxy]="[^"]*"|translate\([^)]*', lambda place: _shorten(place[0]), svg)
    return re.sub(r">\s+<", "><", svg)


def _shorten(coordinates: str) -> str:
    return re.sub(r"(?<=\.\d\d)\d+|\s+(?=[A-Zz\"])|(?<=[A-Z]) ", "", coordinates)
