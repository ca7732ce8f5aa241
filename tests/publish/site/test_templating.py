import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown import markdown

from rlreport.errors import InputError
from rlreport.publish.writeup.paths import CONFIG
from rlreport.publish.writeup.templating import escape, render
from tests.publish.site.made_up import NASTY, Document

NAMES = {"n": 7, "figure": str.upper}


def to_html(source):
    listed = yaml.safe_load(CONFIG.read_bytes())["markdown_extensions"]
    settings = {}
    for entry in listed:
        settings |= entry if isinstance(entry, dict) else {entry: {}}
    return markdown(source, extensions=list(settings), extension_configs=settings)


@pytest.mark.parametrize(
    "source",
    [
        r"$\frac{{a}}{b} + {{-1}} + {{f(x)}}$",
        "$$\n{%\nx}^{\\#}\n$$",
        "## Heading {#anchor}",
        "`{{ n }}` and ``{% if ` %}``",
        "```jinja\n{{ n }}\n\n{% if %}\n```\n",
        "!!! note\n\n    ~~~\n    {{ n }}\n    ~~~\n",
        "````\n```\n{{ n }}\n```\n{{ n }}\n````",
    ],
)
def test_tex_and_code_are_left_alone(source):
    assert render(source, "page.md", NAMES) == source


@pytest.mark.parametrize(
    ("source", "expanded"),
    [
        ("{{ n }}", "7"),
        ('{{figure("a")}}', "A"),
        ("$x^{{{ n }}}$", "$x^{7}$"),
        ("`a` {{ n }} `b`", "`a` 7 `b`"),
        ("a stray `\n\n{{ n }} `", "a stray `\n\n7 `"),
        ("```\na\n```\n{{ n }}\n```\nb\n```", "```\na\n```\n7\n```\nb\n```"),
        ("a {%- if n %}b{% endif %}", "ab"),
    ],
)
def test_macros_expand(source, expanded):
    assert render(source, "page.md", NAMES) == expanded


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{{ figrue("a") }}', "unknown macro 'figrue'; did you mean 'figure'?"),
        ('{{ figure("a" }}', "unexpected '}', expected ')'"),
        ("{% fi n %}", "unknown tag 'fi'"),
        ("{{ 1 / 0 }}", "division by zero"),
    ],
)
def test_a_mistake_names_its_file_and_line(line, cause):
    with pytest.raises(InputError, match=r"^pages/a\.md, line 5: ") as error:
        render(f"# Title\n```\ncode\n```\n{line}\n", "pages/a.md", NAMES)
    assert cause in str(error.value)


@given(st.lists(st.sampled_from([*NASTY.split(), *"-+>=~!?:.1\n", " ", "    "])).map("".join))
def test_escaped_text_stays_text(text):
    document = Document(to_html(escape(f"{text}z")))
    assert document.tags == [("p", {})]
    assert document.text == f"{text}z"


def test_mathematics_becomes_mathml():
    document = Document(to_html("If $a < b$ then\n\n$$\n\\frac{1}{2}\n$$\n\nbut `$c$` costs \\$5."))
    assert [math.get("display") for math in document.all("math")] == [None, "block"]
    assert document.all("mfrac")
    assert "If a<b then" in document.text
    assert "$c$ costs $5." in document.text


@pytest.mark.parametrize("source", ["So $$a_1 < b_1$$ holds", "So\n$$\na_1 <\nb_1\n$$\nholds"])
def test_a_displayed_equation_needs_no_blank_lines(source):
    document = Document(to_html(source))
    assert document.all("math") == [{"display": "block"}]
    assert document.text.split() == ["So", "a1<b1(1)", "holds"]


def test_equations_are_numbered_through_a_page():
    equation = "$$\n\\begin{equation} x \\end{equation}\n$$\n\n"
    for _ in range(2):
        assert Document(to_html(equation * 2)).text.split() == ["x(1)¶", "x(2)¶"]


def test_a_block_inside_a_box_is_not_put_in_a_paragraph():
    block = '<figure class="rl-figure"><b>*a*</b></figure>'
    html = to_html(f"!!! note\n\n    Before\n    {block}\n    after\n")
    assert f"<p>Before</p>\n{block}\n<p>after</p>\n</div>" in html


def test_tags_pasted_with_no_break_spaces_are_expanded():
    page = "{% set m = n + 1 %}\n{% if m %}\n{{ m }}\n{% endif %}\n"
    assert render(page.replace(" ", "\xa0"), "page", NAMES) == "8\n"
