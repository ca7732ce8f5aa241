"""The built report, a server for it, and three browsers.

Playwright drives Chromium. It needs builds of its own for the other two, so Selenium drives the
system's Firefox and WebKit.
"""

import os
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SUB_PATH = "/course/report/"


class _UnderSubPath(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(SUB_PATH):
            self.path = self.path.replace(SUB_PATH, "/", 1)
            super().do_GET()
        else:
            self.send_error(404)

    def log_message(self, *_):
        pass


def program(name):
    path = shutil.which(name)
    assert path, f"install {name}, and put it on the PATH"
    return path


@pytest.fixture(scope="session")
def root():
    """The top of the repository, where `nox -s report` has run."""
    folder = Path(__file__).parents[2]
    assert (folder / "site" / "index.html").exists(), "run `nox -s report` first"
    return folder


@contextmanager
def serve(folder):
    """Serve a folder on loopback under a sub-path, and give its address, ending in a slash."""
    handler = partial(_UnderSubPath, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()


@pytest.fixture(scope="session")
def site_url(root):
    with serve(root / "site") as url:
        yield url


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def open_tab(browser):
    """Opens a tab, with Playwright's context options. Any error in its console fails the test."""
    tabs, errors = [], []

    def open_tab(**options):
        tab = browser.new_page(**options)

        def note(message):
            if message.type == "error":
                errors.append(f"{tab.url}: {message.text} {message.location['url']}")

        tab.on("console", note)
        tab.on("pageerror", lambda error: errors.append(f"{tab.url}: {error}"))
        tabs.append(tab)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert errors == []


@pytest.fixture(scope="session")
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # It is to reach loopback alone.
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def display():
    """The name of a virtual X display. WebKitGTK cannot run without one."""
    command = [
        program("Xvfb"),
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1440x900x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="session")
def webkit(display):
    from selenium import webdriver

    settings = os.environ | {"DISPLAY": display, "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=settings)
    with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as driver:
        yield driver


@pytest.fixture(params=["firefox", "webkit"])
def driver(request):
    """A Selenium driver, once for Firefox and once for WebKit, on a blank page of desktop size.

    Finding an element waits for it to appear.
    """
    driver = request.getfixturevalue(request.param)
    driver.get("about:blank")
    driver.set_window_size(1440, 900)
    driver.implicitly_wait(30)
    return driver
