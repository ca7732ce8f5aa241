"""Write a report's figures and tables as files, drawing only those that changed."""

import gc
import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from joblib import effective_n_jobs
from matplotlib.figure import Figure

from rlreport import usercode
from rlreport.analysis.exhibit import Exhibit, Report
from rlreport.errors import InputError
from rlreport.figures import formats
from rlreport.figures.panels import Panels, draw
from rlreport.publish.fingerprint import fingerprint
from rlreport.publish.paper import cite, zips
from rlreport.study.manifest import code_digest
from rlreport.support.files import Output, digest, work_folder
from rlreport.usercode.inputs import PACKAGE_PREFIX

__all__ = ["write"]

_NARROW = "narrow.svg"
"""A wide figure drawn again for phones."""

_FIGURES_PER_WORKER = 10
"""A process takes about as long to start as half this many figures take to draw."""


def write(
    report: Report, output: Output, workers: int, progress: Callable[[int, int], object]
) -> int:
    """Stage `figures/`, `tables/` and `figures.zip`, inside `output.update`.

    Args:
        report: A report with its data and charts. Its `inputs` gain the files read while drawing.
        output: Where the files go.
        workers: The most processes to draw in.
        progress: Called with how many figures are drawn, and how many there are to draw.

    Returns:
        How many figures were drawn. The others were current.
    """
    drawing = digest(code_digest("figures", "support/formatting"), version("matplotlib"))
    packages = {n: v for n, v in report.inputs.items() if n.startswith(PACKAGE_PREFIX)}
    anything = digest(drawing, code_digest(""), packages)  # A function may call any of these.
    stale, packed = [], []
    for exhibit in report:
        code = anything if _is_own(exhibit) else drawing
        key = digest(code, fingerprint(exhibit.data, exhibit.chart))
        stem = f"{'figures' if exhibit.chart else 'tables'}/{exhibit.name}"
        packed.append(f"{stem}.csv")
        if not output.reuse(f"{stem}.csv", key):
            output.write(f"{stem}.csv", exhibit.to_csv(), key)
        if exhibit.chart:
            packed.append(f"{stem}.pdf")
            suffixes = [*formats.SUFFIXES, *([_NARROW] if exhibit.is_wide else [])]
            if not all(output.reuse(f"{stem}.{suffix}", key) for suffix in suffixes):
                stale.append((exhibit, key))
        if exhibit.table:
            output.write(f"tables/{exhibit.name}.tex", cite.latex_table(report, exhibit))
    if stale:
        progress(0, len(stale))
        with closing(_draw(stale, report, output.root.resolve(), workers)) as drawn:
            for done, (exhibit, key, files) in enumerate(drawn, 1):
                for suffix, content in files.items():
                    output.write(f"figures/{exhibit.name}.{suffix}", content, key)
                progress(done, len(stale))
    zips.write_zip(output.path("figures.zip"), report, {n: output.latest(n) for n in packed})
    return len(stale)


def _draw(
    stale: list[tuple[Exhibit, str]], report: Report, folder: Path, workers: int
) -> Generator[tuple[Exhibit, str, dict[str, bytes]], None, None]:
    """Each exhibit with its key and its pictures.

    Other processes work through the generated figures from the front. This process draws the
    study's own, which may hold things that cannot be sent, and then joins in from the back.
    """
    font = formats.slim_font(work_folder(folder))
    ready_made = [(exhibit, key) for exhibit, key in stale if not _is_own(exhibit)]
    helpers = min(effective_n_jobs(workers), len(stale) // _FIGURES_PER_WORKER) - 1
    pool, sent = ThreadPoolExecutor(max(1, helpers)), {}
    try:
        if helpers > 0:
            for exhibit, _ in ready_made:
                job = partial(_render, exhibit, font)
                sent[exhibit.name] = pool.submit(usercode.isolation.call, job, folder, math.inf)
        for exhibit, key in stale:
            if _is_own(exhibit):
                files, inputs = _render_own(exhibit, font, folder)
                report.inputs.update(inputs)
                # The key knows nothing of files read while drawing, so it cannot vouch for them.
                yield exhibit, "" if inputs else key, files
        for exhibit, key in reversed(ready_made):
            if exhibit.name not in sent or sent[exhibit.name].cancel():
                yield exhibit, key, _render(exhibit, font)
            else:
                yield exhibit, key, sent[exhibit.name].result()[0]
    finally:
        pool.shutdown(cancel_futures=True)


def _render(exhibit: Exhibit, font: Path) -> dict[str, bytes]:
    with _drawing(exhibit):
        return _save(_figures(exhibit), font)


def _render_own(
    exhibit: Exhibit, font: Path, folder: Path
) -> tuple[dict[str, bytes], usercode.Inputs]:
    """The pictures, and what the user's function read while it drew."""
    with _drawing(exhibit):
        with usercode.UserCode(folder) as code:
            figures = _figures(exhibit)
        return _save(figures, font), code.inputs


def _figures(exhibit: Exhibit) -> list[Figure]:
    """The figure, and after a wide one its narrow form."""
    chart, data = exhibit.chart, exhibit.data
    if isinstance(chart, Panels) and chart.wide and data is not None:
        return [draw(exhibit), chart.stacked(data)]
    return [draw(exhibit)]


def _save(figures: list[Figure], font: Path) -> dict[str, bytes]:
    files = formats.save(figures[0], font)
    for narrow in figures[1:]:
        files[_NARROW] = formats.save(narrow, font, ["svg"])["svg"]
    return files


def _is_own(exhibit: Exhibit) -> bool:
    """Whether one of the functions in the study's `figures` made the exhibit."""
    return "Function" in exhibit.provenance


@contextmanager
def _drawing(exhibit: Exhibit) -> Iterator[None]:
    """Let an error say which figure could not be drawn, and where in the user's code."""
    gc.collect(1)  # The last figure refers to itself, so its megabytes of pixels are still held.
    try:
        with usercode.explained():
            yield
    except InputError as error:
        raise InputError(f"cannot draw {exhibit.name}: {error}") from error
