import io
import os
import subprocess
import sys
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image

from rlreport.analysis.charts import Panels
from rlreport.publish import export
from rlreport.support.files import Output
from tests.figures import samples

CURVES = samples.exhibit("curves", *samples.curves(["ε = 0.1", samples.AWKWARD, "Озеро"]))
MAP = samples.exhibit("map", *samples.grid(samples.lake(4)), table=[["a"], ["1"]])
TABLE = samples.exhibit("table", pd.DataFrame({"name": ["=1+1"]}), table=[["name"], ["=1+1"]])


def run(root, *exhibits, workers=1, progress=lambda done, total: None):
    output = Output(root, "data", "plot")
    with output.update("key"):
        return export.write(samples.report(*exhibits), output, workers, progress)


def contents(root):
    paths = (root / "data").rglob("[!.]*.*")
    return {path.relative_to(root / "data").as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    assert run(root, CURVES, MAP, TABLE) == 2
    return contents(root)


def test_each_exhibit_has_its_files_and_the_zip_has_what_a_paper_needs(files):
    pictures = {f"figures/{n}.{s}" for n in ("curves", "map") for s in ("svg", "pdf", "png", "csv")}
    tables = {"tables/map.tex", "tables/table.tex", "tables/table.csv"}
    assert set(files) == pictures | tables | {"figures.zip"}
    assert files["tables/table.csv"] == b"name\n'=1+1\n"
    pd.testing.assert_frame_equal(
        pd.read_csv(io.BytesIO(files["figures/map.csv"])), MAP.data, check_dtype=False
    )

    archive = zipfile.ZipFile(io.BytesIO(files["figures.zip"]))
    copied = {name for name in pictures | tables if not name.endswith(("svg", "png"))}
    sources = {"main.tex", "references.bib", "figures/curves.tex", "figures/map.tex"}
    assert set(archive.namelist()) == copied | sources
    assert all(archive.read(name) == files[name] for name in copied if not name.endswith(".tex"))


@pytest.mark.parametrize("name", ["curves", "map"])
def test_pictures_are_ready_for_print_and_small(files, name):
    svg, pdf, png = (files[f"figures/{name}.{suffix}"] for suffix in ("svg", "pdf", "png"))
    assert ElementTree.fromstring(svg).get("width") == "237.6pt"
    assert len(svg) < 60_000
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    image = Image.open(io.BytesIO(png))
    assert image.width == 990
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_the_bytes_are_the_same_in_a_pool_with_other_settings_at_another_time(files, tmp_path):
    (tmp_path / "matplotlibrc").write_text(
        "font.family: serif\ntext.usetex: True\nsavefig.bbox: tight\npdf.fonttype: 3\n"
        "axes.facecolor: black\nsvg.fonttype: none\nfigure.autolayout: True\nimage.origin: lower\n"
    )
    script = """
import pathlib, sys
from tests.publish.test_export import *
export._FIGURES_PER_WORKER = 1
run(pathlib.Path(sys.argv[1]), CURVES, MAP, TABLE, workers=2)
"""
    changes = {
        "MATPLOTLIBRC": str(tmp_path),
        "PYTHONHASHSEED": "7",
        "SOURCE_DATE_EPOCH": "999999999",
    }
    subprocess.run([sys.executable, "-c", script, tmp_path], env=os.environ | changes, check=True)
    assert contents(tmp_path) == files


def test_only_a_wide_figure_has_a_narrow_form(tmp_path):
    chart = Panels(lambda data, axes: [ax.plot([1, 2]) for ax in axes], columns=2, wide=True)
    run(tmp_path, CURVES, samples.exhibit("wide", chart=chart))
    narrow = {name: svg for name, svg in contents(tmp_path).items() if "narrow" in name}
    assert list(narrow) == ["figures/wide.narrow.svg"]
    assert ElementTree.fromstring(*narrow.values()).get("width") == "237.6pt"


def test_only_what_changed_is_drawn_again(tmp_path, monkeypatch):
    steps = []
    assert run(tmp_path, CURVES, MAP, progress=lambda *step: steps.append(step)) == 2
    assert steps == [(0, 2), (1, 2), (2, 2)]
    first = contents(tmp_path)
    assert run(tmp_path, CURVES, MAP) == 0
    assert contents(tmp_path) == first

    assert run(tmp_path, replace(CURVES, caption="Reworded."), MAP) == 0
    assert b"Reworded." in zipfile.ZipFile(tmp_path / "data/figures.zip").read("figures/curves.tex")

    (tmp_path / "data/figures/map.png").unlink()
    assert run(tmp_path, CURVES, MAP) == 1
    assert contents(tmp_path) == first

    edited = replace(MAP, data=MAP.data.assign(action="up"))
    assert run(tmp_path, edited) == 1
    assert not any("curves" in name for name in contents(tmp_path))
    layout = replace(MAP.chart.layout, marks=MAP.chart.layout.marks[:, ::-1])
    edited = replace(edited, chart=replace(MAP.chart, layout=layout))
    assert run(tmp_path, edited) == 1
    monkeypatch.setattr(export, "code_digest", lambda *parts: "other code")
    assert run(tmp_path, edited) == 1
