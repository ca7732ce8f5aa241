"""Run the Python in the README and the docs, and check the output that the pages show."""

import doctest
import re
import shutil
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

FENCE = re.compile(
    r"^(?P<indent> *)(?P<fence>```+)(?P<language>\w*)[^\n]*\n(?P<body>.*?)^(?P=indent)(?P=fence)$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Snippet:
    line: int
    code: str
    output: str | None


def snippets(markdown):
    """Each `python` block, with the `text` block that follows it directly, if one does."""
    found = []
    for block in FENCE.finditer(markdown):
        if block["language"] == "python":
            rest = markdown[block.end() :].lstrip("\n")
            after = FENCE.match(rest)
            shown = after is not None and after["language"] == "text"
            line = markdown.count("\n", 0, block.start("body"))
            output = textwrap.dedent(after["body"]) if shown else None
            found.append(Snippet(line, textwrap.dedent(block["body"]), output))
    return found


def run(block, name, capsys):
    """Run a block as if it were pasted into a file, with the page's line numbers in errors."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"line_{block.line}.py")
        file.write_text("\n" * block.line + block.code, encoding="utf-8")
        exec(compile(file.read_bytes(), file, "exec"), {"__name__": "__main__"})
    printed = capsys.readouterr().out
    if block.output is not None:
        same = doctest.OutputChecker().check_output(block.output, printed, doctest.ELLIPSIS)
        assert same, f"{name}:{block.line} shows\n{block.output}but prints\n{printed}"


PAGES = {
    page.relative_to(ROOT).as_posix(): blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if (blocks := snippets(page.read_text(encoding="utf-8")))
}


@pytest.mark.filterwarnings("error::rlreport.learning.NotCompiledWarning")
@pytest.mark.parametrize("page", PAGES)
def test_a_page_runs_and_prints_what_it_shows(page, request, tmp_path, monkeypatch, capsys):
    if any("load(" in block.code for block in PAGES[page]):
        shutil.copytree(request.getfixturevalue("study_folder"), tmp_path, dirs_exist_ok=True)
        capsys.readouterr()
    monkeypatch.chdir(tmp_path)
    for block in PAGES[page]:
        run(block, page, capsys)


def test_output_is_the_text_block_straight_after_the_code():
    page = (
        "!!! note\n\n    ```python\n    x = 1\n    ```\n\n    ```text\n    one\n    ```\n\n"
        '```python title="b.py"\ny = 2\n```\n\nProse.\n\n```text\nnot output\n```\n\n'
        "````markdown\n```python\nquoted\n```\n````\n"
    )
    assert snippets(page) == [Snippet(3, "x = 1\n", "one\n"), Snippet(11, "y = 2\n", None)]


def test_wrong_output_fails(capsys):
    with pytest.raises(AssertionError, match=r"but prints\s+2"):
        run(Snippet(0, "print(1 + 1)", "3\n"), "page.md", capsys)
