"""The site in a classroom: search it, link to anything in it, and run what it lets you copy."""

import doctest
import io
import json
import multiprocessing
import os
import re
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout

import pytest

pytestmark = pytest.mark.acceptance

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

BEST = {
    "value iteration": "theory/dynamic-programming.html#value-iteration",
    "off-policy": "theory/mc-control.html#off-policy-learning",
    "Q-learning": "theory/side-by-side.html#q-learning",
    "ε-greedy": "theory/mc-control.html#soft-policies",
    "epsilon-greedy": "theory/mc-control.html#soft-policies",
    "importance sampling": "theory/mc-control.html#off-policy-learning",
    "stopping rules": "manual/solvers.html#stopping-rules",
    "policy iteration": "theory/dynamic-programming.html#policy-iteration",
    "sarsa": "theory/side-by-side.html#sarsa",
    "optimality equation": "theory/bellman.html#the-best-policy",
    "MDP": "theory/problem.html#markov-decision-processes",
    "learning rate": "theory/mc-prediction.html#a-constant-step-size",
    "maximization bias": "theory/td-to-mc.html#double-q-learning",
    "maximisation bias": "theory/td-to-mc.html#double-q-learning",
    "TD lambda": "theory/td-to-mc.html#eligibility-traces",
    "backward_induction": "api/dp.html#rlreport.dp.backward_induction",
}
FIRST_SECTION = ".md-search-result__item:first-child > .md-search-result__link:nth-child(2)"
OPTIMALITY = "theory/bellman.html#equation-8"

TARGET_IN_VIEW = """(() => {
    const top = document.querySelector(":target")?.getBoundingClientRect().top;
    return top >= document.querySelector(".md-header").offsetHeight && top < innerHeight / 2;
})()"""

# The faults in a page's mathematics: what takes no room, and fractions that are not stacked.
MISSET = """
const box = element => element.getBoundingClientRect();
document.querySelectorAll("article details").forEach(fold => fold.open = true);
return document.fonts.ready.then(fonts => ({
    fonts: [...fonts].map(font => font.status),
    empty: [...document.querySelectorAll("math")].filter(m => !box(m).width).length,
    stacked: [...new Set([...document.querySelectorAll("mfrac")].map(
        ({children: [top, bottom]}) => box(top).bottom <= box(bottom).top + 1))],
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
}));
"""


@pytest.fixture(params=["served", "disk"])
def base(request, root, site_url):
    return site_url if request.param == "served" else f"{(root / 'site').as_uri()}/"


def search(tab, words):
    box = tab.get_by_role("textbox", name="Search")
    box.click()
    box.fill("")
    box.press("End")  # The theme reads the box when a key is let go.
    tab.locator(".md-search-result__item").first.wait_for(state="detached")
    box.fill(words)
    box.press("End")
    return tab.locator(FIRST_SECTION)


def test_search_puts_first_the_section_that_teaches(base, open_tab):
    tab, asked = open_tab(**DESKTOP), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(base + "manual/quick-start.html", wait_until="networkidle")
    assert not any("search_index" in url for url in asked)
    found = {words: search(tab, words).get_attribute("href").removeprefix(base) for words in BEST}
    assert found == BEST
    assert "−1 + 1/2 v_π" in search(tab, "two equations rock").inner_text()
    search(tab, "value iteration").click()
    tab.wait_for_url(base + BEST["value iteration"])
    assert [url for url in asked if not url.startswith((base, "data:"))] == []


def test_search_on_a_phone_and_from_an_address(site_url, open_tab):
    tab = open_tab(**PHONE)
    tab.goto(site_url + "index.html")
    tab.locator('.md-header__button[for="__search"]').tap()
    assert search(tab, "sarsa").get_attribute("href") == site_url + BEST["sarsa"]
    tab.goto(site_url + "tutorial.html?q=sarsa")
    assert tab.locator(FIRST_SECTION).get_attribute("href") == site_url + BEST["sarsa"]


def test_on_a_phone_a_result_on_the_same_page_is_shown(base, open_tab):
    tab = open_tab(**PHONE)
    tab.goto(base + "theory/side-by-side.html")
    for _ in range(2):  # The second time, the address names the section already.
        tab.evaluate("scrollTo(0, 0)")
        tab.locator('.md-header__button[for="__search"]').tap()
        result = search(tab, "sarsa")
        tab.wait_for_selector("[data-md-scrolllock]", state="attached")
        result.tap()
        tab.wait_for_selector("[data-md-scrolllock]", state="detached")
        tab.wait_for_function(TARGET_IN_VIEW)
        assert tab.url == base + BEST["sarsa"]


def test_the_index_holds_no_mathematics_that_was_run_together(root):
    index = json.loads((root / "site/search/search_index.json").read_text(encoding="utf-8"))
    unspaced = [
        doc["location"] for doc in index["docs"] if re.search(r"[\w)]←|\u2061", doc["text"])
    ]
    assert unspaced == []


def test_search_in_other_browsers(base, driver):
    from selenium.webdriver.support.wait import WebDriverWait

    driver.get(base + "theory/problem.html")
    box = driver.find_element("css selector", ".md-search__input")
    box.click()
    box.send_keys(words := "off-policy")
    # Each key redraws the list, so an element that was found may be gone before it is read.
    first = f"return document.querySelector('{FIRST_SECTION}')?.href"
    WebDriverWait(driver, 60).until(lambda _: driver.execute_script(first) == base + BEST[words])


def test_mathematics_in_other_browsers(site_url, driver):
    for page in "theory/bellman", "theory/mc-control", "api/montecarlo":
        driver.get(f"{site_url}{page}.html")
        seen = driver.execute_script(MISSET)
        assert seen == {"fonts": ["loaded"], "empty": 0, "stacked": [True], "overflow": 0}, page


def test_every_equation_and_box_links_to_itself(root, open_tab):
    unlinked = """[...document.querySelectorAll(".rl-equation, .wrapped, .algorithm, .theorem")]
        .map(part => part.matches(".admonition") ? part : part.parentElement)
        .map(part => /\\d/.test(part.querySelector(`a[href="#${part.id}"]`)?.innerText ?? ""))"""
    tab, linked = open_tab(**PHONE), []
    for page in [*root.glob("site/theory/*.html"), root / "site/api/td.html"]:
        tab.goto(page.as_uri())
        linked += [(page.name, has_link) for has_link in tab.evaluate(unlinked)]
    assert len(linked) > 60
    assert [name for name, has_link in linked if not has_link] == []


def test_an_address_comes_back_after_a_reload_and_after_back(base, open_tab):
    page, _, anchor = OPTIMALITY.partition("#")
    tab = open_tab(**PHONE)
    tab.goto(base + page)
    tab.locator(f'a[href$="#{anchor}"]').tap()
    for move in (lambda: None, tab.reload, lambda: (tab.goto(base + "index.html"), tab.go_back())):
        move()
        assert tab.url == base + OPTIMALITY
        tab.wait_for_function(TARGET_IN_VIEW)


def test_a_product_in_two_lines_has_its_sign(site_url, open_tab):
    lines_and_sign = """all => all.map(({ children: [left, right] }) => [
        right.getBoundingClientRect().top >= left.getBoundingClientRect().bottom - 8,
        getComputedStyle(right, "::before").content.includes("×"),
    ])"""
    tab = open_tab()
    tab.goto(site_url + "theory/bellman.html")
    for width in 360, 390, 640, 641, 1280:
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.eval_on_selector_all(".product", lines_and_sign) == [[width <= 640] * 2] * 4


def test_the_copy_button_is_as_dark_as_a_caption_on_a_phone(site_url, open_tab):
    tab = open_tab(**PHONE)
    tab.goto(site_url + "theory/bellman.html")
    colour = "part => getComputedStyle(part).color"
    button = tab.locator("[data-clipboard-target]:visible").first
    assert button.evaluate(colour) == tab.locator("figcaption").first.evaluate(colour)


def test_headings_have_links_on_a_phone(site_url, open_tab):
    tab = open_tab(**PHONE)
    tab.goto(site_url + "theory/bellman.html")
    link = tab.locator("#when-to-stop .headerlink")
    assert float(link.evaluate("link => getComputedStyle(link).opacity")) > 0.5
    link.tap()
    assert tab.url.endswith("#when-to-stop")


def copied_scripts(tab, site):
    """What each copy button on Python puts on the clipboard, with the output shown after it."""
    shown = """button => {
        const next = button.closest(".highlight").nextElementSibling;
        return next?.matches(".language-text") ? next.querySelector("code").textContent : null;
    }"""
    scripts = {}
    for page in sorted(site.rglob("*.html")):
        if "language-py" not in page.read_text(encoding="utf-8"):
            continue
        tab.goto(page.as_uri())
        tab.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
        for button in tab.locator('[class*="language-py"] [data-clipboard-target]:visible').all():
            button.press("Enter")
            scripts[tab.evaluate("navigator.clipboard.readText()")] = button.evaluate(shown)
    return scripts


def run_script(script, folder):
    """What a script prints, when it is run in a folder."""
    assert "rlreport" not in sys.modules
    os.chdir(folder)
    (file := folder / "pasted.py").write_text(script, encoding="utf-8")
    with redirect_stdout(io.StringIO()) as output:
        exec(compile(script, file, "exec"), {"__name__": "__main__"})
    return output.getvalue()


def test_what_each_button_copies_runs_in_a_fresh_interpreter(
    root, open_tab, study_folder, tmp_path
):
    tab = open_tab(permissions=["clipboard-read"], **DESKTOP)
    scripts = copied_scripts(tab, root / "site")
    assert len(scripts) > 80

    folders = [tmp_path / str(number) for number in range(len(scripts))]
    for folder, script in zip(folders, scripts, strict=True):
        if "load(" in script:
            shutil.copytree(study_folder, folder)
        folder.mkdir(exist_ok=True)

    # Each script has a new process, in which the libraries are loaded already but rlreport is not.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["gymnasium", "numba", "pandas", "pytest", "scipy.sparse"])
    with ProcessPoolExecutor(mp_context=context, max_tasks_per_child=1) as pool:
        printed = list(pool.map(run_script, scripts, folders, timeout=600))
    check = doctest.OutputChecker().check_output
    faults = [
        f"{script}\n\nshows\n{shown}\nbut prints\n{output}"
        for (script, shown), output in zip(scripts.items(), printed, strict=True)
        if shown is not None and not check(shown, output, doctest.ELLIPSIS)
    ]
    assert not faults, "\n\n".join(faults)
