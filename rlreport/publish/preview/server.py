"""Serve `site/` to this machine, adding to each page a script that reloads it when it changes."""

import json
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit

from rlreport.errors import InputError
from rlreport.support.files import Swap, digest, status

_SCRIPT = Path(__file__).with_name("reload.js").read_bytes()
_SHOWN_IN_PAGES = (".css", ".js", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp")
_NO_PAGE = b"""<!doctype html><meta charset="utf-8"><title>No such page</title>
<meta name="viewport" content="width=device-width">
<body><p>The site has no such page. Go to <a href="/">the home page</a>.</p></body>"""
_NO_SITE = b"""<!doctype html><meta charset="utf-8"><title>Building</title>
<body><p>The site will appear here once it is built.</p></body>"""


@dataclass
class Shown:
    """What the browser is to see, besides the files in `site/`.

    Attributes:
        drafts: Pages that are newer than those on disk, by their path in the site.
        assets: A hash that changes with the pictures, styles and scripts that pages load.
        activity: What is being done now, if it takes a while.
        error: Why the last edit could not be built.
    """

    drafts: dict[str, bytes] = field(default_factory=dict)
    assets: str = ""
    activity: str = ""
    error: str = ""


def assets_digest(site: Path) -> str:
    """The value of `Shown.assets` for a site. The search index changes with any page, so is out."""
    files = (path for path in sorted(site.rglob("*")) if path.suffix.lower() in _SHOWN_IN_PAGES)
    return digest([status(path) for path in files if path.parent != site / "search"])[:12]


def listen(site: Path, port: int, shown: Shown) -> ThreadingHTTPServer:
    """A server on the loopback address. Port 0 takes any that is free."""
    try:
        return _Server(("127.0.0.1", port), partial(_Handler, site, shown))
    except OSError as error:
        raise InputError(f"cannot use port {port}: {error.strerror}; try another --port") from None


class _Server(ThreadingHTTPServer):
    # On Windows this option would let two servers share a port, and either answer.
    allow_reuse_address = os.name != "nt"


class _Handler(SimpleHTTPRequestHandler):
    # Windows takes types from its registry, where these are often wrong.
    extensions_map: ClassVar = {  # type: ignore[misc]
        ".css": "text/css",
        ".js": "text/javascript",
        ".svg": "image/svg+xml",
    }

    def __init__(self, site: Path, shown: Shown, *request: Any) -> None:
        self._site, self._shown = site.resolve(), shown
        # A browser drops its requests when it leaves a page.
        with suppress(ConnectionError):
            super().__init__(*request, directory=str(self._site))

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        path = Path(self.translate_path(self.path))
        if address.path.endswith("/"):
            path /= "index.html"
        if path.suffix != ".html":
            super().do_GET()
            return
        name = path.relative_to(self._site).as_posix()
        page = self._shown.drafts.get(name) or Swap(self._site).read([name]).get(name)
        version = f"{zlib.crc32(page or b'')}-{self._shown.assets}"
        if address.query == "rlreport-state":
            state = {"version": version, "activity": self._shown.activity}
            answer = json.dumps(state | {"error": self._shown.error}).encode()
            self._send(HTTPStatus.OK, "application/json", answer)
        else:
            script = b'<script data-version="%s">%s</script>' % (version.encode(), _SCRIPT)
            found = HTTPStatus.OK if page else HTTPStatus.NOT_FOUND
            page = page or (_NO_PAGE if (self._site / "index.html").exists() else _NO_SITE)
            self._send(found, "text/html; charset=utf-8", page + script)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal for what is rebuilt."""

    def _send(self, code: HTTPStatus, kind: str, content: bytes) -> None:
        self.send_response(code)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
