"""The macros that query the runs, and claims, held to the stored files of the starter study."""

import csv
from statistics import fmean

import pandas as pd
import pytest

import rlreport
from rlreport.analysis.exhibit import Exhibit, Page, Report
from rlreport.errors import InputError
from rlreport.publish.writeup import claims
from rlreport.publish.writeup.answers import Answers, percent, rounded
from rlreport.publish.writeup.extension import convert
from rlreport.publish.writeup.macros import Macros, escaped
from tests.publish.site.made_up import NASTY, Document

DATA = pd.DataFrame(
    {
        "env": [NASTY, "my_lake", "my_lake x", "=8"],
        "size": [8, 8, 16, 16],
        "gamma": [0.9999, 1, 1, 1],
        "work": [1234567, 1 / 3, 7, None],
        "reached": [True, False, True, False],
    }
)


@pytest.fixture(scope="module")
def expand(study_folder, tmp_path_factory):
    results = rlreport.load(study_folder)
    results.folder = tmp_path_factory.mktemp("answers")
    exhibit = Exhibit("work", "Work", data=DATA)
    (results.folder / "data" / "tables").mkdir(parents=True)
    (results.folder / "data" / "tables" / "work.csv").write_bytes(exhibit.to_csv().encode())
    report = Report("", "", "", None, [Page("page", "Page", exhibits=[exhibit])], [], {})
    names = Macros(escaped(report), results.folder, "").names() | Answers(results, report).names()
    return lambda source: claims.expand(source, "pages/a.md", names)


def shown(page):
    return Document(convert(page.text)[0]).text


def test_a_number_is_the_mean_of_the_stored_rows(expand, study_folder):
    with (study_folder / "data/metrics/runs.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["experiment"] == "small q_learning"]
    mean = fmean(float(r["success"]) for r in rows if r["epsilon"] == "0.2" and int(r["seed"]) < 10)
    page = expand('{{ runs("small q_learning").at(epsilon=0.2).success }}')
    assert page.text == f"{mean:.2f}"


@pytest.mark.parametrize(
    ("macro", "text"),
    [
        ('value("work", "work", size=8, reached=true)', "1,234,567"),
        ('value("work", "gamma", size="8", reached=true)', "0.9999"),
        ('value("work", "env", work=1 / 3)', "my_lake"),
        ('value("work", "work", env="=8")', "–"),
        ('value("work", "env", gamma=0.9999)', NASTY),
        ('rows("work", size=8) | map(attribute="env") | join(" ")', f"{NASTY} my_lake"),
        ('value("work", "work", env=rows("work")[1].env ~ " x")', "7"),
        ('rows("work") | selectattr("env", "eq", "my_lake") | list | length', "1"),
        ('rows("work") | selectattr("reached") | list | length', "2"),
        ('rows("work", size=9)', "[]"),
    ],
)
def test_rows_are_typed_and_their_text_stays_text(expand, macro, text):
    assert shown(expand(f"{{{{ {macro} }}}}")) == text


@pytest.mark.parametrize(
    ("number", "digits", "text"),
    [
        (440256, 2, "440,000"),
        (262144, 6, "262,144"),
        (0.0996, 2, "0.1"),
        (-13.26, 3, "−13.3"),
        (0, 2, "0"),
        (3.26e-19, 2, "3.3 × 10⁻¹⁹"),
        (float("inf"), 2, "∞"),
    ],
)
def test_rounding(number, digits, text):
    assert str(rounded(number, digits)).replace("\N{NO-BREAK SPACE}", " ") == text


def test_a_percentage_is_all_or_nothing_only_when_it_is():
    assert list(map(percent, [0, 0.001, 0.745001, 0.999, 1, -0.2])) == [
        *("0%", "<1%", "75%", ">99%", "100%", "−20%")
    ]


CLAIMS = """\
{% set n = 2 %}
{% macro twice(x) %}{{ 2 * x }}{% endmacro %}
1.  First {{ claim(n == WANTED, "*one*") }}
    {% set m = 3 %}
    {% call claim(n == WANTED) %}
    **two** {{ twice(m) }}
    {% endcall %}
    three
2.  Second
"""


def test_true_claims_and_lines_of_tags_leave_no_trace(expand):
    page = expand(CLAIMS.replace("WANTED", "2"))
    assert page.text == "1.  First *one*\n    **two** 6\n    three\n2.  Second\n"
    assert page.notices == []


def test_false_claims_are_marked_and_listed_by_line(expand):
    page = expand(CLAIMS.replace("WANTED", "5"))
    assert page.notices == [
        "pages/a.md, line 3: this claim is false: *one*",
        "pages/a.md, line 5: this claim is false: **two** 6",
    ]
    tags = [tag for tag, _ in Document(convert(page.text)[0]).tags]
    assert tags == ["ol", "li", "mark", "em", "strong", "mark", "strong", "strong", "li"]
    assert shown(page).count("do not support this") == 2


@pytest.mark.parametrize(
    ("macro", "cause"),
    [
        ('runs("small sarsa")', "unknown experiment 'small sarsa'"),
        ('runs("small q_learning").at(epsilon=0.7)', "no runs with ε = 0.7"),
        ('value("work", "work", size=9)', "'work' has no row with size=9"),
        ('rows("gone")', "'gone'"),
        ('rows("work") and figure("gone")', "'gone'"),
    ],
)
def test_a_page_about_missing_runs_becomes_a_notice_with_its_anchors(expand, macro, cause):
    page = expand(f"# My title\n\n{{{{ {macro} }}}}\n\n## Why so?\n\n## Other {{#own}}\n")
    (notice,) = page.notices
    assert notice.startswith("pages/a.md, line 3: ") and cause in notice
    assert "My title" in shown(page) and cause in shown(page)
    assert [span["id"] for span in Document(page.text).all("span")] == ["why-so", "own"]


@pytest.mark.parametrize(
    ("macro", "cause"),
    [
        ('value("work", "work", size=8)', "has 2 rows with size=8, .* differ in env"),
        ('rows("work", sise=8)', "did you mean 'size'"),
        ('runs("small q_learning").sucess', "did you mean 'success'"),
        ('figure("gone")', "'gone'"),
        ('claim("1 > 2", "text")', "starts with its condition"),
        ('claim(runs("small q_learning").beats, "text")', "starts with its condition"),
        ('claim(typo, "text")', "'typo'"),
        ("claim(true)", "needs its text"),
        ("rounded(1, 0)", "1 or more"),
    ],
)
def test_a_mistake_still_stops_the_build(expand, macro, cause):
    with pytest.raises(InputError, match=rf"^pages/a\.md, line 1: .*{cause}"):
        expand(f"{{{{ {macro} }}}}")


RUNS = '{% set q, dp = runs("small q_learning"), runs("small value_iteration") %}\n'


@pytest.mark.parametrize(
    "source",
    [
        '{{ claim(not (q.error > 0.1), "No.") }}',
        '{{ claim(q.error != 0, "No.") }}',
        '{{ claim(q.error, "No.") }}',
        '{{ claim(not ((2 * q.error) | abs > 1), "No.") }}',
        '{{ claim(rounded(q.error) != 0, "No.") }}',
        '{{ claim([q.success, q.error] | max < 9, "No.") }}',
        '{{ claim(not q.interval("error").low > 0, "No.") }}',
        '{{ claim(not q.beats(dp, "error"), "No.") }}',
        '{{ claim(not q.beats(other=dp, measure="solved_steps"), "No.") }}',
        '{{ claim(q.along("epsilon", "error").kind != "rising", "No.") }}',
        '{{ claim([q] | rejectattr("error", "gt", 1), "No.") }}',
        '{{ claim(value("work", "work", env="=8") != 7, "No.") }}',
        '{% set small = not q.error > 1 %}\n{% set ok = small %}\n{{ claim(ok, "No.") }}',
        "{% call claim(q.success > 0 and\n  not q.error > 1) %}\nNo.\n{% endcall %}",
    ],
)
def test_a_claim_cannot_rest_on_a_missing_value(expand, source):
    page = expand(RUNS + source)
    [notice] = page.notices
    assert notice.endswith("rests on a value that the runs do not have: No.")
    assert "rl-false" in page.text


@pytest.mark.parametrize(
    "source",
    [
        '{{ q.error }} {{ claim(q.success > 0, "Yes.") }}',
        '{% if q.error > 0 %}x{% endif %}\n{{ claim(q.success > 0, "Yes.") }}',
        '{% set success = q.error > 0 %}\n{{ claim(q.success > 0, "Yes, success.") }}',
        "{% call claim(q.success > 0) %}\nIts error is {{ q.error * 2 }}.\n{% endcall %}",
        '{{ claim(rows("work", env="=8")[0].size == 16, "Yes.") }}',
        '{{ claim([q] | selectattr("success", "gt", 0), "Yes.") }}',
    ],
)
def test_a_missing_value_beside_a_claim_does_not_fail_it(expand, source):
    assert expand(RUNS + source).notices == []


@pytest.mark.parametrize(
    "condition",
    [
        '[q] | selectattr("success", "gt", 2)',
        "[q.success > 0, q.success > 2]",
        'runs("large mc_control").solved_steps < 10**9',
    ],
)
def test_a_claim_about_several_holds_only_if_they_bear_it_out(expand, condition):
    [notice] = expand(f'{RUNS}{{{{ claim({condition}, "No.") }}}}').notices
    assert notice.endswith("this claim is false: No.")
