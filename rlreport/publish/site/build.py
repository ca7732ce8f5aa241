"""Build a study's site with MkDocs, strictly and quietly."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlreport.errors import InputError
from rlreport.publish.paper import template_files
from rlreport.publish.writeup.paths import CONFIG, DOCS, TEMPLATES, files_under, written_sources
from rlreport.support.files import Output, read_text

if TYPE_CHECKING:
    from rlreport.analysis.exhibit import Report
    from rlreport.study.results import Results

_NOTICES = ".notices.txt"


def notices(folder: Path) -> list[str]:
    """The false claims, and the pages that are left out, in a study's site as it was last built."""
    return read_text(folder / "site" / _NOTICES).splitlines()


def sources(folder: Path) -> list[Path]:
    """Every input of a study's site, other than Python code and `data/`."""
    ours = [CONFIG, *files_under(DOCS), *files_under(TEMPLATES)]
    return [*ours, *written_sources(folder), *template_files(folder)]


def write(results: "Results", report: "Report", output: Output, plugin: Any = None) -> None:
    """Build the site in `output.staging`, with the MkDocs `plugin` of a live preview if given.

    Raises:
        InputError: A page has a wrong macro, equation or link.
    """
    import yaml

    from rlreport.publish.site import staging

    settings = yaml.safe_load(read_text(CONFIG))
    del settings["INHERIT"]
    docs = staging.write_docs(results, report).resolve()
    if not results.site["manual"]:
        settings["plugins"] = [p for p in settings["plugins"] if "mkdocstrings" not in p]
    settings["extra_css"] = [name for name in settings["extra_css"] if (docs / name).exists()]
    study = staging.study_settings(report, docs, settings["extra"]["contents"])
    (docs.parent / "study.yml").write_bytes(yaml.safe_dump(study, encoding="utf-8"))
    folders = {"docs_dir": str(docs), "site_dir": str(output.staging.resolve())}
    _run_mkdocs(settings | study | folders, plugin)
    output.write(_NOTICES, staging.notices(docs))


def _run_mkdocs(settings: dict[str, Any], plugin: Any) -> None:
    import yaml
    from mkdocs.commands.build import build
    from mkdocs.config import load_config

    from rlreport.publish.site.search import PlainProse

    with warnings_as_errors():
        text = io.StringIO(yaml.safe_dump(settings, sort_keys=False))
        config = load_config(text, config_file_path=str(CONFIG), strict=False)
        config.plugins["plain-prose"] = PlainProse()
        if plugin:
            config.plugins["preview"] = plugin
        # The sitemap and the 404 page need the site's address, and it is to work at any.
        config.theme.static_templates.clear()
        build(config)


@contextmanager
def warnings_as_errors() -> Iterator[None]:
    """Keep MkDocs' log off the terminal, and raise what it warns of."""
    logger = logging.getLogger("mkdocs")
    log = BufferingHandler(capacity=10**9)
    log.setLevel(logging.WARNING)
    logger.addHandler(log)
    try:
        yield
    finally:
        logger.removeHandler(log)
    if faults := [record.getMessage() for record in log.buffer]:
        raise InputError("\n  ".join(["the site has faults:", *faults]))
