"""mendcode as a user gets it: from the wheel of an sdist, a git URL, or scripts/mendcode in a new clone."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.exchange import call

pytestmark = pytest.mark.interop

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHON = os.path.realpath(sys.executable)  # the interpreter itself, without the tests' environment


def installer_environment():
    """pip needs the machine's own settings to reach packages, but nothing that leads back to the checkout."""
    leading_back = ("PYTHONPATH", "VIRTUAL_ENV", "MENDCODE_", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    return {name: value for name, value in os.environ.items() if not name.startswith(leading_back)}


def execute(*argv, cwd, env=None):
    environment = env or installer_environment()
    done = subprocess.run(argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"{argv}\n{done.stdout}\n{done.stderr}"
    return done


@pytest.fixture
def source(tmp_path, product, missing):
    """A repository of the working tree as it is now, committed or not."""
    if not shutil.which("git"):
        missing("git")
    copy = tmp_path.resolve() / "source"
    listing = execute("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).stdout
    for name in listing.split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "Copy the working tree"]):
        execute("git", *words, cwd=copy, env=product.environment)
    return copy


def source_archive(source):
    tools = source.parent / "build-tools"
    execute(sys.executable, "-m", "pip", "install", "--quiet", "--target", tools, "hatchling", cwd=source.parent)
    building = installer_environment() | {"PYTHONPATH": str(tools)}
    execute(PYTHON, "-m", "hatchling", "build", "--target", "sdist", cwd=source, env=building)
    [archive] = source.glob("dist/mendcode-*.tar.gz")
    return archive


def assert_it_does_the_main_job(product, server):
    assert product.cli("docs", "settings").stdout == (CHECKOUT / "docs/settings.md").read_text("utf-8")
    assert {each["topic"] for each in product.json("docs")} == {path.stem for path in CHECKOUT.glob("docs/*.md")}
    product.write("calc.py", "def add(a, b):\n    return a - b\n")
    server.script(
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("shell", command="python3 -B -c 'import calc; print(calc.add(2, 3))'"),
        "Fixed.",
    )
    assert product.cli("run", "fix add", "-d").stdout == "Fixed.\n"
    assert product.read("calc.py") == b"def add(a, b):\n    return a + b\n"
    assert server.requests[-1].results[-1] == "5"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_works_without_its_source(product, server, source, origin):
    folder = source.parent
    venv = folder / "venv"
    execute(PYTHON, "-m", "venv", venv, cwd=folder)
    pip = [venv / "bin/python", "-m", "pip"]
    if origin == "wheel":
        execute(*pip, "wheel", "--no-deps", "--wheel-dir", folder, source_archive(source), cwd=folder)
        [requirement] = folder.glob("mendcode-*.whl")
    else:
        requirement = f"git+{source.as_uri()}"
    execute(*pip, "install", "--constraint", source / "constraints.txt", requirement, cwd=folder)
    shutil.rmtree(source)

    where = "import mendcode, sys; print(mendcode.__file__, *sys.path, sep='\\n')"
    package, *search_path = execute(
        venv / "bin/python", "-P", "-c", where, cwd=folder, env=product.environment
    ).stdout.splitlines()
    assert Path(package).is_relative_to(venv)
    assert not [entry for entry in search_path if Path(entry).is_relative_to(CHECKOUT)]

    product.program = [str(venv / "bin/mendcode")]
    assert_it_does_the_main_job(product, server)
    product.cli("profile", "enable", "phosphor")
    assert "message.user" in product.cli("view", "list").stdout
    assert "All 3 tests pass." in product.cli("demo").stdout
    # A detached daemon has to find the package again by itself.
    product.daemon()
    assert product.run("and now?", "--continue")["text"] == "Done."


def test_the_launcher_sets_up_a_new_clone_and_runs_in_the_callers_directory(product, server, source):
    clone = source.rename(source.with_name("a clone"))
    launcher, venv = clone / "scripts/mendcode", clone / ".venv"
    # Only this run has the machine's environment, for pip. It needs no home or data directory.
    setup = installer_environment() | {"PYTHON": PYTHON, "MENDCODE_V2_DIR": str(product.data)}
    first = execute(launcher, "--version", cwd=product.project, env=setup)
    assert first.stdout == product.cli("--version").stdout
    assert f"Setting up {venv}" in first.stderr
    assert not list(product.project.iterdir())
    assert execute("git", "status", "--porcelain", cwd=clone, env=product.environment).stdout == ""

    for name in ("cksum", "dirname", "readlink"):
        product.offer(name)
    product.program = [str(launcher)]
    assert_it_does_the_main_job(product, server)

    (product.home / "absolute").symlink_to(launcher)
    (product.bin / "mendcode").symlink_to("../home/absolute")
    product.write("mendcode.py", "raise SystemExit('imported from the project')\n")
    for program in (str(launcher), "mendcode"):
        product.program = [program]
        directory, variables = product.tools(call("shell", command="pwd"), call("shell", command="env"))
        assert directory == str(product.project)
        assert f"PATH={product.bin}" in variables.splitlines()
        assert "VIRTUAL_ENV" not in variables and str(clone) not in variables
        assert product.last_run["stderr"] == ""
