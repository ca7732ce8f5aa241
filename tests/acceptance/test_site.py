"""The built site, as a reader meets it."""

import re
import shutil
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import url2pathname

import pytest

import rlreport
from rlreport.analysis.exhibit import Report
from rlreport.publish.paper import cite
from rlreport.publish.site import font
from rlreport.publish.writeup.paths import STAGE
from tests.acceptance.conftest import serve
from tests.publish.site.made_up import Document

pytestmark = pytest.mark.acceptance

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1440, "height": 900}
MOST_BYTES = 1_500_000

TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

# Unfolds everything and loads every image, then measures.
INSPECT = """async () => {
    document.querySelectorAll("article details").forEach(box => box.open = true);
    const images = [...document.images];
    images.forEach(image => image.loading = "eager");
    await Promise.allSettled(images.map(image => image.decode()));
    const page = document.documentElement;
    return {
        overflow: page.scrollWidth - page.clientWidth,
        images: images.map(image => image.currentSrc),
        broken: images.filter(image => !image.naturalWidth).map(image => image.src),
    };
}"""


@cache
def document(path):
    return Document(path.read_text(encoding="utf-8"))


def pages_of(site):
    return sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))


def broken_links(site):
    for name in pages_of(site):
        for _, attributes in document(site / name).tags:
            link = attributes.get("href") or attributes.get("src") or attributes.get("srcset")
            if link is None or link.startswith(("https://", "http://")):
                continue
            address = urlsplit(urljoin((site / name).as_uri(), link))
            target = Path(url2pathname(address.path))
            if not (target.is_file() and target.is_relative_to(site)):
                yield name, link
            elif address.fragment:
                ids = {attributes.get("id") for _, attributes in document(target).tags}
                if unquote(address.fragment) not in ids:
                    yield name, link


def unrendered(site):
    """TeX, macros and Markdown that reached the reader, outside code."""
    raw = r"\\[A-Za-z(\[]|\$|\{\{|\{%|\{#|\]\[\w|\]\(|&#\d|^!!! |^\?\?\? |^::: |\*\*\w"
    for name in pages_of(site):
        html = (site / name).read_text(encoding="utf-8")
        prose = re.sub(r"(?s)<(pre|code|script|style)\b.*?</\1>", "", html)
        prose = re.sub(r'<a class="rl-number".*?</a>', "", prose)
        text = Document(prose).text
        for found in re.finditer(raw, text, re.MULTILINE):
            yield name, text[max(0, found.start() - 30) : found.end() + 30]


@pytest.fixture(scope="module")
def site(root):
    return root / "site"


@pytest.fixture(scope="module")
def report(root):
    return Report.read(root)


def test_every_link_and_anchor_leads_somewhere(site):
    assert list(broken_links(site)) == []


def test_the_site_is_under_45_mb(site):
    assert sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) < 45e6


def test_nothing_is_left_unrendered(site):
    assert list(unrendered(site)) == []
    assert document(site / "theory" / "bellman.html").all("math")
    assert document(site / "api" / "dp.html").all("math")


def test_every_exhibit_has_its_page_and_every_image_a_description(site, report):
    assert {f"figures/{exhibit.name}.html" for exhibit in report} <= set(pages_of(site))
    for name in pages_of(site):
        assert all(image.get("alt") for image in document(site / name).all("img")), name


def test_every_public_name_is_in_the_api_pages(site):
    ids = {a.get("id") for path in site.glob("api/*.html") for _, a in document(path).tags}
    names = {f"rlreport.{name}" for name in rlreport.__all__}
    for module in {*rlreport.__all__, "analysis", "figures"} - {"MDP", "check", "load", "train"}:
        names |= {f"rlreport.{module}.{n}" for n in import_module(f"rlreport.{module}").__all__}
    assert names - ids == {"rlreport.estimated.Counts"}  # Only a copy of that box imports it.


@pytest.mark.parametrize(
    ("served", "viewport", "theme"),
    [(True, PHONE, "light"), (True, DESKTOP, "dark"), (False, DESKTOP, "light")],
    ids=["phone", "desktop", "disk"],
)
def test_pages_load_cleanly(site, site_url, open_tab, served, viewport, theme):
    """The phone opens every page; the others take one in ten of the exhibits' own pages."""
    base = site_url if served else f"{site.as_uri()}/"
    names = pages_of(site)
    if viewport is DESKTOP:
        exhibits = [name for name in names if name.startswith("figures/")]
        names = [name for name in names if name not in exhibits] + exhibits[::10]
    # A worker's script counts whether or not the browser reports it as the page's request.
    search = set(site.glob("assets/javascripts/workers/*"))
    tab, asked, faults = open_tab(viewport=viewport, color_scheme=theme), set(), []
    tab.on("request", lambda request: asked.add(request.url))
    for name in names:
        asked.clear()
        tab.goto(base + name)
        tab.evaluate(f"document.fonts.ready.then(() => {TWO_FRAMES})")
        seen = tab.evaluate(INSPECT)
        # Every image counts: how far ahead a browser loads them depends on its connection.
        urls = {url for url in [*asked, *seen["images"]] if url.startswith(base)}
        files = {site / unquote(url.removeprefix(base)) for url in urls}
        if not document(site / name).all("math"):
            # Chromium reports a font in its memory as requested by every page that declares it.
            files.discard(site / font.NAME)
        if (weight := sum(path.stat().st_size for path in files | search)) > MOST_BYTES:
            faults.append(f"{name} loads {weight:,} bytes")
        if seen["overflow"] > 0:
            faults.append(f"{name} scrolls {seen['overflow']} px sideways")
        faults += [f"{name} cannot show {image}" for image in seen["broken"]]
        faults += [f"{name} asks for {url}" for url in asked if not url.startswith((base, "data:"))]
    assert faults == []


def test_equations_use_the_bundled_font(site, open_tab):
    tab = open_tab()
    tab.goto((site / "theory" / "bellman.html").as_uri())
    fonts = "document.fonts.ready.then(fonts => [...fonts].map(font => font.status))"
    assert tab.evaluate(fonts) == ["loaded"]


@pytest.mark.parametrize("served", [True, False], ids=["served", "disk"])
def test_buttons_copy_the_citations(site, site_url, report, open_tab, served):
    exhibit = next(exhibit for exhibit in report if exhibit.is_figure and exhibit.table)
    tab = open_tab(permissions=["clipboard-read"])
    tab.goto(f"{site_url if served else site.as_uri() + '/'}figures/{exhibit.name}.html")
    forms = {
        "LaTeX figure": cite.latex_figure,
        "LaTeX table": cite.latex_table,
        "BibTeX": cite.bibtex,
        "Citation": cite.plain,
    }
    for label, form in forms.items():
        tab.get_by_role("button", name=f"Copy {label}").click()
        assert tab.evaluate("navigator.clipboard.readText()") == form(report, exhibit).strip()


@pytest.mark.parametrize("tool", ["mkdocs", "zensical"])
def test_the_plain_tools_build_the_same_pages_with_a_search_and_leave_the_site_alone(
    root, site, open_tab, tool
):
    before = {path: path.stat().st_mtime_ns for path in site.rglob("*")}
    built = root / STAGE / "built"
    shutil.rmtree(built, ignore_errors=True)
    subprocess.run(
        [sys.executable, "-m", tool, "build", "--strict", "--clean"], cwd=root, check=True
    )
    (built / "404.html").unlink()
    document.cache_clear()
    assert pages_of(built) == pages_of(site)
    assert not [
        tag for tag in document(built / "index.html").all("script") if "//" in tag.get("src", "")
    ]
    assert list(unrendered(built)) == []
    assert list(broken_links(built)) == []
    assert {path: path.stat().st_mtime_ns for path in site.rglob("*")} == before

    with serve(built) as url:
        for base in url, f"{built.as_uri()}/":
            tab, asked = open_tab(viewport=DESKTOP), []
            tab.on("request", lambda request, asked=asked: asked.append(request.url))
            tab.goto(base + "theory/problem.html")
            assert not any(address.endswith(".json") for address in asked)
            tab.click(".md-search__button, .md-search__input")
            tab.locator("input[placeholder=Search]").press_sequentially("importance sampling")
            tab.locator("ol a[href*='mc-control.html#off-policy-learning']").first.click()
            tab.wait_for_url(base + "theory/mc-control.html#off-policy-learning")
            assert [address for address in asked if not address.startswith((base, "data:"))] == []
