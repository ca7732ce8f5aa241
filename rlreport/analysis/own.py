"""Call the functions that a study lists under `figures`, and place what they return."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from rlreport.analysis.charts import Chart
from rlreport.analysis.exhibit import Credit, Exhibit, Page
from rlreport.errors import InputError
from rlreport.study.results import Results
from rlreport.support import validation
from rlreport.support.text import file_stem, slug
from rlreport.usercode import Inputs, UserCode, explained

LOOSE_PAGE = Page("own-figures", "Figures made for this study")
"""The page for exhibits that a function returns without one."""

_TEXTS = ("title", "finding", "caption", "reading", "method")


def with_own(
    generated: list[Page], results: Results, reserved: Iterable[str], inputs: Inputs
) -> list[Page]:
    """The generated pages and the study's own. Pages of the same name become one.

    No exhibit may take a `reserved` name.
    `inputs` gains a fingerprint of each file that the study's functions import or read.
    """
    if not (references := [reference for reference in results.figures if ":" in reference]):
        return generated
    pages = list(generated)
    taken = [*reserved, *(exhibit.name for page in pages for exhibit in page.exhibits)]
    makers = dict.fromkeys(taken, "a generated figure")
    with UserCode(results.folder) as code:
        for reference in references:
            try:
                with explained():
                    returned = list(_as_pages(code.function(reference)(results)))
                for page in returned:
                    _check_page(page)
                    exhibits = [_completed(e, reference, results) for e in page.exhibits]
                    for exhibit in exhibits:
                        _claim(exhibit.name, reference, makers)
                    _add(pages, replace(page, exhibits=exhibits))
            except InputError as error:
                raise InputError(f"figures: {reference}: {error}") from error
    inputs.update(code.inputs)
    return pages


def _as_pages(returned: object) -> Iterator[Page]:
    if isinstance(returned, Exhibit):
        yield replace(LOOSE_PAGE, exhibits=[returned])
    elif isinstance(returned, Page):
        yield replace(returned, exhibits=list(returned.exhibits))
    elif isinstance(returned, list | tuple | Iterator):
        for item in returned:
            yield from _as_pages(item)
    else:
        raise InputError(
            f"it must return an Exhibit, a Page or a list of them, not {type(returned).__name__}"
        )


def _add(pages: list[Page], new: Page) -> None:
    for number, page in enumerate(pages):
        if page.name == new.name:
            pages[number] = replace(page, exhibits=[*page.exhibits, *new.exhibits])
            return
    if new.exhibits:
        pages.append(replace(new, finding=new.finding or new.exhibits[0].finding))


def _claim(name: str, reference: str, makers: dict[str, str]) -> None:
    if name in makers:
        raise InputError(f"the name {name!r} is already taken by {makers[name]}; choose another")
    makers[name] = reference


def _check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", name):
        raise InputError(
            f"the name {name!r} names files, so it must be up to 80 lower-case letters, digits "
            f"and hyphens, such as {slug(str(name))!r}"
        )
    if name == "index" or file_stem(name) != name:
        raise InputError(f"the name {name!r} is reserved; choose another")


def _check_texts(item: Exhibit | Page, fields: Iterable[str], needed: Iterable[str]) -> None:
    _check_name(item.name)
    for field in fields:
        if not isinstance(text := getattr(item, field), str):
            raise InputError(f"the {field} of {item.name} must be text, not {type(text).__name__}")
    for field in needed:
        if not getattr(item, field).strip():
            raise InputError(f"{item.name} needs a {field}")


def _check_page(page: Page) -> None:
    _check_texts(page, ["title", "section", "finding"], needed=["title", "section"])
    if not all(isinstance(exhibit, Exhibit) for exhibit in page.exhibits):
        raise InputError(f"each of the exhibits of the page {page.name} must be an Exhibit")


def _check_list(exhibit: Exhibit, field: str, kinds: type | tuple[type, ...], what: str) -> None:
    items = getattr(exhibit, field)
    if not isinstance(items, list | tuple) or not all(isinstance(i, kinds) for i in items):
        raise InputError(f"the {field} of {exhibit.name} must be a list of {what}")


def _completed(exhibit: Exhibit, reference: str, results: Results) -> Exhibit:
    """The exhibit, checked, with what its author may leave out filled in."""
    _check_texts(exhibit, _TEXTS, needed=["title", "caption"])
    _check_list(exhibit, "experiments", str, "names")
    _check_list(exhibit, "topics", str, "names")
    _check_list(exhibit, "credit", Credit, "Credit")
    _check_list(exhibit, "table", (list, tuple), "rows")
    name, data, chart = exhibit.name, exhibit.data, exhibit.chart
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"the data of {name} must be a DataFrame, not {type(data).__name__}")
    if not (chart is None or callable(chart) or isinstance(chart, Chart)):
        raise InputError(
            f"the chart of {name} must be a function draw(data, ax) or one of "
            f"rlreport.analysis.charts, not {type(chart).__name__}"
        )
    with explained():
        exhibit.to_csv()
    if chart is None and not exhibit.table:
        raise InputError(f"{name} has nothing to show; give it a chart or a table")
    if len({len(row) for row in exhibit.table}) > 1:
        raise InputError(f"the rows of the table of {name} differ in length")
    experiments = [
        validation.choice("experiment", e, results.experiments) for e in exhibit.experiments
    ]
    if not experiments and "experiment" in data:
        experiments = [e for e in data["experiment"].unique() if e in results.experiments]
    return replace(
        exhibit,
        experiments=experiments,
        table=[[str(cell) for cell in row] for row in exhibit.table],
        provenance={"Function": reference, **exhibit.provenance},
    )
