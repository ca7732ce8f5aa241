import tomllib

from packaging.requirements import Requirement

from tests.studies import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
NEEDS = list(map(Requirement, PROJECT["project"]["dependencies"]))
NEEDED = {need.name: need for need in NEEDS if not need.marker}

COLAB = {
    "gymnasium": "1.3.0",
    "joblib": "1.5.3",
    "matplotlib": "3.10.0",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "pandas": "2.2.3",
    "rich": "13.9.4",
}
"""What Google Colab had installed in August 2026. Upgrading these breaks its running kernel."""


def test_installing_leaves_colabs_packages_alone():
    assert [name for name, has in COLAB.items() if has not in NEEDED[name].specifier] == []


def test_each_dependency_has_a_floor_to_test_and_a_pin_that_it_allows():
    lines = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
    pins = [line.split(" ;")[0].split("==") for line in lines]
    for name, need in NEEDED.items():
        assert ">=" in {clause.operator for clause in need.specifier}, name
        pinned = [version for package, version in pins if package == name]
        assert pinned, name
        assert all(version in need.specifier for version in pinned), name
