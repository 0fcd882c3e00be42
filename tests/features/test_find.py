import shutil

import pytest

from support.exchange import call


@pytest.fixture(params=["ripgrep", "walk"])
def searched(request, product, missing):
    if request.param == "ripgrep" and not product.offer("rg"):
        missing("ripgrep")
    files = {
        ".gitignore": "build/\r\n*.log\r\n!keep.log\r\n",
        "src/app.py": "import os\r\ndef Main():\r\n    return 'needle'\r\n",
        "src/deep/.gitignore": "generated.py\n",
        "src/deep/generated.py": "needle",
        "src/deep/[id].tsx": "needle -x",
        "build/out.py": "needle",
        ".github/ci.yml": "needle",
        ".git/config": "needle",
        "a.log": "needle",
        "keep.log": "needle",
        "blob.bin": "\0needle",
        "json.py": "raise SystemExit('a project file was imported')",
    }
    for name, content in files.items():
        product.write(name, content)
    (product.home / "private.txt").write_text("needle")
    (product.project / "outside").symlink_to(product.home)
    return product


def test_glob(searched):
    patterns = ["*.py", "src/**/*.{py,tsx}", "src/*", "**/[id].tsx", "*.rs", "../*", f"{searched.project}/*.log"]
    results = searched.tools([call("glob", pattern=pattern) for pattern in patterns], flags=())
    assert results == [
        "json.py\nsrc/app.py",
        "src/app.py\nsrc/deep/[id].tsx",
        "src/app.py",
        "src/deep/[id].tsx",
        "No files match.",
        "A glob is relative to `path`. Put the directory in `path`.",
        "keep.log",
    ]


def test_grep(searched):
    everything, *results, invalid = searched.tools(
        [
            call("grep", pattern="needle"),
            call("grep", pattern=r"(?i)def main\(\):$", glob="*.py"),
            call("grep", pattern="-x", path="src"),
            call("grep", pattern="import", path="src/app.py"),
            call("grep", pattern="needle", path="build"),
            call("grep", pattern="absent"),
            call("grep", pattern="x", path="nowhere"),
            call("grep", pattern="("),
        ],
        flags=(),
    )
    assert [line.split(":")[0] for line in everything.split("\n")] == [
        ".github/ci.yml",
        "keep.log",
        "src/app.py",
        "src/deep/[id].tsx",
    ]
    assert results == [
        "src/app.py:2:def Main():",
        "src/deep/[id].tsx:1:needle -x",
        "src/app.py:1:import os",
        "build/out.py:1:needle",
        "No matches.",
        "nowhere is not a file or directory.",
    ]
    assert "regex parse error" in invalid


def test_results_are_capped_and_denied_files_left_out(searched):
    searched.write("big.txt", ("hit " + "x" * 1000 + "\n") * 5000)
    searched.configure(permissions={"deny": ["read(src/**)"]})
    capped, denied = searched.tools([call("grep", pattern="^hit"), call("grep", pattern="needle")])
    assert len(capped) < 42_000 and "Showing 200 of 2,000 or more" in capped
    assert "src/" not in denied and "keep.log" in denied


@pytest.mark.parametrize("is_repository", [True, False])
def test_an_ignore_file_above_the_project_hides_nothing(searched, is_repository):
    (searched.root / ".gitignore").write_text("*\n")
    if not is_repository:
        shutil.rmtree(searched.project / ".git")
    searched.write("src/b.log", "needle")
    results = searched.tools([call("glob", pattern="*.log"), call("grep", pattern="needle", path="src", glob="!*.py")])
    assert results == ["keep.log", "src/deep/[id].tsx:1:needle -x"]
