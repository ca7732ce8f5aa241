import pytest

from rlreport.publish.writeup.links import SiteMap

LAYOUT = SiteMap("pages/home.md", ("manual", "api", "tutorial"))


@pytest.mark.parametrize(
    ("written", "moved"),
    [
        ("[a](b.md#c)", "[a](pages/b.md#c)"),
        ('![a [b]](my (1).png "Title")', '![a [b]](pages/my%20%281%29.png "Title")'),
        ("[`a`\nb](<../results/index.md>)", "[`a`\nb](<results/index.md>)"),
        ("[![a](b.png)](c.md)", "[![a](pages/b.png)](pages/c.md)"),
        ("[a][b]\n\n[b]: c.md", "[a][b]\n\n[b]: pages/c.md"),
        ('<img alt="a" src="b.png">', '<img alt="a" src="pages/b.png">'),
        ("[a](../manual/data.md#b) [c](../tutorial.md)", "a c"),
        ("[a][b] [`c`][rlreport.c]\n\n[b]: ../api/dp.md", "a `c`\n\n"),
        ('<a href="../manual/data.html">a</a>', "<a >a</a>"),
    ],
)
def test_the_home_pages_links_are_written_from_pages(written, moved):
    assert LAYOUT.relinked(written, "pages/home.md") == moved


@pytest.mark.parametrize(
    "text",
    ["`[a](b.md)`", "```\n[a](b.md)\n```", "$q[s](a)$", "[a](#b) [c](https://d.org/e)", "[^1]: a"],
)
def test_what_is_not_a_link_to_a_file_is_left_alone(text):
    assert LAYOUT.relinked(text, "pages/home.md") == text


def test_other_pages_follow_the_home_page():
    page = "[a](../home.md#b) [c](d.md)"
    assert LAYOUT.relinked(page, "pages/week/e.md") == "[a](../../index.md#b) [c](d.md)"
