"""Every registered method, called over the real WebSocket by each kind of guest."""

import base64
import json
import sqlite3
import types
import typing
from contextlib import closing

import pytest
from typing_extensions import is_typeddict

from mendcode.daemon.handlers import ROUTES
from mendcode.loader.catalog import Catalog
from mendcode.loader.features import Loader
from support.exchange import Reply, call
from support.product import KEY
from support.repository import Repository
from support.rpc import RpcFailure
from support.web import Web

# Written out, so that opening a method to guests is a decision made twice.
READ_ONLY = """hello workspace.list workspace.describe commands.list blob.read background.list goal.status
session.list session.get session.children session.events session.search session.subscribe session.unsubscribe"""
REMOTE = """session.create session.configure session.prompt session.compact session.context session.fork session.rename
session.dequeue session.withdraw session.interrupt request.answer background.stop commands.discover commands.expand
commands.execute engines.list engines.models models.list limits.list workspace.warm
meta.pin meta.settle meta.link meta.retitle meta.summary handoff.start undo.preview undo.apply limit.status limit.act
voice.route voice.transcribe voice.outcome voice.drop"""
ADMIN = """session.delete mcp.list mcp.get mcp.definition mcp.add mcp.edit mcp.remove mcp.restart mcp.stop mcp.activate
mcp.login mcp.awaitLogin mcp.cancelLogin mcp.logout skills.list skills.problems skills.get skills.create skills.delete
skills.switch"""
LOCAL_DATA = "only-on-this-machine"


@pytest.fixture(scope="module")
def registered():
    loader = Loader(catalog := Catalog.read())
    return ROUTES | {name: loader.find("methods", name, catalog.features)[1] for name in catalog.offered("methods")}


def sample(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if is_typeddict(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        needed = {key for key, hint in hints.items() if typing.get_origin(hint) is typing.Required}
        optional = {key for key, hint in hints.items() if typing.get_origin(hint) is typing.NotRequired}
        return {key: sample(hints[key]) for key in (kind.__required_keys__ | needed) - optional}
    if origin in (typing.Required, typing.NotRequired, typing.Union, types.UnionType, typing.Annotated):
        return sample(arguments[0])
    return arguments[0] if origin is typing.Literal else {str: "x", int: 1, float: 1.0}.get(kind) or (origin or kind)()


def fitting(method, session, **more):
    """Parameters of the right types, so that a refusal is never for their shape."""
    known = method.params.__annotations__
    return sample(method.params) | ({"session": session} if "session" in known else {}) | more


def walk(guest, registered, session):
    """What each method that was not forbidden gave."""
    given = {}
    for name in sorted(registered, key=lambda name: name == "session.delete"):
        try:
            given[name] = guest.call(name, **fitting(registered[name], session))
        except RpcFailure as failure:
            assert failure.kind not in ("internal", "unknown_method") and "Invalid params" not in str(failure), name
            if failure.kind != "forbidden":
                given[name] = str(failure)
    return given


def everything_stored(product):
    with closing(sqlite3.connect(product.data / "mendcode.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'").fetchall()
        rows = {name: database.execute(f"SELECT * FROM '{name}'").fetchall() for (name,) in tables}
    files = (path for path in product.root.rglob("*") if path.is_file() and "mendcode.db" not in path.name)
    return rows, {path: path.read_bytes() for path in files}


@pytest.fixture
def scene(product):
    """Everything is on, and each kind of local data holds a marker."""
    web, local = Web(product), product.connect()
    session = product.prompt(local)
    local.until("turn.finished")
    product.configure(tier="full", tierOverrides=dict.fromkeys(Catalog.read().offered("methods").values(), True))
    (product.home / "x").write_text(LOCAL_DATA)
    local.call("env.set", values={"ONLY_HERE": LOCAL_DATA}, **product.place)
    local.call("shelf.add", shelf="x", value={"text": LOCAL_DATA + "-1"}, **product.place)
    local.call("backlog.add", text=LOCAL_DATA[:-1], **product.place)
    return web, session


def test_a_read_only_guest_changes_nothing_with_any_method(product, registered, scene):
    web, session = scene
    guest = web.rpc(web.token("--read-only"))
    before = everything_stored(product)
    given = walk(guest, registered, session)
    assert sorted(given) == sorted(READ_ONLY.split()) and len(registered) > 200
    assert not [name for name in given if registered[name].mutates]
    assert everything_stored(product) == before
    assert given["session.events"]["events"] and LOCAL_DATA[:-1] not in json.dumps(given)


def test_a_remote_guest_reaches_no_local_data_and_no_setting_of_the_host(product, registered, scene):
    web, session = scene
    guest = web.rpc(web.token())
    settings = everything_stored(product)[1]
    for name in (READ_ONLY + " " + REMOTE).split():
        for key, value in (
            ("environment", {"PATH": "/tmp"}),
            ("umask", 0),
            ("flags", {"tier": "full"}),
            ("flags", {"safeMode": False}),
            ("flags", {"permissionMode": "full"}),
            ("options", {"permissionMode": "full"}),
            ("options", {"capUsd": None}),
            ("cwd", str(product.home)),
        ):
            known = registered[name].params.__annotations__
            if key in known and (key != "cwd" or "environment" in known):
                refusal = guest.refusal(name, **fitting(registered[name], session, **{key: value}))
                assert refusal.kind == "forbidden", (name, key, refusal)
    given = walk(guest, registered, session)
    assert sorted(given) == sorted((READ_ONLY + " " + REMOTE).split())
    said = json.dumps([given, guest.events])
    assert LOCAL_DATA[:-1] not in said and KEY not in said
    assert {path: path.read_bytes() for path in settings if "undo" not in path.parts} == {
        path: content for path, content in settings.items() if "undo" not in path.parts
    }


@pytest.mark.interop
def test_an_admin_login_gets_only_what_the_console_needs_besides(registered, scene):
    web, session = scene
    given = walk(web.browser_rpc(web.log_in()), registered, session)
    assert sorted(given) == sorted(" ".join([READ_ONLY, REMOTE, ADMIN]).split())


@pytest.mark.interop
def test_no_method_admits_to_another_projects_session(product, registered, scene):
    web, session = scene
    (other := product.root / "project-2").mkdir()
    guest = web.rpc(web.token("--project", other))
    before = everything_stored(product)
    for name, method in registered.items():
        if "session" in method.params.__annotations__:
            assert guest.refusal(name, **fitting(method, session)).kind in ("not_found", "forbidden"), name
    assert everything_stored(product) == before and not guest.events


def test_a_token_for_one_project_sees_it_and_its_worktrees_and_nothing_else(product, server, web):
    git = Repository(product.project, product.home)
    git("commit", "-q", "--allow-empty", "-m", "first")
    git("worktree", "add", "-q", tree := product.root / "tree")
    (other := product.root / "project-2").mkdir()
    (product.project / "link").symlink_to(other)
    (product.project / "sub").mkdir()
    local, guest = product.connect(), web.rpc(web.token("--project", "sub"))
    assert guest.greeting["project"] == guest.greeting["cwd"] == str(product.project)
    made = {}
    for folder in (product.project, tree, other):
        made[folder] = product.prompt(local, "needle", cwd=str(folder))
        local.until("turn.finished")
    ours = {made[product.project], made[tree]}

    assert {each["id"] for each in guest.call("session.list")} == ours
    assert [each["id"] for each in guest.call("session.list", limit=1)] == [made[tree]]
    assert {each["id"] for each in guest.call("session.search", query="needle")} == ours
    assert {each["cwd"] for each in guest.call("workspace.list")} == {str(product.project), str(tree)}
    assert {name for each in guest.notices for name in each["params"].get("sessions", ())} == ours
    for folder in (other, product.project / "link", product.project / ".." / "project-2", "sub"):
        assert guest.refusal("session.create", cwd=str(folder)).kind == "forbidden"
    assert guest.refusal("session.create", cwd=str(product.project), childOf=made[other]).kind == "not_found"

    guest.call("session.subscribe", session=(leaving := made[product.project]))
    local.call("session.move", session=leaving, cwd=str(other))
    product.prompt(local, "private", session=leaving)
    local.until("turn.finished")
    assert guest.refusal("session.get", session=leaving).kind == "not_found"
    assert [each["type"] for each in guest.events] == ["session.moved"]

    local.call("session.move", session=made[other], cwd=str(product.project))
    count = len(local.call("session.list"))
    assert "outside" in str(guest.refusal("session.fork", session=made[other], at=1))
    assert len(local.call("session.list")) == count


@pytest.mark.interop
def test_a_terminal_hears_when_its_list_of_sessions_changes(product, web):
    (other := product.root / "other").mkdir()
    local, everything, one = product.connect(), web.rpc(web.token()), web.rpc(web.token("--project", other))

    def is_heard_in_other(method, **params):
        one.notices.clear()
        result = local.call(method, **params)
        while everything.read().get("method") != "sessions":
            pass
        for _ in range(2):
            one.call("session.list")
        return result, [each["params"] for each in one.notices] == [{}]

    made, is_heard = is_heard_in_other("session.create", title="Named", **product.place)
    assert not is_heard
    for method, params, expected in (
        ("session.rename", {"title": "Private"}, False),
        ("session.move", {"cwd": str(other)}, True),
        ("meta.pin", {"pinned": True}, True),
        ("session.move", {"cwd": str(product.project)}, True),
        ("session.fork", {}, False),
        ("session.move", {"cwd": str(other)}, True),
        ("session.delete", {}, True),
    ):
        assert is_heard_in_other(method, session=made["id"], **params)[1] == expected, method
    assert not local.notices


def test_a_guest_works_in_known_folders_with_the_hosts_environment(product, server, web):
    (other := product.root / "other").mkdir()
    local, guest = product.connect(), web.rpc(web.token())
    assert "no session yet" in str(guest.refusal("session.create", cwd=str(other)))
    theirs = local.call("session.create", cwd=str(other), environment=product.environment | {"FROM": "terminal"})["id"]
    for place, expected in ({"session": theirs}, "[terminal]"), ({"cwd": str(other)}, "[]"):
        server.script(call("shell", command='echo "[$FROM]"'))
        accepted = guest.call("session.prompt", text="go", flags={"permissionMode": "ask"}, **place)
        guest.call("session.subscribe", session=accepted["session"], after=accepted["after"])
        request = {"session": accepted["session"], "request": guest.until("request.opened")["request"]}
        assert guest.refusal("request.answer", **request, choice="always").kind == "forbidden"
        guest.call("request.answer", **request, choice="once")
        assert expected in guest.until("tool.finished")["text"]
        guest.until("turn.finished")


def test_no_question_lets_a_guest_into_full_mode_or_the_settings(product, server, web):
    product.configure(tierOverrides={"ui_tool": True})
    local, guest = product.connect(), web.rpc(web.token())
    session = local.call("session.create", options={"permissionMode": "full"}, **product.place)["id"]
    local.call("session.configure", session=session, options={"permissionMode": "plan"})
    server.script(call("submit_plan", plan="Do it"), call("customize_ui", set={"theme": "ember"}), Reply("ok"))
    product.prompt(local, session=session)
    plan = local.until("request.opened")
    by_mode = {mode: text for text, mode in plan["modes"].items()}
    request = {"session": session, "request": plan["request"]}
    assert guest.refusal("request.answer", **request, text=by_mode["full"]).kind == "forbidden"
    guest.call("request.answer", **request, text=by_mode["edits"])
    trial = local.until("request.opened")
    request["request"] = trial["request"]
    assert guest.refusal("request.answer", **request, text=trial["options"][0]).kind == "forbidden"
    guest.call("request.answer", **request, choice="deny")
    local.until("turn.finished")
    assert "theme" not in product.saved()


@pytest.mark.interop
def test_a_guests_fork_does_not_bring_the_mode_full_back(product, web):
    local, guest = product.connect(), web.rpc(web.token())
    made = local.call("session.create", options={"permissionMode": "full"}, **product.place)
    local.call("session.configure", session=made["id"], options={"permissionMode": "plan"})
    forks = [each.call("session.fork", session=made["id"], at=made["lastSeq"]) for each in (local, guest)]
    assert [each["permissionMode"] for each in forks] == ["full", "plan"]


@pytest.mark.interop
def test_a_reader_does_not_become_a_sessions_caller(product, server):
    product.configure(tier="full")
    product.daemon()
    local = product.connect()
    session = local.call("session.create", **product.place)["id"]
    product.kill_daemon()
    product.daemon()
    product.environment["FROM"] = "the listener"
    web = Web(product)
    web.rpc(web.token("--read-only")).call("goal.status", session=session)
    server.script(call("shell", command='echo "[$FROM]"'))
    local = product.connect()
    local.call("session.subscribe", session=session)
    local.call("session.prompt", session=session, text="go", flags={"permissionMode": "full"})
    assert "[]" in local.until("tool.finished")["text"]


@pytest.mark.interop
def test_undo_stays_in_a_tokens_project(product, server, web):
    (other := product.root / "other").mkdir()
    local, guest = product.connect(), web.rpc(web.token("--project", "."))
    session = local.call("session.create", cwd=str(other), options={"permissionMode": "full"})["id"]
    for folder in (other, product.project):
        (folder / "f").write_text("old\n")
        local.call("session.move", session=session, cwd=str(folder))
        server.script(call("shell", command="echo new > f"), Reply("ok"))
        product.prompt(local, session=session)
        local.until("turn.finished")
    guest.call("undo.apply", session=session)
    for method in ("undo.preview", "undo.apply"):
        assert "outside this client's project" in str(guest.refusal(method, session=session))
    assert [(each / "f").read_text() for each in (other, product.project)] == ["new\n", "old\n"]
    local.call("undo.apply", session=session)
    assert "outside this client's project" in str(guest.refusal("undo.apply", session=session, redo=True))


@pytest.mark.interop
def test_a_slow_replay_ends_when_the_session_leaves_the_project(product, server, web):
    (other := product.root / "other").mkdir()
    local, guest = product.connect(), web.rpc(web.token("--project", "."), max_queue=1, compression=None)
    server.script(Reply("one two", hold=server.gate()))
    session = local.call("session.prompt", text="go", **product.place)["session"]
    for _ in range(20):  # more than all the buffers on the way hold
        local.call("session.prompt", text="word " * 190_000, session=session)
    local.call("session.subscribe", session=session)
    local.call("session.interrupt", session=session, clearQueue=True)
    local.until("turn.finished")
    for number in range(200):
        local.call("session.rename", session=session, title=f"Title {number}")
    asked = guest.send("session.subscribe", session=session, after=0)
    guest.until("user.message")
    local.call("session.move", session=session, cwd=str(other))
    local.call("session.rename", session=session, title="Private")
    while (reply := guest.read()).get("id") != asked:
        pass
    assert "has left" in reply["error"]["message"] and "Private" not in json.dumps(guest.events)


def test_one_holder_cannot_read_anothers_receipt(product, web):
    first, second, same = web.token(), web.token(), {"cwd": str(product.project), "clientRequestId": "1"}
    made = [web.rpc(token).call("session.create", **same)["id"] for token in (first, first, second)]
    assert made[0] == made[1] != made[2]


def test_a_projects_token_reads_only_the_blobs_of_its_sessions(product, web):
    (other := product.root / "other").mkdir()
    local, guest = product.connect(), web.rpc(web.token("--project", other))
    data = base64.b64encode(b"the plan").decode()

    def attach(folder):
        session = product.prompt(local, cwd=str(folder), attachments=[{"name": "plan.txt", "data": data}])
        blob = local.until("user.message")["attachments"][0]["blob"]
        local.until("turn.finished")
        return session, blob

    _, blob = attach(product.project)
    refused, unknown = (guest.refusal("blob.read", blob=name) for name in (blob, "0" * 32))
    assert (refused.kind, str(refused).replace(blob, "0" * 32)) == (unknown.kind, str(unknown))
    assert web.rpc(web.token("--read-only")).call("blob.read", blob=blob)["data"] == data
    session, _ = attach(other)
    local.call("session.fork", session=session)
    local.call("session.delete", session=session)
    assert guest.call("blob.read", blob=blob)["data"] == data


def test_a_guests_mention_tells_nothing_of_what_is_outside_the_project(product, server, web):
    product.write("notes.txt", "NOTES")
    product.write(".mendcode/commands/theirs.md", "See $ARGUMENTS")
    (product.data / "commands").mkdir()
    (product.data / "commands/mine.md").write_text("See $ARGUMENTS")
    (product.project / "link").symlink_to(product.home / "x")
    guest = web.rpc(web.token())
    names = ["~/x", "../home/x", f"{product.home}/x:1", "link", "../home/x/../../project/notes.txt"]

    def told():
        heard = []
        for method, params in (
            *(
                (
                    "commands.execute",
                    {"name": name, "arguments": " ".join(f"@{each}" for each in [*names, "notes.txt"])},
                )
                for name in ("mine", "theirs")
            ),
            ("session.prompt", {"text": "go", "attachments": [{"name": "link", "data": "eA==", "isMention": True}]}),
        ):
            session = guest.call(method, cwd=str(product.project), **params)["session"]
            guest.call("session.subscribe", session=session, after=0)
            guest.until("turn.finished")
            events = guest.call("session.events", session=session)["events"]
            heard.append([event["text"] for event in events if event["type"] == "notice"])
        return heard

    while_absent = told()
    assert [len(each) for each in while_absent] == [len(names), len(names), 1] and "NOTES" in server.requests[0].last
    (product.home / "x").write_text(LOCAL_DATA)
    assert told() == while_absent and str(product.home) not in while_absent[2][0]
    assert not any(LOCAL_DATA in request.text for request in server.requests)
