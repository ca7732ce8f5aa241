"""Nox sessions. Each only makes an environment and calls a command; `--` passes it options."""

import hashlib
import re
import sys
from pathlib import Path

import nox
from nox.virtualenv import HAS_UV, UV

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["report"]
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent
PROJECT = nox.project.load_toml("pyproject.toml")
PINNED = ["--constraint", "constraints.txt"]
NEWEST = "3.14"
PYTHONS = "3.11", "3.12", "3.13", NEWEST
SYSTEMS = {
    "x86_64-manylinux_2_28": PYTHONS,
    "aarch64-manylinux_2_28": PYTHONS,
    "x86_64-pc-windows-msvc": PYTHONS,
    "aarch64-apple-darwin": PYTHONS,
    "x86_64-apple-darwin": PYTHONS[:-1],
}
"""Where the README says that rlreport installs."""
PEERS = ["quantecon>=0.13,<0.14", "mdpsolver"]


def environment(session: nox.Session, name: str, *wanted: str, python: str = "") -> str:
    """The Python of `.nox/NAME`, installed again only when what it should hold has changed.

    The sessions share environments, so that a step run alone costs no second installation.
    """
    folder = ROOT / ".nox" / name
    interpreter = str(folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))
    inputs = [(ROOT / file).read_text("utf-8") for file in ("pyproject.toml", "constraints.txt")]
    key = hashlib.sha256(repr([str(folder), python, wanted, inputs]).encode()).hexdigest()
    stamp = folder / "installed"
    if not (Path(interpreter).exists() and stamp.exists() and stamp.read_text() == key):
        if HAS_UV:
            create, install = [UV, "venv"], [UV, "pip", "install", "--python", interpreter]
        else:
            create = [sys.executable, "-m", "virtualenv"]
            install = [interpreter, "-m", "pip", "install"]
        create += ["--quiet", "--clear", "--python", python or sys.executable, str(folder)]
        # pyenv's shims answer only for the version that is selected.
        session.run(*create, env={"PYENV_VERSION": python})
        session.log(f"Installing into .nox/{name}. This happens once.")
        session.run(*install, *wanted, silent=True)
        stamp.write_text(key)
    # uv leaves it to Python to save each module's bytecode, when it is first imported.
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    return interpreter


def developer(session: nox.Session) -> str:
    """The package with the tools that check it."""
    tools = nox.project.dependency_groups(PROJECT, "checks")
    return environment(session, "checks", *PINNED, "-e", ".", *tools)


def pytest(session: nox.Session, python: str) -> None:
    session.run(python, "-m", "pytest", *(session.posargs or ["-n", "auto"]))


def rlreport(session: nox.Session, *command: str) -> None:
    if any(word.startswith("--scheduler") for word in command):
        python = environment(session, "cluster", *PINNED, "-e", ".[dask]")
    else:
        python = environment(session, "report", *PINNED, "-e", ".")
    session.run(python, "-m", "rlreport", *command)


@nox.session
def report(session: nox.Session) -> None:
    """Train, plot and build the site."""
    rlreport(session, "report", *session.posargs)


@nox.session
def train(session: nox.Session) -> None:
    """study.toml to data/metrics."""
    rlreport(session, "train", *session.posargs)


@nox.session
def plot(session: nox.Session) -> None:
    """data/metrics to data/figures and data/tables."""
    rlreport(session, "plot", *session.posargs)


@nox.session
def site(session: nox.Session) -> None:
    """data/ to site/."""
    rlreport(session, "site", *session.posargs)


@nox.session
def serve(session: nox.Session) -> None:
    """Show the site, and redo it at each edit."""
    rlreport(session, "serve", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests that need only Python."""
    tools = nox.project.dependency_groups(PROJECT, "tests")
    pytest(session, environment(session, "tests", *PINNED, "-e", ".", *tools))


@nox.session
def tests_oldest(session: nox.Session) -> None:
    """The same tests with each dependency at the lowest version that pyproject.toml allows."""
    project = PROJECT["project"]
    needs = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    floors = [re.sub(r">=([^,]+).*", r"==\1", need) for need in needs]
    tools = nox.project.dependency_groups(PROJECT, "tests")
    pytest(session, environment(session, "oldest", "-e", ".", *floors, *tools))


@nox.session
def tests_newest(session: nox.Session) -> None:
    """The same tests on the newest Python that Numba supports."""
    tools = nox.project.dependency_groups(PROJECT, "tests")
    pytest(session, environment(session, "newest", *PINNED, "-e", ".", *tools, python=NEWEST))


@nox.session
def tests_latest(session: nox.Session) -> None:
    """The same tests on the newest Numba, NumPy and Gymnasium, past our own upper bounds."""
    tools = nox.project.dependency_groups(PROJECT, "tests")
    python = environment(session, "latest", "-e", ".", "pip", *tools)
    session.run(python, "-m", "pip", "install", "--upgrade", "numba", "numpy", "gymnasium")
    pytest(session, python)


@nox.session
def wheels(session: nox.Session) -> None:
    """Check that the pinned versions install with no compiler on each system. Needs uv."""
    for system, pythons in SYSTEMS.items():
        for python in pythons:
            session.run(
                *(UV, "pip", "compile", "pyproject.toml", "--all-extras", "--group", "tests"),
                *(*PINNED, "--only-binary", ":all:"),
                *("--python-platform", system, "--python-version", python),
                env={"MACOSX_DEPLOYMENT_TARGET": "14.0"},
                silent=True,
            )


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all the code, and mypy on the package."""
    python = developer(session)
    for check in (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"]):
        session.run(python, "-m", *check)


@nox.session
def acceptance(session: nox.Session) -> None:
    """The checks that need the report, and browsers, LaTeX or a package index."""
    rlreport(session, "report")
    chosen = session.posargs or ["tests/acceptance"]
    session.run(developer(session), "-m", "pytest", "-m", "acceptance", *chosen)


@nox.session
def bench(session: nox.Session) -> None:
    """Time rlreport beside its peers. QuantEcon needs Python 3.12."""
    older = environment(session, "bettermdptools", "bettermdptools", python="3.12")
    python = environment(
        session, "bench", *PINNED, "-e", ".", "nox[uv]", "psutil", *PEERS, python="3.12"
    )
    jax = environment(session, "jax", "jax", python="3.12")
    peers = ["--bettermdptools-python", older, "--jax-python", jax]
    session.run(python, "-m", "benchmarks", *peers, *session.posargs)
