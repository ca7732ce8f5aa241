"""What the site does to a page on its way out: runnable examples and searchable prose."""

import doctest
import textwrap

import pytest

from rlreport.publish.site import examples, search
from rlreport.publish.writeup.extension import convert
from tests.publish.site.made_up import Document
from tests.test_snippets import run, snippets


def converted(page):
    return convert(page)[0]


@pytest.mark.parametrize(
    ("tex", "text"),
    [
        (r"\tfrac12 v_\pi(s)", "1/2 v_π (s)"),
        (r"\frac{\gamma}{1 - \gamma}", "γ/(1−γ)"),
        (r"G_{t+1} < 10^{-8}", "G_(t+1) &lt; 10^(−8)"),
        (r"\sigma / \sqrt n", "σ/√n"),
        (r"\max_a Q(S_t, a)", "max_a Q(S_t, a)"),
        (r"q(s', a)", "q(s′, a)"),
    ],
)
def test_the_search_reads_mathematics_as_it_would_be_typed(tex, text):
    assert f">{text}<" in search.plain(converted(f"${tex}$"))


def test_the_search_keeps_cells_apart_and_skips_what_is_not_prose():
    html = "<table><tr><td>1</td><td>2</td></tr></table><svg><text>x</text></svg>"
    assert Document(search.plain(html + converted("$$a$$"))).text.split() == ["1", "2", "a"]


SESSION = """
Examples:
    >>> import numpy as np
    >>> np.arange(2)
    array([0, 1])
    >>> 1, "a"  # a pair
    (1, 'a')
    >>> np.float64(1), 2
    (np.float64(1.0), 2)
    >>> (1, "a")
    (1, 'a')
    >>> "abc"  # doctest: +ELLIPSIS
    'a...'
    >>> for i in range(2):
    ...     print(i)
    0
    1
    >>> int("x")
    Traceback (most recent call last):
    ValueError: invalid literal for int() with base 10: 'x'

    Prose.
"""


def test_a_session_becomes_a_script_that_prints_what_is_shown(capsys):
    session = doctest.DocTestParser().get_doctest(SESSION, {}, "session", None, 0)
    assert doctest.DocTestRunner().run(session).failed == 0
    docstring = examples.as_scripts(SESSION)
    (script,) = snippets(docstring)
    run(script, "script", capsys)
    assert script.output == textwrap.dedent("""\
        array([0, 1])
        1 a
        (np.float64(1.0), 2)
        (1, 'a')
        a...
        0
        1
        invalid literal for int() with base 10: 'x'
    """)
    assert "doctest" not in docstring
    assert docstring.endswith("```\n\n    Prose.\n")
