import shutil
import subprocess

import pytest

from mendcode.cli.completion.table import build_table
from mendcode.loader.catalog import Catalog
from support.completing import check_completion


@pytest.mark.interop
def test_bash_completes(product):
    check_completion(product, [shutil.which("bash"), "--norc", "-i"], 'eval "$(mendcode completion bash)"')


def test_every_command_of_the_catalog_is_offered(product):
    script = product.cli("completion", "bash").stdout
    asks = []
    for words in filter(None, Catalog.read().commands):
        asks.append(f"COMP_LINE='mendcode {words}'; COMP_WORDS=($COMP_LINE); last={words.split()[-1]}")
        asks.append("COMP_POINT=${#COMP_LINE}; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mendcode mendcode $last")
        asks.append(f'[[ " ${{COMPREPLY[*]}} " == *" $last "* ]] || echo "no {words}"')
    done = subprocess.run(["bash"], input="\n".join([script, *asks, "echo end"]), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("end\n", "")


def test_a_new_command_needs_only_its_manifest():
    catalog = Catalog.read()
    arguments = [{"name": "file", "metavar": "FILE"}, {"name": "--speed", "choices": ["slow", "fast"], "help": "pace"}]
    catalog.commands["kite fly"] = {"help": "Fly it", "arguments": arguments}
    table = build_table(catalog)
    assert "kite\tfly" in table["mendcode:0"]
    assert {key: rows for key, rows in table.items() if key.startswith("mendcode kite")} == {
        "mendcode kite:options": [],
        "mendcode kite:0": ["fly\tFly it"],
        "mendcode kite fly:options": ["--speed\tpace"],
        "mendcode kite fly:0": [":files"],
        "mendcode kite fly:--speed": ["slow", "fast"],
    }


def test_completing_creates_nothing(product):
    unused = product.home / "unused"
    assert product.cli("completion", "--sessions", "--dir", unused).stdout == ""
    assert product.cli("completion", "zsh", "--dir", unused).stdout.startswith("#compdef mendcode\n")
    assert list(product.home.iterdir()) == []


def test_sessions_come_from_a_running_daemon_with_titles_on_one_line(product, client):
    session = product.run("first\tline \x1b[31m$(touch x)")["session"]
    [row] = product.cli("completion", "--sessions").stdout.splitlines()
    assert row.split("\t") == [session, "first line $(touch x)"]


def test_the_shell_must_be_one_we_know(product):
    assert "zsh or fish" in product.cli("completion", status=2).stderr
    assert "bash" in product.cli("completion", "tcsh", status=2).stderr
