"""Tables to pictures, and what a paper needs to cite them. Nothing here computes a statistic.

`draw` draws an exhibit. `lines`, `heatmap`, `intervals`, `grid_map` and `q_table` draw a tidy table
as a figure one column wide, or on the `ax` that they are given. The `plot_` functions add arrays
to an `ax`, for figures of your own. None changes matplotlib's settings or opens a pyplot figure.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlreport.figures.curves import lines, plot_band
    from rlreport.figures.dots import intervals, plot_dots
    from rlreport.figures.keys import legend_below
    from rlreport.figures.maps import grid_map, plot_map
    from rlreport.figures.matrices import heatmap, plot_heatmap, q_table
    from rlreport.figures.panels import draw
    from rlreport.figures.sheet import COLOURS

__all__ = [
    "COLOURS", "draw", "grid_map", "heatmap", "intervals", "legend_below", "lines", "plot_band",
    "plot_dots", "plot_heatmap", "plot_map", "q_table",
]  # fmt: skip

_HOMES = ("sheet", "keys", "curves", "dots", "matrices", "maps", "panels")


def __getattr__(name: str) -> Any:
    """Import on first use, so that citing a figure needs neither matplotlib nor pandas."""
    if name in __all__:
        homes = (vars(import_module(f"rlreport.figures.{home}")) for home in _HOMES)
        return next(home[name] for home in homes if name in home)
    raise AttributeError(f"module 'rlreport.figures' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
