import json
import re
import runpy
import sys
from pathlib import Path

import pytest

import mendcode
from mendcode.loader import catalog, manifests
from mendcode.loader.generating import built_in_catalog
from mendcode.loader.tiers import resolve_features
from mendcode.system.errors import UserError
from support.exchange import call

CORE = ["edit", "glob", "grep", "read", "shell", "tool_call", "tool_search", "write"]
BALANCED = ["customize_ui", "graph_find", "graph_callers", "task"]
UNLISTED = [
    "workflow_script",
    "this_session",
    "mendcode_docs",
    "memory",
    "todo",
    "goal",
    "apply_patch",
    "recall",
    "lsp",
    "threads",
    "graph_file_api",
    "graph_map",
    "graph_impact",
    "code_search",
]
AUXILIARY = ["question", "shell_input", "shell_kill", "shell_output", "task_status", "webfetch"]


def states(product, *arguments):
    return {row["id"]: row["on"] for row in product.json("tier", *arguments)["features"]}


def test_safe_mode_beats_an_override_which_beats_a_switch_which_beats_the_tier(product):
    assert product.json("tier")["tier"] == "balanced" and states(product)["webfetch"]
    product.configure(tools={"webfetch": False})
    assert not states(product)["webfetch"]
    assert states(product, "webfetch", "on")["webfetch"]
    assert not states(product, "--safe-mode")["webfetch"]
    assert not states(product, "webfetch", "default")["webfetch"]


def test_an_override_brings_what_it_needs_unless_that_was_switched_off(product):
    features = (built_in := catalog.Catalog.read()).features
    for name in features:
        if "kernel" not in features[name]["tiers"].values():
            settings = {"tier": "minimalist", "safeMode": False, "tierOverrides": {name: True}}
            assert resolve_features(built_in, settings)[name].on, name
    product.configure(tier="minimalist")
    rows = {row["id"]: row for row in product.json("tier", "task_fork", "on")["features"]}
    assert rows["task_fork"]["on"] and rows["subagents"]["reason"] == "task_fork needs it"
    assert not states(product, "--safe-mode")["subagents"]
    product.configure(tierOverrides={"task_fork": True}, tools={"task": False})
    assert not states(product)["task_fork"]


def test_a_switch_brings_what_a_larger_tier_would_include(product):
    product.configure(tier="minimalist", tools={"workflow_script": True}, experimental={"git_actions": True})
    product.configure(panelWidgets={"models": True})
    on = states(product)
    assert on["script_workflows"] and on["verification"] and on["git_actions"] and on["git_hub"] and not on["panel"]


def test_setting_the_tier_and_bad_names(product):
    assert product.json("tier", "Minimalist")["tier"] == product.json("tier")["tier"] == "minimalist"
    assert states(product, "plan_tools", "on")["plan_tools"]
    assert not states(product, "todo", "off")["plan_tools"]
    assert product.json("tier", "off")["tier"] == "balanced"
    assert "Did you mean aux_tools?" in product.cli("tier", "auxtools", "on", status=2).stderr
    assert "part of the kernel" in product.cli("tier", "orchestration_receipts", "off", status=2).stderr
    assert "`runHooks` switches it" in product.cli("tier", "hooks", "off", status=2).stderr
    assert "on, off or default" in product.cli("tier", "todo", "maybe", status=2).stderr


@pytest.mark.parametrize(
    ("overrides", "flags", "tools"),
    [
        ({}, [], CORE + BALANCED),
        ({"codegraph": False, "subagents": False, "ui_tool": False}, [], CORE),
        ({"aux_tools": True}, [], CORE + BALANCED + AUXILIARY),
        ({"aux_tools": True, "plan_tools": True}, ["--safe-mode"], CORE),
        ({"plan_tools": True}, [], [*CORE, *BALANCED, "goal", "todo"]),
        ({"find_tools": False}, [], [name for name in CORE + BALANCED if name not in ("glob", "grep")]),
        ({"lean_tools": False}, [], [*CORE, *BALANCED, *AUXILIARY, *UNLISTED]),
    ],
)
def test_the_rows_decide_which_tools_ride_in_a_request(product, server, overrides, flags, tools):
    product.configure(tierOverrides=overrides)
    product.run("go", *flags)
    assert server.requests[0].tools == sorted(tools)


def test_each_tier_has_its_own_prompt_and_minimalist_stays_small(product, server):
    for tier in ("minimalist", "balanced", "full"):
        product.run("What is this repo for", "--tier", tier)
    sizes = [len(request.raw) for request in server.requests]
    assert sizes[0] < sizes[1] < sizes[2] and sizes[0] < 5000


def imported(product, *arguments):
    """Also those that `-X importtime` misses, which importlib loads."""
    product.program = [sys.executable, "-v", "-P", "-m", "mendcode"]
    process = product.start(*arguments)
    names = set(re.findall(r"^import '([\w.]+)'", process.communicate()[1], re.MULTILINE))
    assert process.returncode == 0
    return names


def features_among(names):
    return {name.split(".")[2] for name in names if name.startswith("mendcode.features.")}


@pytest.mark.interop
def test_off_is_never_imported_and_on_only_at_first_use(product, server):
    product.configure(tierOverrides={"shell": False, "webfetch": False})
    names = imported(product, "run", "go")
    guards = {"caps", "limit_checkpoint", "repeats", "usage_resume"}
    set_up = {"hooks", "instructions", "memory", "memory_tool", "output_styles", "skills", "subagents", "threads"}
    assert features_among(names) == {"codegraph", "orientation", "titles", "undo", *guards, *set_up}
    assert not [name for name in names if re.search(r"outside|engines\.(claude|codex|acp|pi)", name)]
    assert not [name for name in names if re.search(r"codegraph\.(index|reading|languages)|tree_sitter_py", name)]
    assert [name for name in names if "features.threads." in name] == ["mendcode.features.threads.daemon"]
    assert not names & {
        "importlib.metadata",
        "PIL",
        "rich",
        "click",
        "html_to_markdown",
        "mendcode.engines.native.providers.gemini",
    }
    server.script(call("tool_search", query="web"), call("webfetch", url=server.url), call("shell", command="true"))
    searched = {"compaction", "files", "find", "lsp", "outline", "question", "session_meta", "todo", "tool_search"}
    later = imported(product, "run", "go", "-d")
    assert features_among(later) - features_among(names) == searched | {
        "goal",
        "manual",
        "ui_tool",
        "script_workflows",
        "verification",
        "one_tree",
        "output_filters",
        "package_tools",
        "packages",
    }
    assert "mendcode.features.packages.daemon" not in later
    assert "mendcode.features.script_workflows.runner" not in later
    assert "mendcode.features.one_tree.advice" not in later
    assert "mendcode.features.output_filters.readers" not in later
    assert all("switched off" in result for result in server.requests[-1].results[1:])


def test_help_and_the_thin_client_import_nothing_heavy(product):
    product.daemon()
    ours = {name for name in imported(product, "--version") if name.startswith("mendcode")}
    assert ours == {"mendcode", "mendcode.cli"}
    assert not imported(product, "--help") & {"argparse", "socket", "tomllib", "mendcode.cli.dispatch"}
    names = imported(product, "run", "go")
    assert "mendcode.cli.run" in names and not features_among(names)
    assert not names & {"asyncio", "anyio", "pydantic", "httpx", "apsw", "dataclasses", "typing_extensions"}


@pytest.mark.interop
def test_version_and_every_commands_help(product):
    assert (
        product.cli("--version").stdout
        == product.cli("run", "--version").stdout
        == f"mendcode {mendcode.__version__}\n"
    )
    overview = product.cli("--help").stdout
    for words in filter(None, catalog.Catalog.read().commands):
        assert f"  {words}" in overview
        assert product.cli(*words.split(), "--help").stdout.startswith(f"usage: mendcode {words}")


def test_the_page_of_tiers_is_what_the_manifests_give():
    checkout = Path(__file__).parents[2]
    fresh = runpy.run_path(str(checkout / "scripts/tiers_page.py"))["tiers_page"]()
    assert (checkout / "docs/tiers.md").read_text("utf-8") == fresh, "run scripts/catalog.py"
    assert "| `mcp` | — | — | On |" in fresh


def test_the_catalog_is_what_the_manifests_give():
    fresh = built_in_catalog()
    assert json.loads(Path(catalog.PATH).read_text()) == fresh, "run scripts/catalog.py"


def test_doctor_loads_every_feature_and_finds_no_fault(product):
    report = product.json("doctor")
    assert report["ok"] and {"database", "settings", "model", "shell", "search"} <= {
        c["subject"] for c in report["checks"]
    }
    assert "export OPENAI_API_KEY" in product.cli("doctor", "--model", "openai/x", status=1).stdout


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('id = "x"\nlabel = "x"', "`tiers` is missing"),
        ('id = "x"\nlabel = "x"\ntiers = "always"', "`tiers` is"),
        ('id = "x"\nlable = "x"', "Did you mean label?"),
        ('id = "shell"\nlabel = "x"\ntiers = "off"', "already taken"),
        ('id = "x"\nlabel = "x"\ntiers = "off"\ntools.read = {}', "read is already among the tools of files"),
        ('id = "x"\nlabel = "x"\ntiers = "off"\nrequires = ["y"]', "requires y"),
    ],
)
def test_a_bad_manifest_is_refused(tmp_path, text, said):
    (tmp_path / "feature.toml").write_text(text)
    with pytest.raises(UserError, match=re.escape(said)):
        manifests.build_catalog([*manifests.built_in_manifests(), (tmp_path / "feature.toml", "x")])
