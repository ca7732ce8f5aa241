"""The style of every figure, and the sheet that it is drawn on. Lengths are points.

Matplotlib's constrained layout runs once, so all three formats show the same picture.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, cast

import matplotlib.style
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler

from rlreport.figures import typeset
from rlreport.figures.typeset import SIZE, TEXT

COLUMN, PAGE = 3.3 * 72, 6.85 * 72
"""The width of one column of a two-column paper, and of both."""
PAD = 3.0
"""The gap between neighbours, such as a tick's label and the axis's title."""
DPI = 300

INK = "#1a1a1a"
GRID: dict[str, Any] = {"color": "#e4e4e4", "linewidth": 0.4, "linestyle": "-"}
# Six of Okabe and Ito's colours for colour-blind readers, then grey and four of Paul Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#777777", "#332288", "#882255", "#999933", "#117733"),
)
"""The colours of series, in the order in which they are used."""

_EDGE = 2.0
_TALLEST = 490.0
_MARGIN = 24.0
"""What axes are taken to have free for labels, on their left and below."""

_STYLE = {
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.labelpad": PAD,
    "axes.linewidth": 0.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlepad": PAD,
    "axes.titlesize": SIZE,
    "figure.labelsize": SIZE,
    "figure.titlesize": SIZE,
    "font.family": TEXT["family"],
    "font.size": SIZE,
    "image.composite_image": False,
    "legend.columnspacing": 1.1,
    "legend.frameon": False,
    "legend.handlelength": 2.5,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.6,
    "patch.linewidth": 0.5,
    "path.simplify_threshold": 0.05,
    "pdf.fonttype": 42,
    "savefig.dpi": DPI,
    "svg.hashsalt": "rlreport",
    "text.hinting": "no_hinting",
    "text.parse_math": False,
    **dict.fromkeys(["axes.labelcolor", "text.color", "xtick.color", "ytick.color"], INK),
    **{f"grid.{name}": value for name, value in GRID.items()},
    **{f"{axis}tick.major.{name}": 2.5 for axis in "xy" for name in ("size", "pad")},
    **{f"{axis}tick.{kind}.width": 0.5 for axis in "xy" for kind in ("major", "minor")},
}


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib's defaults and our style, whatever the user's settings. Also a decorator."""
    # Checking all of some 300 settings again, several times for each figure, would be slow.
    other = {name: value for name, value in _settings().items() if rcParams[name] != value}
    with matplotlib.rc_context(other):
        yield


@cache
def _settings() -> dict[Any, Any]:
    with matplotlib.style.context(["default", _STYLE]):
        return {name: rcParams[name] for name in rcParams if name not in ("backend", "interactive")}


class Sheet(Figure):
    """A figure that keeps its style when saved, and shows in a notebook without pyplot."""

    grows = False
    """Whether it holds one chart, and is still to take that chart's height."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue(), {"width": round(150 * self.get_figwidth())}


def new(width: float, height: float) -> Sheet:
    """An empty sheet. Until `lay_out`, its axes have roughly the size that they will end with."""
    layout = ConstrainedLayoutEngine(w_pad=_EDGE / 72, h_pad=_EDGE / 72)
    figure = Sheet((width / 72, height / 72), dpi=144, layout=layout)
    figure.subplotpars.update((_MARGIN + _EDGE) / width, 0.05, 1 - _EDGE / width, 1, 0.15, 0.2)
    FigureCanvasAgg(figure)
    return figure


def lay_out(figure: Figure) -> None:
    """Place the axes for good."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def start(ax: Axes | None) -> Axes:
    """New axes one column wide and as tall as a chart may be, or else the user's, in our style."""
    if ax is None:
        figure = new(COLUMN, _TALLEST)
        figure.grows = True
        return figure.add_subplot()
    ax.tick_params(direction="out", length=2.5, width=0.5, pad=2.5, colors=INK, labelsize=SIZE)
    ax.tick_params(labelfontfamily=TEXT["family"])
    ax.grid(False)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def grows(ax: Axes) -> bool:
    """Whether the axes came new from `start`, so that a chart may choose their height."""
    return isinstance(ax.figure, Sheet) and ax.figure.grows


def size(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return float(box.width) * 72 / ax.figure.dpi, float(box.height) * 72 / ax.figure.dpi


def width_left(ax: Axes, labels: float) -> float:
    """The width that the axes will have beside labels that are this wide."""
    return max(size(ax)[0] + _MARGIN - labels, size(ax)[0] / 3)


def finish(ax: Axes, height: float) -> Figure:
    """The figure. One that `grows` is laid out around axes of this height."""
    figure = cast(Figure, ax.get_figure(root=True))
    if isinstance(figure, Sheet) and figure.grows:
        figure.grows, aspect = False, ax.get_aspect()
        ax.set_aspect("auto")
        height = max(height, typeset.width(ax.get_ylabel()))
        figure.set_figheight((height + _TALLEST) / 72)
        lay_out(figure)
        box, before = ax.get_position(), figure.get_figheight() * 72
        after = round((before - size(ax)[1] + height) / 72, 2) * 72
        figure.set_figheight(after / 72)
        ax.set_position((box.x0, box.y0 * before / after, box.width, height / after))
        ax.set_aspect(aspect)
    elif figure.get_layout_engine() is None:
        _make_room(ax)
    return figure


def _make_room(ax: Axes) -> None:
    """Shrink a user's axes by as much as long labels and the key reach past the usual margin."""
    box, reach = ax.get_position(original=True), ax.get_tightbbox()
    assert reach is not None
    past = (ax.bbox.p0 - reach.p0) * 72 / ax.figure.dpi - _MARGIN
    left, below = (past / size(ax)).clip(0, 0.6) * box.size
    ax.set_position((box.x0 + left, box.y0 + below, box.width - left, box.height - below))
    ax.set_in_layout(True)  # Placing axes takes them out of any later layout.
