"""What to draw from a tidy table. Fields name its columns, unless they say otherwise."""

from rlreport.figures.chart import Chart, Drawing
from rlreport.figures.curves import Lines
from rlreport.figures.dots import Intervals
from rlreport.figures.maps import GridMap, path_through  # noqa: F401
from rlreport.figures.matrices import Heatmap, QTable
from rlreport.figures.on_a_line import (  # noqa: F401
    curves_on_line,
    policies_on_line,
    values_on_line,
    walk_on_line,
)
from rlreport.figures.panels import Panels
from rlreport.figures.profiles import profiles  # noqa: F401
from rlreport.figures.scales import are_numerals  # noqa: F401

__all__ = ["Chart", "Drawing", "GridMap", "Heatmap", "Intervals", "Lines", "Panels", "QTable"]
