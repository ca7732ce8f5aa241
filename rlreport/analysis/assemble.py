"""Assemble the report: unique names, provenance, headlines and the numbers for prose."""

import hashlib
from dataclasses import replace

from rlreport.analysis import own, words
from rlreport.analysis.exhibit import Exhibit, Page, Report
from rlreport.analysis.pages import pages
from rlreport.analysis.trials import Trial, describe_settings, trials
from rlreport.study.records import Experiment
from rlreport.study.results import Results
from rlreport.support import formatting
from rlreport.support.text import file_stem, numbered, slug

_TASK_NUMBERS = ("n_states", "n_actions", "optimal_return", "optimal_success", "random_return")
_TRIAL_NUMBERS = (
    "success",
    "return",
    "mean_return",
    "error",
    "steps",
    "iterations",
    "sweeps",
    "backups",
)


def report(results: Results) -> Report:
    """Turn stored runs into findings, each with the table and the chart behind it.

    Examples:
        >>> import rlreport
        >>> from rlreport import analysis
        >>> found = analysis.report(rlreport.load("."))  # in the starter study, trained
        >>> found["small-scores"].table[1]
        ['optimum', '0.74', '0.744', '–']
    """
    found = trials(results)
    page_names, exhibit_names = {"index"}, {"index"}
    finished, inputs = [], dict[str, str | None]()
    for page in own.with_own(pages(found), results, inputs):
        exhibits = [_finish(exhibit, exhibit_names, results) for exhibit in page.exhibits]
        pairs = zip(page.exhibits, exhibits, strict=True)
        leading = [named.name for exhibit, named in pairs if exhibit.name in page.leading]
        name = _unique(page.name, page_names)
        finished.append(replace(page, name=name, exhibits=exhibits, leading=leading))
    about = results.title, results.author, results.url, results.year
    headlines, numbers = _headlines(finished, found), _numbers(results, found)
    return Report(*about, finished, headlines, numbers, inputs=inputs)


def _unique(name: str, taken: set[str]) -> str:
    stems = map(file_stem, numbered(name, "-"))
    free = next(stem for stem in stems if stem not in taken)
    taken.add(free)
    return free


def _finish(exhibit: Exhibit, taken: set[str], results: Results) -> Exhibit:
    experiments = [results.experiments[name] for name in exhibit.experiments]
    versions = results.manifest["versions"]
    seeds = dict.fromkeys(_seeds(e) for e in experiments if e.kind != "planner")
    no_seeds = "none, since nothing here is random" if experiments else "as in study.toml"
    provenance = {
        "Version": ", ".join(f"{name} {version}" for name, version in versions.items()),
        "Settings": "; ".join(map(_settings, experiments)) or "as in study.toml",
        "Seeds": "; ".join(seeds) or no_seeds,
        "Data hash": f"SHA-256 {hashlib.sha256(exhibit.to_csv().encode()).hexdigest()}",
        "Command": "rlreport report",
    }
    return replace(
        exhibit,
        name=_unique(exhibit.name, taken),
        title=words.capital(exhibit.title),
        provenance=provenance | exhibit.provenance,
    )


def _settings(experiment: Experiment) -> str:
    options = {key: value for key, value in experiment.settings.items() if key.startswith("env.")}
    parts = (
        f"{experiment.method} on {experiment.env}",
        words.settings(options),
        words.grid(experiment.axes),
        describe_settings(experiment.settings),
    )
    return words.phrases(*parts)


def _seeds(experiment: Experiment) -> str:
    spans = [span for span in (experiment.seeds, experiment.fresh_seeds) if span[1]]
    return ", then ".join(f"{first} to {first + count - 1}" for first, count in spans)


def _headlines(finished: list[Page], found: list[Trial]) -> list[str]:
    """The figure with the most learners on the largest task, then what leads each page."""
    pairs = {t.experiment.name: t.task.n_states * t.task.n_actions for t in found}
    figures = [
        exhibit
        for page in finished
        for exhibit in page.exhibits
        if exhibit.is_figure and exhibit.experiments and exhibit.finding
    ]

    def prominence(exhibit: Exhibit) -> tuple[bool, int, int]:
        is_curve = "curves" in exhibit.topics
        return is_curve, len(exhibit.experiments), pairs[exhibit.experiments[0]] if is_curve else 0

    leading = [max(figures, key=prominence)] if figures else []
    firsts = [page.exhibits[0] for page in finished if page.exhibits]
    for topic in ("published", "samples", "comparison", "vi-vs-pi", "scores"):
        on_topic = [exhibit for exhibit in firsts if topic in exhibit.topics]
        leading += on_topic[: 2 if topic == "scores" else 1]
    return list(dict.fromkeys(exhibit.name for exhibit in leading))[:5]


def _numbers(results: Results, found: list[Trial]) -> dict[str, str]:
    numbers = {
        "runs": formatting.number(len(results.runs)),
        "steps": formatting.number(results.runs["steps"].sum()),
        "tasks": formatting.number(len(results.tasks)),
        "experiments": formatting.number(len(results.experiments)),
    }
    for task in results.tasks.values():
        numbers |= {
            f"{slug(task.name)}.{n}": formatting.number(getattr(task, n)) for n in _TASK_NUMBERS
        }
    for trial in found:
        numbers[f"{trial.name}.settings"] = describe_settings(trial.settings)
        for column in _TRIAL_NUMBERS:
            if trial.reported[column].notna().all():
                numbers[f"{trial.name}.{column}"] = words.estimate(trial.score(column), column)
    return numbers
