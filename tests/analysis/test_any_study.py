"""Whatever a study holds, its report is whole and shows only that."""

import csv
import hashlib
import io
import re

import pytest

from rlreport import analysis, figures, pipeline
from tests.studies import LAKE, MAP, OWN_ENV, ignore, results, train, with_corridor, write

FOREST = LAKE.replace(f"{MAP}\nslippery = true", 'function = "rlreport.envs:forest"')
PLANNERS = LAKE.split("method")[0] + 'method = ["value_iteration", "policy_iteration"]\n'
PREDICT = LAKE.replace("mc_control", "mc_prediction").replace("epsilon = [0.1, 0.3]", "policy = 1")
RIVALS = '["sarsa", "q_learning"]'
MANY = str([n / 20 for n in range(1, 21)])

STUDIES = {
    "no axis": (LAKE.replace("[0.1, 0.3]", "0.1"), "lake-mc-control-curves-steps"),
    "one axis": (LAKE, "lake-mc-control-curves-epsilon-episodes"),
    "any two axes": (LAKE + 'visits = ["first", "every"]', "lake-mc-control-success"),
    "four axes": (
        LAKE.replace("1.0", "[1, 0.1]") + 'alpha = ["mean", 0.1]\ninitial = [0, 9]',
        "lake-mc-control-return",
    ),
    "long axes": (LAKE.replace("1.0", MANY).replace("[0.1, 0.3]", MANY), "lake-mc-control-return"),
    "budgets": (LAKE.replace("200", "[1, 70]"), "lake-mc-control-curves-episodes-steps"),
    "one step, one seed": (
        LAKE.replace("episodes = 200", "steps = 1").replace("seeds = 5", "seeds = 1"),
        "lake-failures",
    ),
    "sizes": (LAKE.replace(MAP, "size = [3, 5]"), "lake-mc-control-curves-env-size-steps"),
    "tasks only": (
        LAKE.replace(MAP, "size = [3, 5]\nmap_seed = [1, 2]") + 'visits = ["first", "every"]',
        "lake-mc-control-return",
    ),
    "twins": (LAKE + LAKE[LAKE.index("[[") :] + "initial = 5", "learners-lake-returns"),
    "same twice": (LAKE + LAKE[LAKE.index("[[") :], "learners-lake-returns"),
    "same titles": (
        LAKE.replace("max_", 'title = "Ice"\nmax_').replace('env = "lake"', 'env = ["lake", "b"]')
        + 'compare = "Both"\n[envs.b]\ntitle = "Ice"\nsize = 3\n[[experiments]]\n'
        'env = ["lake", "b"]\nmethod = ["value_iteration", "policy_iteration"]\ngamma = 0.9',
        "both-solved",
    ),
    "continuing": (FOREST.replace("1.0", "0.9"), "lake-learned-q"),
    "planners": (PLANNERS + "gamma = [0, 0.9, 1]", "value-against-policy-iteration-time"),
    "growing": (
        PLANNERS.replace(MAP, "size = [3, 9]").replace("30", '"none"') + "gamma = [0.1, 0.9]",
        "value-against-policy-iteration-growth",
    ),
    "no rewards": (
        PLANNERS.replace(MAP, f"{MAP}\nrewards = [0, 0, 0]") + "gamma = 1",
        "lake-scores",
    ),
    "prediction": (PREDICT + 'behaviour = "random"', "prediction-lake-bias"),
    "prediction by steps": (PREDICT.replace("episodes", "steps"), "prediction-lake-error"),
    "prediction over two axes": (
        PREDICT + 'alpha = ["mean", 0.1]\nvisits = ["first", "every"]',
        "lake-mc-prediction-error",
    ),
    "planners compared": (PLANNERS + 'gamma = 0.9\ncompare = "Plans"', "plans-lake-returns"),
    "one method compared": (
        LAKE + 'compare = "Alone"\nchoose_by = "success"\nshow = ["convergence"]',
        "alone-lake-sensitivity",
    ),
    "a map for each run": (
        LAKE.replace(MAP, 'size = 4\nmap_seed = "run"').replace('"mc_control"', RIVALS),
        "learners-lake-curves",
    ),
    "unavailable actions": (
        LAKE.replace(f"{MAP}\nslippery = true", 'task = "gambler"\noptions = { target = 8 }'),
        "lake-scores",
    ),
    "no model": (
        OWN_ENV.replace('"q_learning"', '["q_learning", "sarsa", "td_prediction"]')
        + 'policy = "random"',
        "corridor-td-prediction-estimates",
    ),
}

DRAWN_IN_FULL = [
    STUDIES[name][0]
    for name in (
        "one step, one seed",
        "no rewards",
        "continuing",
        "unavailable actions",
        "no model",
    )
]


@pytest.mark.parametrize(("text", "expected"), STUDIES.values(), ids=STUDIES)
@pytest.mark.filterwarnings("error")
def test_the_report_is_whole(tmp_path, text, expected):
    report = analysis.report(results(with_corridor(tmp_path), text))
    for exhibit in [*report, *map(report.__getitem__, report.on_request)]:
        assert exhibit.title and exhibit.caption, exhibit.name
        texts = [exhibit.title, exhibit.finding, exhibit.caption, exhibit.reading, exhibit.method]
        cells = [cell for row in exhibit.table for cell in row]
        assert not re.search(r"\bnan\b|\bNone\b|\binf\b|\(\)|  ", "\n".join(texts + cells))
        assert not re.search("Cozma|Sutton|Taxi|Cliff", "".join(texts))
        assert len({len(row) for row in exhibit.table}) <= 1
        assert len(exhibit.data)
        # Every study has figures of the usual kinds, and drawing them once is enough.
        if exhibit.is_figure and (exhibit.name == expected or text in DRAWN_IN_FULL):
            assert figures.draw(exhibit).axes
    assert report[expected].name == expected


def test_three_axes_come_with_a_stated_choice(tmp_path):
    text = LAKE.replace("1.0", "[1, 0]") + "initial = [0, 1e-300]"
    heatmap = analysis.report(results(tmp_path, text))["lake-mc-control-return"]
    assert "the two along which the final return varies most" in heatmap.method
    assert heatmap.chart.y == "gamma"


def test_scores_without_a_model_are_called_estimates(tmp_path):
    report = analysis.report(results(with_corridor(tmp_path), OWN_ENV))
    assert "Estimated return" in report["corridor-scores"].table[0]
    assert not any("exactly" in exhibit.caption for exhibit in report)


def test_a_task_called_index_leaves_that_name_to_the_overview(tmp_path):
    report = analysis.report(results(tmp_path, LAKE.replace("lake", "index")))
    assert report.pages[0].name == "index-2"


def test_awkward_names_stay_text_and_stay_in_their_folder(tmp_path):
    name, folder = "=cmd|../../$x_1$ <b>&", tmp_path / "a" / "b"
    text = LAKE.replace("envs.lake", f"envs.'{name}'").replace('"lake"', f"'{name}'")
    stored = results(folder, text + f"label = '{name}'")
    assert set(stored.runs["env"]) == {name}
    pipeline.plot(folder, 1, ignore)
    assert all(folder in path.parents for path in tmp_path.rglob("*") if path.is_file())
    for path in folder.rglob("*.csv"):
        rows = csv.reader(io.StringIO(path.read_text(encoding="utf-8")))
        assert not any(cell.startswith("=") for row in rows for cell in row), path


def test_the_data_hash_is_that_of_the_csv(tmp_path):
    train(write(tmp_path, LAKE))
    pipeline.plot(tmp_path, 1, ignore)
    for exhibit in analysis.Report.read(tmp_path):
        path = tmp_path / "data" / ("figures" if exhibit.is_figure else "tables") / exhibit.name
        found = hashlib.sha256(path.with_suffix(".csv").read_bytes()).hexdigest()
        assert exhibit.provenance["Data hash"] == f"SHA-256 {found}"
        assert exhibit.provenance["Seeds"] == "0 to 4"


def test_a_heatmap_holds_the_means_of_its_cells(tmp_path):
    stored = results(tmp_path, LAKE.replace("1.0", "[1.0, 0.5]"))
    data = analysis.report(stored)["lake-mc-control-return"].data
    means = stored.runs.groupby(["gamma", "epsilon"], sort=False)["return"].mean()
    assert data["return"].tolist() == pytest.approx(means.tolist())
    assert data["best"].tolist() == (means == means.max()).tolist()
