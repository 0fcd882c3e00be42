import json

import pytest

from support.repository import Repository

MODELS = {"claude": "sonnet", "codex": "scripted", "pi": "lab/other"}
SCRIPT = """const choice = { engine: args.engine, model: args.model };
const seen = await agent("Look", { ...choice, schema: { type: "object", required: ["says"] } });
await agent("Make it say yes", { ...choice, worktree: "work" });
return { seen, merged: await merge() };
"""


@pytest.mark.engines("claude", "codex", "pi", only_real=True)
def test_a_reader_gives_data_and_a_writer_changes_only_its_branch(outside):
    product = outside.product
    product.offer("bwrap")
    product.configure(tierOverrides=product.settings.get("tierOverrides", {}) | {"workflow_engines": True})
    (git := Repository(product.project, product.home)).commit({"a.txt": "no\n", "flow.js": SCRIPT})
    product.daemon()
    outside.script(outside.shell("echo yes > a.txt"), '{"says": "no"}', outside.shell("echo yes > a.txt"), "It does.")
    choice = json.dumps({"engine": outside.name, "model": f"{outside.name}/{MODELS[outside.name]}"})
    result = product.json("workflow", "run", "flow.js", "--args", choice, "-d")
    assert result["seen"] == {"says": "no"} and git("show", f"{result['merged']['branch']}:a.txt") == "yes\n"
    assert git("status", "--porcelain") == ""
