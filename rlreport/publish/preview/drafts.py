"""Render a saved page alone, within the navigation and theme of the last whole build."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from mkdocs.commands.build import _build_page, _populate_page
from mkdocs.plugins import BasePlugin

from rlreport.analysis.exhibit import Report
from rlreport.publish.site import build, staging
from rlreport.study.results import load
from rlreport.support.files import status


class Drafts(BasePlugin):  # type: ignore[type-arg]
    """A MkDocs plugin that keeps a build's state, in order to render single pages later.

    Args:
        folder: The study's folder.
        data: What identifies the results and figures that the build shows.
        give_way: Called before each page of the whole build, which it may stop by raising.
    """

    def __init__(self, folder: Path, data: str, give_way: Callable[[], None]) -> None:
        self.data = data
        self._results, self._report = load(folder), Report.read(folder)
        self._give_way = give_way
        self._rendered: dict[str, bytes] = {}
        self._is_built = False

    def changed_pages(self) -> dict[str, bytes]:
        """The HTML of each page whose source has changed since it was last rendered."""
        staging.write_docs(self._results, self._report)
        self._rendered = {}
        pages = self._files.documentation_pages()
        for file in pages:
            now = status(Path(file.abs_src_path))
            if now and now != self._sources[file.src_uri]:
                self._render(file, pages)
                self._sources[file.src_uri] = now
        return self._rendered

    def on_nav(self, nav: Any, **build: Any) -> None:
        self._nav = nav

    def on_env(self, env: Any, *, config: Any, files: Any) -> None:
        self._env, self._settings, self._files = env, config, files
        self._sources = {
            f.src_uri: status(Path(f.abs_src_path)) for f in files.documentation_pages()
        }

    def on_pre_page(self, page: Any, **build: Any) -> None:
        if not self._is_built:
            self._give_way()

    def on_post_page(self, output: str, *, page: Any, config: Any) -> str:
        if not self._is_built:
            self._give_way()
            return output
        self._rendered[page.file.dest_uri] = output.encode(errors="xmlcharrefreplace")
        return ""  # MkDocs writes no file for an empty page.

    def on_post_build(self, **build: Any) -> None:
        self._is_built = True

    def _render(self, file: Any, pages: list[Any]) -> None:
        settings = self._settings
        with build.warnings_as_errors():
            _populate_page(file.page, settings, self._files)
            if links := settings.plugins.get("autorefs"):
                links.on_env(self._env, config=settings, files=[file])
            _build_page(file.page, settings, pages, self._nav, self._env)
