"""The kernel never names a feature. Imports are import-linter's to check; these check its texts against the catalog."""

import ast
import re
import tomllib
from pathlib import Path

import grimp

import mendcode
from mendcode.loader.catalog import Catalog

ROOT, CATALOG = Path(mendcode.__file__).parent, Catalog.read()
KERNEL = ("cli", "daemon", "client", "views", "loader", "store", "api", "protocol", "system")
OWN = tomllib.loads((ROOT / "kernel.toml").read_text("utf-8"))
# A feature of the `kernel` tier cannot be switched off, so a message may send the user to its commands.
OPTIONAL = {
    name: row
    for name, row in CATALOG.features.items()
    if "kernel" not in row["tiers"].values() and name not in {flag["id"] for flag in OWN["flags"]}
}


def texts():
    """Each string in the kernel's code but for docstrings, with its file."""
    for path in (path for layer in KERNEL for path in (ROOT / layer).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                yield path.relative_to(ROOT).as_posix(), node.value


TEXTS = list(texts())


def test_no_message_names_a_command_that_may_be_off():
    slash = {name: spec for name, spec in CATALOG.terminal["slash"].items() if spec["feature"] in OPTIONAL}
    commands = [f"/{word}" for name, spec in slash.items() for word in (name, *spec.get("aliases", ()))]
    for words in (words for words, spec in CATALOG.commands.items() if spec["feature"] in OPTIONAL):
        is_own_group = any(each.split()[:1] == words.split()[:1] for each in OWN["commands"])
        commands.append(f"mendcode {words if is_own_group else words.split()[0]}")
    named = re.compile(rf"(?<![\w./~-])(?:{'|'.join(map(re.escape, commands))})(?![\w/-])")
    assert {(file, command) for file, text in TEXTS for command in named.findall(text)} == {
        ("cli/help.py", "mendcode docs"),  # the help lists every command, on or off
        ("client/own_code/scaffolds.py", "mendcode docs"),  # in a file that is read later
        ("api/app_server/client.py", "mendcode app-server"),  # the library for programs that embed it
        ("api/ui/samples.py", "/open"),  # made-up data for previewing a view
        ("api/daemon/outside/bridge.py", "/mcp"),  # a URL's path
    }


def test_no_code_looks_for_a_feature_or_its_tools_methods_events_or_settings():
    names = {
        *OPTIONAL,
        *(name for row in OPTIONAL.values() for kind in ("tools", "methods") for name in row.get(kind, ())),
    }
    for row in (row for row in OPTIONAL.values() if "package" in row):
        folder = ROOT.parent.joinpath(*row["package"].split("."))
        names |= tomllib.loads((folder / "feature.toml").read_text("utf-8")).get("settings", {}).keys()
    names |= {dock["event"] for dock in CATALOG.terminal["docks"].values() if "event" in dock}
    # A plain word, such as `read` or `plan`, is also the name of an effect, a mode or a program.
    distinct = {name for name in names - OWN["settings"].keys() if not re.fullmatch("[a-z]+", name)}
    assert {(file, text) for file, text in TEXTS if text in distinct} == {
        ("daemon/errands.py", "capTokens"),  # two of the protocol's flags, which a child inherits
        ("daemon/errands.py", "capUsd"),
    }


def test_what_only_one_feature_needs_is_in_system_only_if_it_differs_by_os():
    graph = grimp.build_graph("mendcode", cache_dir=None)
    for module in graph.find_children("mendcode.system"):
        users = {".".join(user.split(".")[1:3]) for user in graph.find_modules_that_directly_import(module)}
        if len(users) == 1 and (user := users.pop()).startswith(("features.", "engines.")):
            code = ROOT.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
            assert re.search(r"sys\.platform|import (subprocess|signal|fcntl|select)", code), (
                f"{module} belongs in {user}"
            )
