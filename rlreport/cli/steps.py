"""The commands that start a study and make its report."""

import json
import re
import sys
from contextlib import AbstractContextManager
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rlreport
from rlreport.errors import InputError
from rlreport.support.progress import bar

if TYPE_CHECKING:
    from rlreport.study.training.plan import Plan

HERE = Path()

_OPTIONAL_FILES = {"pages/write-up.md": "starter.md", ".github/workflows/pages.yml": "starter.yml"}
"""What `new` copies from the package, unless the study has that folder already."""

Workers = Annotated[
    int | None, typer.Option(min=1, help="How many cores to use.", show_default="all")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Train on the Dask cluster at this address.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List what would run, and stop.")]
Strict = Annotated[
    bool,
    typer.Option("--strict", help="Fail if a page has a false claim, or any other warning."),
]


def new(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Start a study in DIR: study.toml, a short write-up, and a workflow for GitHub Pages."""
    starter = Path(rlreport.__file__).parent / "study"
    written = [folder / "study.toml"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with written[0].open("xb") as file:
            file.write((starter / "starter.toml").read_bytes())
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{error.filename} already exists, and is left as it is") from None
    for name, source in _OPTIONAL_FILES.items():
        if not (path := folder / name).parent.exists():
            path.parent.mkdir(parents=True)
            text = (starter / source).read_bytes()
            path.write_bytes(text.replace(b"INSTALLED_FROM", _installed_from().encode()))
            written.append(path)
    print(f"Wrote {', '.join(map(str, written))}.")
    print("In that folder, `rlreport report` builds the site, and `rlreport serve` follows edits.")


def _installed_from() -> str:
    """The git address and commit that this rlreport was installed from, as a quoted string.

    It is empty for a copy from a folder or a wheel, which another machine cannot reach.
    """
    origin = json.loads(distribution("rlreport").read_text("direct_url.json") or "{}")
    commit, url = origin.get("vcs_info", {}).get("commit_id"), origin.get("url", "")
    return json.dumps(f"git+{url}@{commit}" if commit and re.match("https://[^@]*$", url) else "")


def report(
    workers: Workers = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    strict: Strict = False,
) -> None:
    """Train, plot and build the site, redoing only what is stale."""
    plan = _plan(dry_run)
    with _locked():
        _train(plan, workers, scheduler)
        _plot(workers)
        _site(strict)


def train(workers: Workers = None, scheduler: Scheduler = None, dry_run: DryRun = False) -> None:
    """Train the runs that are not cached, and write data/metrics."""
    plan = _plan(dry_run)
    with _locked():
        _train(plan, workers, scheduler)


def plot(workers: Workers = None) -> None:
    """Write data/figures, data/tables and the paper from data/metrics."""
    _need("data/manifest.json", "train")
    with _locked():
        _plot(workers)


def site(workers: Workers = None, strict: Strict = False) -> None:
    """Build site/ from data/, first redrawing any figure that is older than its metrics."""
    _need("data/manifest.json", "train")
    with _locked():
        _plot(workers)
        _site(strict)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Show the site to this machine alone, and redo it at each edit, until Ctrl-C."""
    from rlreport.publish.preview import watching

    _need("study.toml", "new DIR")
    watching.serve(HERE, port, workers, scheduler)


def verify(
    sample: Annotated[int, typer.Option(min=1, help="Runs to draw from each experiment.")] = 3,
    every: Annotated[bool, typer.Option("--all", help="Retrain every run.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Retrain stored runs without the cache, and say whether they match."""
    from rlreport import pipeline
    from rlreport.study.manifest import versions

    _need("data/manifest.json", "train")
    with _locked(), bar("Verifying") as progress:
        verdict = pipeline.verify(HERE, None if every else sample, workers, scheduler, progress)
        results = rlreport.load(HERE)
    checked = f"{verdict.checked:,} of {len(results.runs):,} stored runs"
    if not verdict.differences:
        print(f"Retrained {checked}: all match.")
        return
    print(f"Retrained {checked}: {len(verdict.differences):,} do not match.")
    print(*verdict.differences[:20], sep="\n")
    for name, stored in results.manifest["versions"].items():
        if stored != versions().get(name):
            print(f"They were made with {name} {stored}; this is {versions().get(name)}.")
    raise typer.Exit(1)


def _plan(dry_run: bool) -> "Plan":
    from rlreport.study.training.plan import read_plan

    plan = read_plan(HERE)
    if dry_run:
        print(plan.describe())
        raise typer.Exit
    return plan


def _train(plan: "Plan", workers: int | None, scheduler: str | None) -> None:
    from rlreport import pipeline

    for task in plan.tasks.values():
        if reason := task.record.no_model:
            print(f"{task.record.name}: training through step, with estimated scores: {reason}")
    with bar("Training") as progress:
        trained = pipeline.train(plan, workers, scheduler, progress)
    print(f"Trained {trained:,} runs. Metrics are in data/metrics.")


def _plot(workers: int | None) -> None:
    from rlreport import pipeline

    with bar("Drawing") as progress:
        drawn = pipeline.plot(HERE, workers, progress)
    print(f"Drew {drawn:,} figures. Figures are in data/figures, and tables in data/tables.")
    for note in pipeline.paper(HERE):
        print(f"note: {note}", file=sys.stderr)


def _site(strict: bool) -> None:
    from rlreport import pipeline
    from rlreport.publish.site import build

    with bar("Building the site"):
        built = pipeline.site(HERE)
    notices = build.notices(HERE)
    for notice in notices:
        print(f"warning: {notice}", file=sys.stderr)
    if strict and notices:
        raise InputError("--strict allows no warning about the pages; see those above")
    address = (HERE / "site" / "index.html").resolve().as_uri()
    print(f"{'Built the site' if built else 'The site is up to date'}. Open {address}")


def _need(name: str, command: str) -> None:
    if not (HERE / name).exists():
        raise InputError(f"there is no {name} in this folder; run `rlreport {command}` first")


def _locked() -> AbstractContextManager[None]:
    from rlreport import pipeline

    return pipeline.locked(HERE)
