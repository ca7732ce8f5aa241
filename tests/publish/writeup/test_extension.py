"""What our extension of Markdown does with mathematics, numbers and the macros' blocks."""

import re

import pytest

from rlreport.publish.writeup.extension import convert
from tests.publish.site.made_up import Document


def converted(page):
    return convert(page)[0]


def squeezed(html):
    return re.sub(r"[\s\N{FUNCTION APPLICATION}]", "", Document(html).text)


def addresses(html):
    """Each link within the page, all of which must lead to something."""
    page = Document(html)
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    links = [link["href"].removeprefix("#") for link in page.all("a")]
    assert len(ids) == len(set(ids))
    assert set(links) <= set(ids)
    return links


def test_each_kind_of_displayed_equation_is_numbered_in_order():
    html = converted("$$a$$\n\nSo $x$ and $$b$$ too.\n\n$c$\n$d$\n{ .wrapped #mine }\n\n$$\ne\n$$")
    assert addresses(html) == ["equation-1", "equation-2", "mine", "equation-4"]
    assert "".join(Document(html).text.split()) == "a(1)Soxandb(2)too.cd(3)e(4)"


@pytest.mark.parametrize(
    ("first", "printed"),
    [
        (r"\begin{equation} a \end{equation}", "a(1)z(2)"),
        (r"\begin{equation*} a \end{equation*}", "a¶z(1)"),
        (r"a \notag", "a¶z(1)"),
        (r"a \tag{B}", "a(B)z(1)"),
        (r"a \tag{4}", "a(4)z(5)"),
        (r"\begin{align} a \\ b \nonumber \\ c \\ \end{align}", "a(1)bc(2)¶z(3)"),
        (r"\begin{gather} \begin{matrix} a \\ b \end{matrix} \\ c \end{gather}", "ab(1)c(2)¶z(3)"),
        (r"\begin{eqnarray*} a &=& b \end{eqnarray*}", "a=b¶z(1)"),
        (r"\begin{multline} a \\ b \end{multline}", "ab(1)z(2)"),
        (r"\newcommand{\unused}{a}", "z(1)"),
    ],
)
def test_an_authors_numbers_and_ours_are_one_series(first, printed):
    assert squeezed(converted(f"$${first}$$\n\n$$z$$")) == printed


def test_a_label_can_be_referred_to_before_and_after_it():
    html = converted(r"See \eqref{b}. $$a$$ $$b \label{b}$$ By $\ref{b}$, $x = \eqref{b}$.")
    assert squeezed(html) == "See(2).a(1)b(2)By2,x=(2)."
    assert addresses(html).count("equation-2") == 3


def test_a_page_goes_on_from_the_numbers_and_definitions_of_another():
    _, numbers = convert('$\\def\\V{v}$ $$a \\label{a}$$\n\n!!! theorem "One"\n\n    Text.')
    page = '$$\\V$$ \\eqref{a} [by (1)](#equation-1)\n\n!!! theorem "Two"\n'
    assert squeezed(converted(page + numbers.as_comment())) == "v(2)(1)by(2)Theorem2.Two"


@pytest.mark.parametrize(
    ("tex", "printed"),
    [
        (r"\newcommand{\R}{r} \newcommand\E[1]{e#1} \R \E{x}", "rex"),
        (r"\DeclareMathOperator*{\best}{\arg\!\max} \best_a", "argmaxa"),
        (r"\mathop{\mathrm{E}}\limits_{a} \mbox{if $x$ is}", "Eaifxis"),
        (r"\sum_{\substack{s \\ a}} \mathbbm{1}", "∑sa\N{MATHEMATICAL DOUBLE-STRUCK DIGIT ONE}"),
        (r"\begin{split} a &= b \\ &+ c \end{split}", "a=b+c"),
    ],
)
def test_ordinary_tex_is_typeset(tex, printed):
    assert squeezed(converted(f"$${tex}$$")) == f"{printed}(1)"


def test_boxes_are_numbered_by_kind_and_named_by_title():
    boxes = ['algorithm "Sweep"', 'theorem "It ends"', 'algorithm "Sweep"', 'note "Aside"']
    html = converted("".join(f"!!! {box}\n\n    Text.\n\n" for box in boxes))
    assert addresses(html) == ["algorithm-sweep", "theorem-it-ends", "algorithm-sweep_1"]
    assert "Algorithm 2. Sweep" in Document(html).text
    assert "Theorem 1. It ends" in Document(html).text


def test_mathematics_becomes_mathml():
    document = Document(
        converted("If $a < b$ then\n\n$$\n\\frac{1}{2}\n$$\n\nbut `$c$` costs \\$5.")
    )
    assert [math.get("display") for math in document.all("math")] == [None, "block"]
    assert document.all("mfrac")
    assert "If a<b then" in document.text
    assert "$c$ costs $5." in document.text


@pytest.mark.parametrize("source", ["So $$a_1 < b_1$$ holds", "So\n$$\na_1 <\nb_1\n$$\nholds"])
def test_a_displayed_equation_needs_no_blank_lines(source):
    document = Document(converted(source))
    assert document.all("math") == [{"display": "block"}]
    assert document.text.split() == ["So", "a1<b1(1)", "holds"]


def test_a_block_inside_a_box_is_not_put_in_a_paragraph():
    block = '<figure class="rl-figure"><b>*a*</b></figure>'
    html = converted(f"!!! note\n\n    Before\n    {block}\n    after\n")
    assert f"<p>Before</p>\n{block}\n<p>after</p>\n</div>" in html
