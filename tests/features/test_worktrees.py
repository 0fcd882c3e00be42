import json
import shutil

from support.committing import Checkout
from support.exchange import Reply, call


def test_a_warp_takes_everything_along_and_survives_a_restart(product, server):
    here = Checkout(product, {"pkg/a": "1", "secret/x": "hidden", ".gitignore": "mendcode.json\n"}).connect()
    product.write("mendcode.json", json.dumps({"permissions": {"deny": ["read(secret/**)", "read(link/**)"]}}))
    product.write("target/x", "hidden"), (product.project / "link").symlink_to("target")
    client, tree = here.client, product.root / "project.worktrees" / "fix-it"
    here.trust()
    here.call("permissions.add", kind="allow", rule="shell(touch *)")
    here.call("env.set", values={"TOKEN": "value-12345678"}, scope="project")
    here.hook("post-checkout", "touch hooked")
    child = client.call("session.create", cwd=str(product.project / "pkg"), childOf=here.session)["id"]
    server.script(call("shell", command="cd pkg"))
    product.prompt(client, session=here.session), client.until("turn.finished")

    assert "no worktree or folder" in here.refusal("git.warp", target="fix/it")
    assert "cannot name a branch" in here.refusal("git.warp", target="--force", create="worktree")
    assert "data directory" in here.refusal("git.warp", target=str(product.data / "x"), create="worktree")
    assert here.call("git.warp", target="fix/it", create="worktree") == {"path": str(tree), "notes": []}
    assert (tree / "hooked").exists() and client.call("session.get", session=child)["cwd"] == str(tree / "pkg")
    product.kill_daemon(), product.daemon()
    client = here.client = product.connect()
    assert here.session in [each["id"] for each in client.call("session.list", cwd=str(tree))]
    denied = [tree / "secret/x", product.project / "secret/x", product.project / "link/x"]
    reads = [("read", {"path": str(each)}) for each in denied]
    commands = [("shell", {"command": each}) for each in ("git branch --show-current", "touch made")]
    server.script(Reply(calls=[*reads, *commands]))
    product.prompt(client, session=here.session, headless=True), client.until("turn.finished")
    before, told, last = server.requests[-3:]
    assert told.extends(before) and f"Working directory: {tree}" in told.text and "The user moved" in told.text
    assert ["denies it" in each for each in last.results[-5:-2]] == [True] * 3 and last.results[-2] == "fix/it"
    assert [each["name"] for each in here.call("env.list")] == ["TOKEN"] and (tree / "made").exists()
    here.call("undo.apply")
    assert not (tree / "made").exists()

    assert here.call("git.warp", target="~/plain", create="folder")["path"] == str(product.home / "plain")
    assert [here.call("git.warp", target="back")["path"] for _ in range(2)] == [str(tree), str(product.project)]
    assert "no way back" in here.refusal("git.warp", target="back")
    # Neither other settings nor a folder that only claims to be a worktree get the trust.
    shutil.copytree(tree, forged := product.root / "forged")
    (tree / "mendcode.json").write_text("{}")
    assert [client.call("trust.status", cwd=str(each))["state"] for each in (tree, forged)] == ["changed", "untrusted"]


def test_creating_runs_no_untrusted_code_and_removing_loses_nothing_unasked(product):
    here = Checkout(product, {"a": "1", ".gitattributes": "a filter=f\n", ".gitignore": ".env\ncache\n"}).connect()
    git, ran, folder = here.git, product.root / "ran", product.root / "project.worktrees"
    here.hook("post-checkout", f"touch {ran}")
    (included := product.root / "included").write_text(
        f'[filter "f"]\nsmudge = "touch {ran}; cat"\nclean = "touch {ran}; cat"\n'
    )
    git("config", "includeIf.onbranch:busy.path", str(included))
    for name in ("busy", "done", "gone", "held", "squashed"):
        notes = here.call("git.warp", target=name, create="worktree", stays=True)["notes"]
        assert "post-checkout" in notes[0] and ("the filter f" in notes[0]) == (name == "busy")
    assert (folder / "busy/a").read_text() == "1"
    (folder / "squashed/s").write_text("s"), git("-C", folder / "squashed", "add", "s")
    git("-C", folder / "squashed", "commit", "-qm", "Long story"), git.commit({"s": "s"})
    git("-C", folder / "gone", "commit", "-qm", "Mine", "--allow-empty"), shutil.rmtree(folder / "gone")
    git("worktree", "lock", "--reason", "on a stick", folder / "held")
    (folder / "busy/a").write_text("2"), (folder / "busy/.env").write_text("A=1"), (folder / "done/cache").touch()
    for name in ("cache/deep/id_rsa", "cache/lib/.git", "cache/node_modules/test.key"):
        product.write(f"../project.worktrees/busy/{name}", "x")
    facts = ("changes", "ahead", "isMerged", "isMissing", "lock")
    assert {each["branch"]: tuple(map(each.get, facts)) for each in here.call("git.worktrees")[1:]} == {
        "busy": (1, 0, True, False, None),
        "done": (0, 0, True, False, None),
        "gone": (0, 1, False, True, None),
        "held": (0, 0, True, False, "on a stick"),
        "squashed": (0, 1, True, False, None),
    }

    def refusal(name, **params):
        return here.refusal("git.removeWorktree", path=str(folder / name), **params)

    assert "on a stick" in refusal("held") and "1 commit that main lacks" in refusal("gone")
    assert "main lacks" in refusal("squashed", deletesBranch=True) and "not a worktree" in refusal("..")
    git("-C", folder / "squashed", "update-ref", "--no-deref", "HEAD", "HEAD")
    assert "on no branch" in refusal("squashed")
    seen = here.call("git.inspectWorktree", path=str(folder / "busy"))
    precious = "3 ignored files that may be the only copy: .env, cache/deep/id_rsa, cache/lib/"
    assert seen["work"] == ["1 uncommitted file: a", precious]
    (folder / "busy/a").write_text("more work")
    assert "changed meanwhile" in refusal("busy", givesUp=seen["version"])
    seen = here.call("git.inspectWorktree", path=str(folder / "busy"))
    here.call("git.removeWorktree", path=str(folder / "busy"), givesUp=seen["version"])
    guest = here.client.call("session.create", cwd=str(folder / "done"), title="Guest")["id"]
    here.client.call("session.subscribe", session=guest)
    assert "Guest" in refusal("done")
    here.client.call("session.unsubscribe", session=guest)
    here.call("git.removeWorktree", path=str(folder / "done"), deletesBranch=True)
    assert here.client.call("session.get", session=guest)["cwd"] == str(product.project) and not ran.exists()
    assert git("branch", "--format=%(refname:short)").split() == ["busy", "gone", "held", "main", "squashed"]

    git("worktree", "add", "-q", product.data / "by-hand")
    (precious := product.home / "a").write_text("mine")
    git("config", "extensions.worktreeConfig", "true"), git("config", "core.worktree", product.home)
    assert "core.worktree" in here.refusal("git.draft", files="whole a")
    here.call("git.warp", target="aimed", create="worktree", stays=True)
    assert (precious.read_text(), (folder / "aimed/a").read_text()) == ("mine", "1")
    product.cli("uninstall", "--yes")
    assert (product.data / "by-hand/a").exists() and (folder / "squashed/s").exists()


def test_the_agent_moves_in_and_out_within_a_turn(product, server):
    product.configure(experimental={"worktree_tool": True})
    here = Checkout(product, {"a": "1", "AGENTS.md": "Committed rules"}).connect()
    product.write("AGENTS.md", "Edited rules")
    client, tree = here.client, product.root / "project.worktrees" / "try"

    def tool(action, name=""):
        return ("tool_call", {"name": "worktree", "arguments": {"action": action, "name": name}})

    def turn(*calls, approvals=0, **params):
        server.script(*(Reply(calls=each) for each in calls))
        product.prompt(client, session=here.session, **params)
        asked = []
        for _ in range(approvals):
            asked.append(request := client.until("request.opened"))
            client.call("request.answer", session=here.session, request=request["request"], choice="once")
        assert client.until("turn.finished")["status"] == "completed"
        return [each["reason"] for each in asked], server.requests[-1].results[-sum(map(len, calls)) :]

    assert "plan mode" in turn([tool("create", "try")], flags={"permissionMode": "plan"})[1][0] and not tree.exists()
    writes = [("write", {"path": name, "content": "x"}) for name in ("here", "there")]
    asked, results = turn([writes[0], tool("create", "try"), writes[1]], [tool("remove", "try")], approvals=1)
    assert str(tree) in asked[0] and "Leave it first" in results[3] and "worktree" not in server.requests[-1].tools
    assert (product.project / "here").exists() and (tree / "there").exists() and not (tree / "here").exists()
    assert f"Working directory: {tree}" in server.requests[-2].last and "Committed rules" in server.requests[-2].last
    assert "1 uncommitted file: there" in turn([tool("leave")], [tool("remove", "try")], approvals=1)[1][1]
    assert all(later.extends(earlier) for earlier, later in zip(server.requests, server.requests[1:], strict=False))

    here.call("undo.apply", turn=2)
    assert not (product.project / "here").exists() and not (tree / "there").exists()
    listed, removed = turn([tool("list"), tool("remove", "try")], approvals=1)[1]
    assert "merged into main" in listed and "was deleted" in removed and not tree.parent.exists()
