"""Saving and sharing a set-up, and the model's tool."""

import json

from support.exchange import call
from support.packaging import tree, write
from support.product import KEY


def test_a_set_up_is_saved_without_secrets_models_or_permissions_and_installs_elsewhere(product, packages):
    command = {"hi": {"template": "Hi", "model": "chat/m"}}
    product.configure(theme="own", permissions={"allow": ["shell"]}, command=command, keys={"/permissions": "f7"})
    own = {
        "themes/own.json": '{"base": "paper"}',
        "AGENTS.md": "Be kind.",
        "commands/a.md": "\ufeff---\r\nModel: x\r\nallowed-tools:\r\n  - Bash\r\ndescription: A\r\n---\r\nmodel: stays",
        "agents/b.md": "---\ndescription: B\npermissionMode: plan\n---\nPlan.",
        "commands/leak.md": f"Use {KEY}",
        "skills/s/id_rsa": "private",
        "mcp.json": "{}",
    }
    write(product.data, {name: text.encode() for name, text in own.items()})
    told = product.cli("profile", "save", "Mine").stdout
    assert all(
        each in told for each in ("leak.md is left out", "id_rsa is left out", "mcp.json is left", "/permissions")
    )
    saved = tree(packages.root / "mine")
    assert json.loads(saved["mendcode.json"]) == {"theme": "own", "command": {"hi": {"template": "Hi"}}, "keys": {}}
    assert saved["commands/a.md"] == b"---\r\ndescription: A\r\n---\r\nmodel: stays" and b"plan" in saved["agents/b.md"]
    assert saved["prompt.md"] == b"Be kind.\n" and len(saved) == 6 and not packages.listed()["mine"]["on"]

    archive = product.json("package", "export", "mine")
    assert "exists already" in str(packages.client.refusal("packages.export", **product.place, target="mine"))
    other = ("--dir", product.root / "other")
    product.cli("profile", "install", archive["path"], "--hash", "0", *other, status=1)
    assert (
        "Tells the model"
        in product.cli("profile", "install", archive["path"], "--hash", archive["hash"], *other).stderr
    )
    assert tree(product.root / "other/packages/mine") == saved

    packages.do("enable", "mine")
    assert "are kept in" in packages.do("save", "mine") and packages.listed()["mine"]["version"] == "1.0.1"
    assert (packages.root / "mine/prompt.md").read_text() == "Be kind.\n"
    (packages.root / "mine/prompt.md").write_text(KEY)
    assert "holds a secret" in str(packages.client.refusal("packages.export", **product.place, target="mine"))

    write(
        product.data, {"views/footer.py": b"", "extensions/a.txt": b"", "pets/a.json": b"", "extensions.failed": b"{}"}
    )
    for name in ("commands", "agents", "skills"):
        (product.data / name).rename(product.home / name)
    listed = {item["path"]: item["kind"] for item in product.json("uninstall", input="n\n", status=1)["items"]}
    kinds = [
        listed[str(product.data / name)] for name in ("packages", "views", "extensions", "pets", "extensions.failed")
    ]
    assert kinds == ["config"] * 4 + ["data"]


def test_the_tool_asks_before_every_change_even_in_full_mode(product, server, client, packages):
    source = write(product.project / "kit", tree(packages.source("kit", {"prompt.md": "```\n# Approved\n"})))
    install, address = call("packages", action="install", target="./kit"), f"{server.url}/x.zip#sha256={'0' * 64}"
    looks = [call("packages", action="inspect", target=each) for each in ("./kit", address)]
    found, inspected, fetched, refused = product.tools(call("tool_search", query="install profile"), *looks, install)
    assert "packages" in found and "packages" not in server.requests[0].tools and "kit 1.0.0" in inspected
    assert "nobody is here" in fetched and "mendcode profile install ./kit" in refused and not packages.listed()

    def asked(reply, answer, meanwhile=lambda: None):
        server.script(reply, "Done")
        session = product.prompt(client, flags={"permissionMode": "full"})
        request = client.until("request.opened")
        meanwhile()
        client.call("request.answer", session=session, request=request["request"], text=answer)
        client.until("turn.finished")
        return request, server.requests[-1].results[-1]

    request, result = asked(install, "No")
    assert request["detail"].startswith("````text\nkit 1.0.0") and "declined" in result
    _, result = asked(install, "Yes", lambda: (source / "hooks.json").write_text("{}"))
    assert "not those that were agreed to" in result and not packages.listed()
    assert asked(install, "Yes")[1] == "Installed kit 1.0.0. It is on."
    assert (
        "declined" in asked(call("packages", action="disable", target="kit"), "No")[1]
        and packages.listed()["kit"]["on"]
    )
    assert asked(call("packages", action="remove", target="kit"), "Yes")[1] == "Removed kit."
    assert "Wrote" in asked(call("packages", action="scaffold", target="fresh"), "Yes")[1]
    assert not packages.preview("install", "./fresh")["ignored"]
