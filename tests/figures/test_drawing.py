import io
import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rlreport import envs, figures
from rlreport.analysis.charts import GridMap
from rlreport.errors import InputError
from tests.figures import samples
from tests.figures.legibility import assert_legible, drawn_texts

pytestmark = pytest.mark.filterwarnings("error")

KINDS = ["curves", "heatmap", "dots-panels", "map-blackjack", "q-taxi"]


def colour_at(figure, x, y):
    """The colour printed at a point of the first axes."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    across, up = figure.axes[0].transData.transform((x, y))
    return np.asarray(canvas.buffer_rgba())[::-1][int(up), int(across), :3].tolist()


def viridis(share):
    return list(matplotlib.colormaps["viridis"](float(share), bytes=True)[:3])


@pytest.mark.parametrize("name", samples.gallery())
def test_every_chart_fits_a_column_with_legible_text_that_never_collides(name, monkeypatch):
    figure = figures.draw(samples.gallery()[name])
    ax = figure.axes[0]

    assert figure.get_figwidth() == pytest.approx(3.3, abs=0.02)
    assert figure.get_figheight() < 7.5
    assert_legible(figure, monkeypatch)
    for key in [*ax.child_axes, *figure.legends]:
        assert key.get_window_extent().y1 < ax.bbox.y0


@pytest.mark.parametrize("name", KINDS)
def test_a_chart_draws_within_the_axes_that_it_is_given(name):
    figure = Figure((7, 4))
    left, right = figure.subplots(1, 2)
    slot, neighbour = right.get_position().padded(1e-9), left.get_position().bounds

    assert figures.draw(samples.gallery()[name], right) is figure
    figure.savefig(io.BytesIO(), format="svg")
    assert right.has_data() and not left.has_data()
    assert all(slot.contains(*corner) for corner in right.get_position().corners())
    assert left.get_position().bounds == neighbour
    assert figure.get_size_inches().tolist() == [7, 4]


@pytest.mark.parametrize("name", KINDS)
def test_a_chart_with_no_rows_is_empty_not_an_error(name):
    exhibit = samples.gallery()[name]
    figure = figures.draw(replace(exhibit, data=exhibit.data[:0]))
    assert figure.get_figwidth() == pytest.approx(3.3)


def test_dollars_stay_text_on_axes_made_with_the_usual_settings(monkeypatch):
    label = r"$\nonsense$"
    figure = Figure()
    figures.heatmap(*samples.cells([label], [label], x_label=label), figure.subplots())
    assert [text.get_text() for text in drawn_texts(figure, monkeypatch)].count(label) == 3


def test_drawing_leaves_settings_and_pyplot_alone_and_shows_in_a_notebook():
    script = """
import sys, matplotlib
from rlreport import figures
from tests.figures import samples
matplotlib.rcParams["font.size"] = 30
before = dict(dict.items(matplotlib.rcParams))
image, _ = figures.lines(*samples.curves("ab"))._repr_png_()
assert image.startswith(b"\\x89PNG")
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_heatmap_puts_each_value_in_its_cell_and_outlines_the_best():
    data, chart = samples.cells([0.5, 0.1], [1.0, 0.9], limits=(0, 2))
    data = data.assign(value=[0, 0.5, 2, -np.inf], best=[False, False, True, False])
    figure = figures.heatmap(data, chart)
    ax = figure.axes[0]

    assert [label.get_text() for label in ax.get_xticklabels()] == ["0.5", "0.1"]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1", "0.9"]
    assert colour_at(figure, 0.2, 0.2) == viridis(0)
    assert colour_at(figure, 0.2, 1.2) == viridis(0.25)
    assert colour_at(figure, 1.2, 0.2) == viridis(1)
    assert len(set(colour_at(figure, 1.2, 1.2))) == 1
    assert samples.outlined(ax) == {(1, 0)}


def test_a_heatmap_outlines_ties_and_draws_one_border_round_its_marked_cells(monkeypatch):
    data, chart = samples.cells("abc", "de", marked="marked", marked_label="Published")
    data = data.assign(best=data.y == "e", marked=data.x != "c")
    figure = figures.heatmap(data, chart)
    border = np.array(figure.axes[0].collections[1].get_segments())

    assert samples.outlined(figure.axes[0]) == {(0, 1), (1, 1), (2, 1)}
    assert len(border) == 8 and (abs(border - 1).max(axis=2) == 1).all()
    assert [text.get_text() for text in figure.legends[0].texts] == ["Published"]
    assert_legible(figure, monkeypatch)


def test_a_map_puts_values_and_arrows_where_the_lake_has_them():
    layout = envs.frozen_lake(["SFF", "HFG"]).layout
    data = pd.DataFrame({"state": [4, 1], "v": [3, -1], "a": ["right", "down"]})
    figure = figures.grid_map(data, GridMap(layout, "v", "Value", "a"))
    ax = figure.axes[0]

    assert colour_at(figure, 1.1, 0.9) == viridis(0)
    assert colour_at(figure, 1.1, 1.9) == viridis(1)
    assert ax.yaxis_inverted()
    assert {t.get_text(): t.get_position() for t in ax.texts}["H"] == (0.5, 1.5)
    # An arrow's first point is its tail. Ink is white on the dark cell, and black on the light.
    down, right = (np.asarray(patch.get_path().vertices) for patch in ax.patches[-2:])
    assert np.sign(down[1] - down[0]).tolist() == [0, 1] and (down // 1 == (1, 0)).all()
    assert np.sign(right[1] - right[0]).tolist() == [1, 0] and (right // 1 == (1, 1)).all()


def test_a_map_has_only_the_panels_of_its_states_and_names_other_actions():
    ax = figures.draw(samples.gallery()["map-taxi"]).axes[0]
    assert len(ax.images) == 4
    assert "MC: Aboard, going to red" in [text.get_text() for text in ax.texts]
    assert [text.get_text() for text in ax.figure.legends[0].texts] == ["pick up", "drop off"]


def test_q_tables_share_one_scale():
    data, chart = samples.strips(2, ["a", "b"])
    figure = figures.q_table(data.assign(q=range(8))[::-1], chart)
    second_b, second_a, first_b, first_a = figure.axes[0].get_yticks()
    assert colour_at(figure, 0.5, first_a) == viridis(0)
    assert colour_at(figure, 1.5, first_b) == viridis(3 / 7)
    assert colour_at(figure, 0.5, second_a) == viridis(4 / 7)
    assert colour_at(figure, 1.5, second_b) == viridis(1)


@pytest.mark.parametrize("ordered", [False, True])
def test_twelve_curves_keep_their_data_and_differ_in_more_than_colour(ordered):
    data, chart = samples.curves([f"_{n}" for n in range(12, 0, -1)], ordered=ordered)
    ax = figures.lines(data, chart).axes[0]
    (legend,) = ax.figure.legends
    keys = dict(zip(legend.texts, legend.legend_handles, strict=True))
    colours = {text.get_text(): handle.get_color() for text, handle in keys.items()}

    for line in ax.lines:
        assert line.get_ydata().tolist() == data.y[data.by == line.get_label()].tolist()
        assert colours[line.get_label()] == line.get_color()
    dashes = [line._unscaled_dash_pattern for line in ax.lines]
    assert (
        len({(line.get_color(), dash) for line, dash in zip(ax.lines, dashes, strict=True)}) == 12
    )
    assert len(set(dashes[:6])) == 6


def test_the_axis_reaches_a_reference_beyond_the_curves():
    ax = figures.lines(*samples.curves("a", references={"Optimum": 5})).axes[0]
    assert ax.get_ylim()[1] > 5


def test_a_panel_of_one_row_keeps_its_label():
    ax = figures.intervals(*samples.dots(["DP"], panels=["Cliff", "Taxi"])).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["DP", "DP"]


def test_a_row_with_no_value_keeps_its_label_and_note():
    data, chart = samples.dots("ab")
    data = data.assign(value=[3, np.nan], low=[2, np.nan], high=[5, np.nan], note=[None, "never"])
    ax = figures.intervals(data, chart).axes[0]
    first, second = ax.get_yticks()

    assert ax.lines[0].get_xydata().tolist() == [[3, first]]
    assert ax.collections[-1].get_segments()[0].tolist() == [[2, first], [5, first]]
    assert [(t.get_text(), t.get_position()[1]) for t in ax.texts] == [("never", second)]


@pytest.mark.parametrize(
    "ends",
    [(0, 1), (-13.2, -13), (0, 4e6), (1e-9, 3e-9), (1e6, 1e6 + 3), (-1e15, 0), (0.9991, 0.9999)],
)
@pytest.mark.parametrize("log", [False, True])
def test_tick_labels_say_where_their_ticks_are(ends, log, monkeypatch):
    ends = np.abs(ends) + 1e-12 if log else ends
    figure = figures.lines(
        *samples.changed(samples.curves("a", 11, log_x=log), x=np.linspace(*ends, 11))
    )
    shown = drawn_texts(figure, monkeypatch)
    labels = [label for label in figure.axes[0].get_xticklabels() if label in shown]
    spelling = {"\xa0": "", "×10": "e", "k": "e3", "M": "e6", "G": "e9", "−": "-", ",": ""}

    assert len(labels) >= 2
    assert_legible(figure, monkeypatch)
    for label in labels:
        text = label.get_text()
        text = f"1×{text}" if text[:2] == "10" and not text.isascii() and "×" not in text else text
        for written, meant in spelling.items():
            text = text.replace(written, meant)
        value = float(text.translate(str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")))
        value *= float(figure.axes[0].xaxis.get_offset_text().get_text().replace("−", "-") or 1)
        assert value == pytest.approx(label.get_position()[0], rel=1e-9, abs=1e-20)


def test_an_exhibit_with_nothing_to_draw_says_why():
    with pytest.raises(InputError, match="runs is a table"):
        figures.draw(samples.exhibit("runs"))
    with pytest.raises(InputError, match="read without its data"):
        figures.draw(samples.exhibit("curves", is_figure=True))


def test_a_curve_that_reaches_zero_on_a_log_axis_drops_to_a_tick_that_says_so():
    ax = figures.draw(samples.gallery()["curves-log"]).axes[0]
    *_, least, zero = ax.transData.transform(ax.lines[0].get_xydata())[:, 1]
    lowest = ax.get_yticklabels()[0]
    assert zero == pytest.approx(ax.bbox.y0) and least > zero + 0.1 * ax.bbox.height
    assert (lowest.get_text(), lowest.get_position()[1]) == ("0", 0)


def test_a_reference_with_no_label_is_drawn_but_not_in_the_legend():
    ax = figures.intervals(*samples.dots("ab", references={"": 0})).axes[0]
    assert list(ax.lines[-1].get_xdata()) == [0, 0]
    assert ax.figure.legends == []


def test_diagonal_moves_are_arrows_and_many_other_actions_never_share_a_symbol():
    tail, tip = on_one_cell(("up", "down-left"), "down-left").patches[-1].get_path().vertices[:2]
    assert np.sign(tip - tail).tolist() == [-1, 1]
    assert "11" in [text.get_text() for text in on_one_cell("abcdefghijkl", "l").texts]


def on_one_cell(actions, choice):
    layout = replace(envs.frozen_lake(["SFG"]).layout, actions=tuple(actions))
    data = pd.DataFrame({"state": [1], "v": 0, "a": choice})
    return figures.grid_map(data, GridMap(layout, "v", "Value", "a")).axes[0]


@pytest.mark.parametrize(
    "actions",
    [
        ("up", "down", "left", "right"),
        ("north", "south", "west", "east"),
        ("North", "SOUTH", "West", "East"),
        ("(-1, 0)", "(1, 0)", "(0, -1)", "(0, 1)"),
    ],
)
def test_each_arrow_points_the_way_of_its_move_on_the_screen(actions):
    for action, way in zip(actions, [(0, 1), (0, -1), (-1, 0), (1, 0)], strict=True):
        ax = on_one_cell(actions, action)
        tail, tip = ax.transData.transform(ax.patches[-1].get_path().vertices[:2])
        assert tuple(np.sign((tip - tail).round(6))) == way


def test_pairs_that_are_not_steps_get_no_arrows():
    ax = on_one_cell(["(0, 0)", "(0, 1)", "(1, 0)", "(1, 1)"], "(0, 1)")
    assert [text.get_text() for text in ax.figure.legends[0].texts] == ["(0, 1)"]


def test_tied_actions_that_are_numbers_are_all_named():
    assert "1,3" in [text.get_text() for text in on_one_cell("0123", "1+3").texts]
    assert "0…3" in [text.get_text() for text in on_one_cell("0123", "0+1+2+3").texts]


def test_a_column_that_the_table_lacks_is_named():
    data, chart = samples.curves("a")
    with pytest.raises(InputError, match="needs a column 'steps'; the data have"):
        figures.lines(data, replace(chart, x="steps"))
