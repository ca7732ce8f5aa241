"""The home page, figures, tables and downloads of the built report, in a browser."""

import pytest

from rlreport.analysis.exhibit import Report

pytestmark = pytest.mark.acceptance

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}


@pytest.fixture(scope="module")
def report(root):
    return Report.read(root)


def test_every_claim_of_the_report_holds(root):
    assert (root / "site" / ".notices.txt").read_text(encoding="utf-8") == ""


def test_the_home_page_fits_one_screen_with_its_figure(open_tab, site_url):
    tab = open_tab(viewport=LAPTOP)
    tab.goto(site_url)
    for part in ("article > ol", ".rl-figure", ".rl-onward"):
        box = tab.locator(part).bounding_box()
        assert box["y"] + box["height"] <= LAPTOP["height"]


def test_an_address_opens_the_fold_that_it_names(open_tab, site_url, report):
    page = next(page for page in report.pages if 0 < len(page.leading) < len(page.exhibits) - 1)
    first, second, *_ = (e.name for e in page.exhibits if e.name not in page.leading)
    tab = open_tab(viewport=LAPTOP)
    tab.goto(f"{site_url}results/{page.name}.html#{first}")
    assert tab.locator(".rl-more[open] h2").get_attribute("id") == first
    tab.evaluate(f"location.hash = {second!r}")
    tab.locator(f".rl-more[open] [id='{second}']").wait_for()


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_a_click_shows_a_figure_larger(open_tab, site_url, report, viewport, is_wide):
    exhibit = next(e for e in report if e.is_figure and e.is_wide == is_wide)
    tab = open_tab(viewport=viewport)
    tab.goto(f"{site_url}figures/{exhibit.name}.html")
    before = tab.locator(".rl-card img").bounding_box()["width"]
    tab.click(".rl-card")
    assert 1.25 * before <= tab.locator("dialog img").bounding_box()["width"]
    assert tab.locator("dialog img").bounding_box()["width"] <= 1.25 * viewport["width"]
    shown = tab.eval_on_selector_all(
        ".rl-card img, dialog img", "all => all.map(i => i.currentSrc)"
    )
    assert {src.endswith(".narrow.svg") for src in shown} == {is_wide and viewport is PHONE}

    # Either way to close it stays on the page, and leaves no step in the history.
    address = tab.url
    for close in lambda: tab.keyboard.press("Escape"), tab.go_back:
        close()
        tab.locator("dialog").wait_for(state="detached")
        tab.wait_for_function("history.state === null")
        assert tab.url == address
        tab.click(".rl-card")


def test_each_button_saves_its_file(open_tab, root, site_url, report):
    exhibit = next(e for e in report if e.is_figure and e.table)
    tab = open_tab()
    tab.goto(f"{site_url}figures/{exhibit.name}.html")
    buttons = tab.locator(".rl-files a[download]").all()
    assert len(buttons) == 6
    for button in buttons:
        with tab.expect_download() as saved:
            button.click()
        file = root / "data" / button.get_attribute("href").removeprefix("../")
        assert saved.value.suggested_filename == file.name
        assert saved.value.path().read_bytes() == file.read_bytes()


def test_from_disk_a_file_opens_beside_the_page(open_tab, root, report):
    exhibit = next(e for e in report if e.is_figure)
    tab = open_tab()
    tab.goto(address := (root / "site" / "figures" / f"{exhibit.name}.html").as_uri())
    with tab.context.expect_page() as opened:
        tab.click(".rl-files a[href$='.png']")
    opened.value.wait_for_url(address.removesuffix("html") + "png")
    assert tab.url == address


def test_tables_fit_a_laptop_and_keep_their_labels_on_a_phone(open_tab, site_url, report):
    tab, scrolled = open_tab(), 0
    for page in report.pages:
        tab.set_viewport_size(LAPTOP)
        tab.goto(f"{site_url}results/{page.name}.html")
        tab.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
        tables = tab.locator(".rl-scroll")
        assert tables.evaluate_all("all => all.every(t => t.scrollWidth <= t.clientWidth + 1)")
        tab.set_viewport_size(PHONE)
        for moved, label in tables.evaluate_all(
            """all => all.map(table => {
                table.scrollLeft = table.scrollWidth;
                return [table.scrollLeft, table.querySelector('th').getBoundingClientRect()];
            })"""
        ):
            assert label["left"] >= 0
            assert label["right"] <= PHONE["width"] * 0.6 or not moved
            scrolled += bool(moved)
    assert scrolled
