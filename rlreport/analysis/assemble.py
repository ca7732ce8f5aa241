"""Assemble the report: unique names, provenance, headlines and the numbers for prose."""

import hashlib
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from rlreport.analysis import words
from rlreport.analysis.exhibit import Exhibit, OnRequest, Page, Report
from rlreport.analysis.runs import Runs, all_runs
from rlreport.errors import InputError
from rlreport.study.records import Experiment
from rlreport.study.results import Results
from rlreport.support import formatting, validation
from rlreport.support.text import file_stem, numbered, slug

_TASK_NUMBERS = ("n_states", "n_actions", "optimal_return", "optimal_success", "random_return")
_LEARNER_NUMBERS = ("success", "return", "mean_return", "error", "steps")
_PLANNER_NUMBERS = ("iterations", "sweeps", "backups")


def report(results: Results, named: Iterable[str] = ()) -> Report:
    """Turn stored runs into findings, each with the table and the chart behind it.

    Args:
        results: A trained study.
        named: Exhibits to list although they are made only on request. Each is a name, or the end
            of one from a hyphen on. `report[name]` gives such an exhibit in any case.

    Returns:
        The pages of exhibits, the study's own among them.

    Examples:
        >>> import rlreport
        >>> from rlreport import analysis
        >>> found = analysis.report(rlreport.load("."))  # in the starter study, trained
        >>> found["small-scores"].table[1]
        ['optimum', '0.74', '0.744', '–']
    """
    from rlreport.analysis import own, pages  # These load matplotlib, which reading does not need.

    all_runs.cache_clear()  # The caller may have edited `results.runs`.
    found = all_runs(results)
    in_study = [name for name in results.figures if ":" not in name]
    generated, on_request = _make(pages.plan(found), [*named, *in_study])
    inputs: dict[str, str | None] = {}
    everything = [
        replace(page, exhibits=[_finish(exhibit, results) for exhibit in page.exhibits])
        for page in own.with_own(generated, results, on_request, inputs)
    ]
    for name in in_study:
        try:
            known = [*on_request, *(e.name for page in everything for e in page.exhibits)]
            validation.choice("figure or table", name, known)
        except InputError as error:
            raise InputError(f"figures: {error}") from None
    return Report(
        *(results.title, results.author, results.url, results.year),
        pages=everything,
        headlines=_headlines(everything, found),
        numbers=_numbers(results, found),
        inputs=inputs,
        on_request={name: partial(_made, make, results) for name, make in on_request.items()},
    )


def _make(
    planned: Iterable[tuple[Page, list[Exhibit | OnRequest]]], named: list[str]
) -> tuple[list[Page], dict[str, Callable[[], Exhibit]]]:
    """The pages with their exhibits, and how to make the rest. No two have the same name."""
    page_names, exhibit_names, pages = {"index"}, {"index"}, []
    on_request: dict[str, Callable[[], Exhibit]] = {}
    for page, items in planned:
        exhibits, leading = [], []
        for item in items:
            name = _unique(item.name, exhibit_names)
            if isinstance(item, Exhibit) or any(_names(text, name) for text in named):
                exhibits.append(_renamed(item, name))
            else:
                on_request[name] = partial(_renamed, item, name)
            if item.name in page.leading:
                leading.append(name)
        name = _unique(page.name, page_names)
        pages.append(replace(page, name=name, exhibits=exhibits, leading=leading))
    return pages, on_request


def _names(text: str, name: str) -> bool:
    return name.endswith(text) if text.startswith("-") else name == text


def _renamed(item: Exhibit | OnRequest, name: str) -> Exhibit:
    return replace(item if isinstance(item, Exhibit) else item.make(), name=name)


def _unique(name: str, taken: set[str]) -> str:
    stems = map(file_stem, numbered(name, "-"))
    free = next(stem for stem in stems if stem not in taken)
    taken.add(free)
    return free


def _made(make: Callable[[], Exhibit], results: Results) -> Exhibit:
    return _finish(make(), results)


def _finish(exhibit: Exhibit, results: Results) -> Exhibit:
    experiments = [results.experiments[name] for name in exhibit.experiments]
    versions = results.manifest["versions"]
    seeds = dict.fromkeys(_seeds(e) for e in experiments if e.seeds[1])
    no_seeds = "none, since nothing here is random" if experiments else "as in study.toml"
    provenance = {
        "Version": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Settings": "; ".join(map(_settings, experiments)) or "as in study.toml",
        "Seeds": "; ".join(seeds) or no_seeds,
        "Data hash": f"SHA-256 {hashlib.sha256(exhibit.to_csv().encode()).hexdigest()}",
        "Command": "rlreport report",
    }
    title = words.capital(exhibit.title)
    return replace(exhibit, title=title, provenance=provenance | exhibit.provenance)


def _settings(experiment: Experiment) -> str:
    options = {key: value for key, value in experiment.settings.items() if key.startswith("env.")}
    with_axes = experiment.settings | experiment.axes
    return words.phrases(
        f"{experiment.method} on {experiment.env}",
        words.settings(options),
        words.grid(experiment.axes, with_axes),
        words.describe(with_axes, without=experiment.axes),
    )


def _seeds(experiment: Experiment) -> str:
    spans = [span for span in (experiment.seeds, experiment.fresh_seeds) if span[1]]
    return ", then ".join(f"{first} to {first + count - 1}" for first, count in spans)


def _headlines(pages: list[Page], found: list[Runs]) -> list[str]:
    """The figure with the most learners on the largest task, then what leads each page."""
    pairs = {r.experiment.name: r.task.n_states * r.task.n_actions for r in found}
    figures = [e for p in pages for e in p.exhibits if e.is_figure and e.experiments and e.finding]

    def prominence(exhibit: Exhibit) -> tuple[bool, int, int]:
        is_curve = "curves" in exhibit.topics
        return is_curve, len(exhibit.experiments), pairs[exhibit.experiments[0]] if is_curve else 0

    leading = [max(figures, key=prominence)] if figures else []
    firsts = [page.exhibits[0] for page in pages if page.exhibits]
    for topic in ("published", "samples", "comparison", "vi-vs-pi", "scores"):
        on_topic = [exhibit for exhibit in firsts if topic in exhibit.topics]
        leading += on_topic[: 2 if topic == "scores" else 1]
    return list(dict.fromkeys(exhibit.name for exhibit in leading))[:5]


def _numbers(results: Results, found: list[Runs]) -> dict[str, str]:
    amounts = {
        "runs": len(results.runs),
        "steps": results.runs["steps"].sum(),
        "tasks": len(results.tasks),
        "experiments": len(results.experiments),
    }
    for task in results.tasks.values():
        amounts |= {f"{slug(task.name)}.{name}": getattr(task, name) for name in _TASK_NUMBERS}
    numbers = {name: formatting.number(amount) for name, amount in amounts.items()}
    for runs in found:
        numbers[f"{runs.stem}.settings"] = words.describe(runs.settings)
        for column in (*_LEARNER_NUMBERS, *_PLANNER_NUMBERS):
            if not math.isnan(runs[column]):
                numbers[f"{runs.stem}.{column}"] = runs.estimate(column)
    return numbers
