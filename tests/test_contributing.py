"""CONTRIBUTING.md's examples work as written, and the files that the developers' pages name exist."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
_FILE = re.compile(r"^```\w+\n# ((?:src|tests)/\S+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


@pytest.mark.interop
def test_the_examples_pass_their_own_tests_in_a_copy_of_the_checkout(product, upgrade):
    python = Path(product.program[0])
    [package] = python.parents[1].glob("lib/*/site-packages/mendcode")
    checkout = product.project
    for name in ("scripts", "tests/support"):
        shutil.copytree(ROOT / name, checkout / name)
    for name in ("pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, checkout / name)
    (checkout / "docs").mkdir(), (checkout / "src").mkdir(), (checkout / "src/mendcode").symlink_to(package)

    files = dict(_FILE.findall((ROOT / "CONTRIBUTING.md").read_text("utf-8")))
    for name, text in files.items():
        if (path := product.write(name, text)).name == "feature.toml":
            path.with_name("__init__.py").touch()

    def run(*arguments):
        done = subprocess.run([python, *arguments], cwd=checkout, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("scripts/catalog.py")
    tests = [name for name in files if name.startswith("tests/")]
    assert "3 passed" in run("-m", "pytest", "-q", "--cold", "--basetemp", product.root / "inner", *tests)


@pytest.mark.parametrize("page", ["docs/architecture.md", "docs/developing.md", "CONTRIBUTING.md"])
def test_each_file_that_a_page_names_exists(page):
    prose = re.sub(r"(?s)```.*?```", "", (ROOT / page).read_text("utf-8"))
    named = re.findall(r"`((?:[\w-]+/)+[\w.-]+\.(?:py|toml|json|txt|md))`", prose)
    named += re.findall(r"`((?:api|cli|client|daemon|engines|features|loader|store|system|src|tests)/[\w/]*)`", prose)
    assert named
    assert [name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "src/mendcode"))] == []
