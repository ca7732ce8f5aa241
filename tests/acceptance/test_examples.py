"""The example studies, built by an installed copy, have what a grader would look for."""

import re
import shutil

import numpy as np
import pytest

import rlreport
from rlreport.analysis.exhibit import Report
from tests.acceptance.installed import call, installed_command
from tests.acceptance.test_paper import cited, compile_zip
from tests.studies import ROOT

pytestmark = pytest.mark.acceptance


def built(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / name
    made = shutil.ignore_patterns("data", "site", ".rlreport")
    shutil.copytree(ROOT / "examples" / name, folder, ignore=made)
    call(
        installed_command(tmp_path_factory.getbasetemp(), "wheel"), "report", "--strict", cwd=folder
    )
    return folder


def assert_shown(folder, page, names):
    html = (folder / f"site/results/{page}.html").read_text(encoding="utf-8")
    for name in names.split():
        assert f"{page}-{name}.svg" in html
        assert (folder / f"data/figures/{page}-{name}.png").stat().st_size > 5000


def test_the_graduate_assignment(tmp_path_factory):
    folder = built("assignment", tmp_path_factory)
    converging = "residuals training-return q-error planned-values learned-values"
    assert_shown(folder, "blackjack", f"{converging} episode-length q-change mean-value time")
    assert_shown(folder, "grid", f"{converging} policy-iteration-policies")
    assert_shown(folder, "forest", converging)
    assert_shown(folder, "cartpole", "sarsa-curves-env-bins-steps q-learning-curves-env-bins-steps")

    runs = rlreport.load(folder).runs
    assert runs.groupby("env")["method"].nunique().tolist() == [4] * 4
    planned = runs[runs["method"].str.endswith("iteration")].groupby("env")["return"].min()
    assert planned["blackjack"] == pytest.approx(-0.043113, abs=1e-6)
    assert planned["grid"] == pytest.approx(0.705308, abs=1e-6)
    assert planned["cartpole"] > 100  # Random play lasts about 22 steps.
    assert not runs.query("env == 'cartpole'")["exact"].any()
    assert "estimate" in Report.read(folder)["cartpole-scores"].finding

    text = compile_zip(folder, paper := folder / "paper")
    pages = re.search(r"Pages: *(\d+)", call("pdfinfo", "main.pdf", cwd=paper))[1]
    assert int(pages) <= 8 and "IEEEtran" in (paper / "main.log").read_text(errors="replace")
    assert "Abstract" in text and "Sutton" in text and "??" not in text
    assert cited(paper) == set(re.findall(r"@\w+\{(.*),", (folder / "references.bib").read_text()))


def test_a_task_from_its_rules(tmp_path_factory):
    folder = built("inventory", tmp_path_factory)
    assert_shown(folder, "shop", "planned-values learned-q policy-iteration-policies q-error")
    results, stock = rlreport.load(folder), np.arange(11)
    policies = {example.method: example.arrays["policy"] for example in results.examples}
    assert all((stock + orders <= 10).all() for orders in policies.values())
    # With a fixed cost for each delivery, it is optimal to order up to one level, and only when
    # the stock is below another.
    orders = policies["value_iteration"]
    assert 0 < (ordering := np.count_nonzero(orders)) < 10 and not orders[ordering:].any()
    assert len({*(stock + orders)[:ordering]}) == 1
    earned = results.runs.query("best").groupby("method")["return"].mean()
    assert earned["q_learning"] == pytest.approx(earned["value_iteration"], rel=0.02)
