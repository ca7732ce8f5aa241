import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlreport.errors import InputError
from rlreport.publish.writeup.extension import convert
from rlreport.publish.writeup.templating import escape, render, unexpanded
from tests.publish.site.made_up import NASTY, Document

NAMES = {"n": 7, "figure": str.upper}


@pytest.mark.parametrize(
    "source",
    [
        r"$\frac{{a}}{b} + {{-1}} + {{f(x)}}$",
        "$$\n{%\nx}^{\\#}\n$$",
        r"\(\frac{{n}}{2}\) and $$x^{{n}}$$",
        "\\begin{align}\nx^{{n}}\n\\end{align}",
        "    grid = {{1, 2}, {3, 4}}",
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
        ("{{n}}, {{n+1}} and {{-n}}", "7, 8 and7"),
        ("$a$ {{n.real}} $b$", "$a$ 7 $b$"),
        ("It costs $5 or {{n}} and $6.", "It costs $5 or 7 and $6."),
        ("{%set m = 2%}\n{%if m%}{{m}}{%endif%}", "2"),
        ('{{figure("$a$ }} `")}} {{n}} `', "$A$ }} ` 7 `"),
        ("{% raw %}{{n}} {{ n }}{% endraw %}", "{{n}} {{ n }}"),
        (r'{{ "$\theta \\nu$ \cite{a}" ~ "\n" }}', "$\\theta \\nu$ \\cite{a}\n"),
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
    document = Document(convert(escape(f"{text}z"))[0])
    assert document.tags == [("p", {})]
    assert document.text == f"{text}z"


def test_tags_pasted_with_no_break_spaces_are_expanded():
    page = "{% set m = n + 1 %}\n{% if m %}\n{{ m }}\n{% endif %}\n"
    assert render(page.replace(" ", "\xa0"), "page", NAMES) == "8\n"


@pytest.mark.parametrize(
    ("maths", "warned"),
    [
        ("$x = {{q.success}}$", ["q"]),
        ("$$\n{{n}} + {{each}}\n$$", ["n", "each"]),
        (r"\({{mine(1)}}\)", ["mine"]),
        (r"$\frac{{a}}{b} + {{ n }} + { {n}}$", []),
        ("`${{n}}$`", []),
    ],
)
def test_a_macro_with_no_space_in_mathematics_is_warned_of(maths, warned):
    page = "{% set q = 1 %}{% macro mine(x) %}{% endmacro %}{% for each in [] %}{% endfor %}\n"
    warnings = unexpanded(page + maths, "a.md", NAMES)
    assert [warning.split("{{")[1].split()[0] for warning in warnings] == warned
    assert all(
        warning.startswith(f"a.md, line {2 + maths.startswith('$$')}:") for warning in warnings
    )
