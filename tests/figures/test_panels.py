"""Charts that are functions, and the helpers that they draw with."""

import re
import string

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from rlreport import dp, figures
from rlreport.analysis.charts import Panels, profiles
from rlreport.errors import InputError
from rlreport.figures import formats
from tests.figures import samples
from tests.figures.legibility import assert_legible, drawn_texts

# Matplotlib 3.10 calls its parser by deprecated names.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.*deprecated.* use :DeprecationWarning")

TABLE = pd.DataFrame(
    np.arange(20).reshape(4, 5) / 20,
    pd.Index([1, 0.98, 0.96, 0.94], name="γ"),
    pd.Index([0.1, 0.2, 0.3, 0.4, 0.5], name="ε"),
)


def one_of_each(data, axes):
    (curves, dots), (cells, places) = axes
    x = np.geomspace(1e2, 1e6, 20)
    for power in (1, 2, 3):
        figures.plot_band(curves, x, x**-power, x**-power / 2, x**-power * 2, label=f"n = {power}")
    curves.set(xscale="log", yscale="log", xlabel="Steps", ylabel="Error", title=samples.AWKWARD)
    for shift, group in ((-0.15, "MC"), (0.15, "TD")):
        values = np.array([3e5, 1e5]) * (2 + shift)
        rows = ["Cliff", r"$\nonsense$"]
        figures.plot_dots(dots, rows, values, values * 0.9, values * 1.1, shift, label=group)
    figures.plot_heatmap(cells, TABLE, "Success", "{:.0%}", best="min")
    lake = samples.lake(4)
    best = dp.solve(lake, 0.9)
    figures.plot_map(places, lake, best.values, best.policy, path=[0, 1, 5])
    figures.legend_below(curves.figure)


def draw(chart, ax=None):
    return figures.draw(samples.exhibit("mine", chart=chart), ax)


def test_the_helpers_share_a_wide_figure_and_nothing_collides(monkeypatch):
    figure = draw(Panels(one_of_each, 2, 2, wide=True))
    curves, dots, cells, _ = figure.axes

    assert figure.get_figwidth() == pytest.approx(6.85)
    assert_legible(figure, monkeypatch)
    assert [to_hex(line.get_color()) for line in curves.lines] == list(figures.COLOURS[:3])
    assert len({line._unscaled_dash_pattern for line in curves.lines}) == 3
    assert "10⁴" in [label.get_text() for label in curves.get_xticklabels()]
    assert [line.get_ydata().tolist() for line in dots.lines] == [[-0.15, 0.85], [0.15, 1.15]]
    assert samples.outlined(cells) == {(0, 0)}
    assert (cells.get_xlabel(), cells.texts[6].get_text()) == ("ε", "30%")
    assert len(figure.legends[0].texts) == 5


def test_a_wide_figure_stacks_for_a_phone_and_keeps_its_shared_axes(monkeypatch):
    figure = Panels(one_of_each, 2, 2, wide=True).stacked(TABLE)
    assert figure.get_figwidth() == pytest.approx(3.3)
    assert len({round(ax.get_position(original=True).y0, 3) for ax in figure.axes}) == 4
    assert_legible(figure, monkeypatch)

    def steeper(data, axes):
        for slope, ax in enumerate(axes.flat):
            ax.plot([0, slope])

    a, b, c, d = Panels(steeper, 2, 2, wide=True, share_y="row").stacked(TABLE).axes
    assert a.get_ylim() == b.get_ylim() != c.get_ylim() == d.get_ylim()
    assert all(label.get_visible() for label in b.get_yticklabels())


def test_profiles_give_each_method_a_panel_on_one_scale(monkeypatch):
    methods = ["SARSA", "Q-learning", "Off-policy Monte Carlo control", "Dyna-Q", "MC"]
    data = pd.DataFrame({"method": np.repeat(methods, 3), "at": ["0.001", "0.03", "0.5"] * 5})
    data = data.assign(setting="α", mean=range(15), low=range(-1, 14), high=range(1, 16))
    chart = profiles(5, "method", "at", "setting", "mean", "Expected return")
    for figure in chart.figure(data), chart.stacked(data):
        assert [list(ax.lines[0].get_ydata()) for ax in figure.axes][-1] == [12, 13, 14]
        assert len(figure.axes) == 5 and len({ax.get_ylim() for ax in figure.axes}) == 1
        with monkeypatch.context() as patch:
            assert_legible(figure, patch)


def test_ticks_that_a_function_chose_are_kept(monkeypatch):
    def chart(data, ax):
        ax.bar(["a", "b"], [30_000, 90_000])
        ax.set_yticks([0, 12_345], ["none", "some"])

    texts = {text.get_text() for text in drawn_texts(draw(chart), monkeypatch)}
    assert texts == {"a", "b", "none", "some"}


def test_bold_text_and_mathematics_survive_in_the_files(tmp_path):
    def chart(data, ax):
        ax.text(0.5, 0.5, "Bold", weight="bold")
        ax.set_xlabel(r"$\gamma$", parse_math=True)

    files = formats.save(draw(chart), formats.slim_font(tmp_path))
    assert b"DejaVuSans-Bold" in files["pdf"] and b"DejaVuSans-Oblique" in files["pdf"]


def test_a_rare_letter_does_not_garble_the_other_labels_of_an_svg(tmp_path):
    def shapes(title):
        def chart(data, ax):
            ax.text(0.5, 0.5, "value iteration")
            ax.set(xticks=[], yticks=[], title=title)

        svg = formats.save(draw(chart), formats.slim_font(tmp_path), ["svg"])["svg"].decode()
        outlines = dict(re.findall(r'<path id="(Deja[^"]*)" d="([^"]*)"', svg))
        return [outlines.get(name) for name in re.findall(r'href="#(Deja[^"]*)"', svg)]

    rare = "■ " + string.ascii_letters
    assert shapes(rare) == shapes("") + shapes(rare)[15:]
    assert len(set(shapes(rare)[15:])) == len(set(rare))


def test_panels_take_the_place_of_the_axes_that_they_are_given():
    figure = Figure()
    left, right = figure.subplots(1, 2)
    slot = right.get_position().padded(1e-9)

    assert draw(Panels(lambda data, axes: [ax.plot([1, 2]) for ax in axes], 2), right) is figure
    assert figure.axes[0] is left and len(figure.axes) == 3
    assert all(slot.contains(*c) for ax in figure.axes[1:] for c in ax.get_position().corners())


def test_a_function_cannot_change_the_table_of_its_exhibit():
    def chart(data, ax):
        data["a"] *= 5
        ax.plot(data["a"])

    exhibit = samples.exhibit("mine", chart=chart)
    figures.draw(exhibit)
    assert exhibit.data["a"].tolist() == [1]


def test_drawing_through_pyplot_is_refused_and_leaves_no_figure_open():
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    with pytest.raises(InputError, match="drew on a pyplot figure"):
        draw(lambda data, ax: ax.plot([1]) and plt.xlabel("Lost"))
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rows": 0}, "rows must be"), ({"columns": 999}, "at most 64"), ({"height": 400}, "inches")],
)
def test_panels_refuses_sizes_that_cannot_be_meant(options, message):
    with pytest.raises(InputError, match=message):
        Panels(print, **options)


def test_a_map_needs_a_value_for_each_state():
    with pytest.raises(InputError, match=r"values must have the shape \(16,\), not \(16, 4\)"):
        figures.plot_map(Figure().subplots(), samples.lake(4), np.zeros((16, 4)))
