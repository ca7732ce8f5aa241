"""Figures that are left out by default are still made for whoever names them."""

import pytest

from rlreport import analysis, pipeline
from rlreport.errors import InputError
from rlreport.publish.writeup.requests import named_in_pages
from tests.studies import LAKE, MAP, ignore, results

STEPS = "lake-mc-control-curves-epsilon-steps"
RETURNS = ["lake-mc-control-return-epsilon", "lake-training-return"]


def listed(report):
    return {exhibit.name for exhibit in report}


def test_a_curve_is_listed_once_and_a_dense_q_table_not_at_all(tmp_path):
    stored = results(tmp_path, LAKE.replace(MAP, "size = 26").replace("200", "2"))
    report = analysis.report(stored)
    assert "lake-mc-control-curves-epsilon-episodes" in listed(report)
    assert set(report.on_request) == {STEPS, "lake-learned-q", *RETURNS}
    assert report[STEPS].chart.x == "steps" and "Data hash" in report[STEPS].provenance
    for named in ("lake-learned-q", "-learned-q"):
        assert listed(analysis.report(stored, [named])) - listed(report) == {"lake-learned-q"}


def test_the_study_file_can_name_one(tmp_path):
    assert STEPS in listed(analysis.report(results(tmp_path, f'figures = ["{STEPS}"]\n{LAKE}')))
    with pytest.raises(InputError, match=f"figures: .*{STEPS}"):
        analysis.report(results(tmp_path, f'figures = ["{STEPS[:-1]}"]\n{LAKE}'))


@pytest.mark.parametrize(
    ("page", "named"),
    [
        (f'{{{{ figure("{STEPS}") }}}}', [STEPS]),
        *((f'{{{{ figure("{name}") }}}}', [name]) for name in RETURNS),
        ("{{ link(env ~ '-planned-q') }}", ["-planned-q"]),
        ("[it](../figures/a-learned-q-2.html)", ["a-learned-q-2"]),
        ('{{ figure("a-q-error") }} on n-step methods, in two steps', []),
    ],
)
def test_a_page_names_one_in_any_way(tmp_path, page, named):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "a.md").write_text(page, encoding="utf-8")
    assert named_in_pages(tmp_path) == named


def test_plot_draws_what_a_new_page_names(tmp_path):
    results(tmp_path, LAKE)
    pipeline.plot(tmp_path, 1, ignore)
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "a.md").write_text(f'{{{{ figure("{STEPS}") }}}}', encoding="utf-8")
    assert pipeline.plot(tmp_path, 1, ignore) == 1
    assert (tmp_path / "data" / "figures" / f"{STEPS}.svg").exists()
