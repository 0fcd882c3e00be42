import codecs
import json

import pytest

from support.exchange import error
from support.repository import Repository

LONG = "A first message that is long enough for the session to be given a title"


@pytest.fixture
def work(product):
    (folder := product.home / "work").mkdir()
    roles = {"title": "chat/personal-title", "dream": "chat/personal-dream"}
    product.configure(model="chat/personal", modelRoles=roles, fallbackModels=["chat/personal-spare"], effort="high")
    product.configure(permissionMode="full", areas={"work": {"folders": ["~/work"], "model": "chat/work"}})
    return folder


def at(product, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return {"cwd": str(folder), "environment": product.environment}


def test_the_nearest_real_folder_decides(product, work, client):
    git = Repository(work / "shop", product.home)
    git.commit({"client/a": ""})
    git("worktree", "add", "-q", str(tree := product.root / "tree"))
    (product.root / "link").symlink_to(work)
    areas = {
        "Work": {"Folders": f"{product.root}/link/, ~/other", "MODEL": "chat/work"},
        "acme": {"folders": ["~/work/shop/client", "~/gone", "~/work"], "tier": "full"},
        "personal": {"folders": ["~/work/side"]},
    }
    text = "// mine\n" + json.dumps(product.settings | {"areas": areas}, indent=1)
    (product.data / "mendcode.json").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    product.write("mendcode.json", json.dumps({"areas": {"own": {"folders": [str(product.project)]}}}))
    expected = {work: "work", work / "a/b": "work", product.root / "link/a": "work", tree: "work"}
    expected |= {product.home / "other": "work"}
    expected |= {work / "shop/client": "acme", tree / "client": "acme"}
    expected |= dict.fromkeys([product.home / "work-old", work / "side/x", product.project], "personal")
    assert {folder: client.call("memory.list", **at(product, folder))["area"] for folder in expected} == expected

    found = product.cli("doctor", cwd=work).stdout
    line = text[: text.index('"acme"')].count("\n") + 1
    assert "this folder is in work" in found and f"mendcode.json:{line}: acme names ~/gone" in found
    assert "which work has already" in found and "`areas.acme.tier` is not a setting" in found
    layers = product.json("control-plane", "system", "config-layers", cwd=work)["layers"]
    assert [layer["name"] for layer in layers[1:4]] == ["user", "area work", "project"]
    for bad, problem in ({"work": {"folders": ["work"]}}, "~/work or /srv/work"), ({"../x": {}}, "letters, digits"):
        product.configure(areas=bad)  # going on would take its folders for personal ones
        assert problem in str(client.refusal("workspace.describe", **product.place))


def test_nothing_crosses(product, server, work, client):
    product.configure(dreamEnabled=True, retries=0)
    places = {"work": at(product, work), "personal": product.place}
    for name, place in places.items():
        client.call("memory.change", **place, action="save", scope="user", text=f"MEMORY-{name}")
        client.call("memory.change", **place, action="save", scope="user", text=f"PROPOSAL-{name}", propose=True)
    server.title, sessions = "Titled", {}
    for name, place in places.items():
        sessions[name] = product.prompt(client, f"SAID-{name} {LONG}", cwd=place["cwd"])
        client.until("session.renamed")
        server.script('[{"action": "add", "scope": "user", "text": "DREAMT-%s"}]' % name)  # noqa: UP031
        product.cli("dream", cwd=place["cwd"])
        server.script(error(503, "Down"))
        product.prompt(client, session=sessions[name])
        assert client.until("turn.finished")["status"] == ("failed" if name == "work" else "completed")
    requests = server.requests + server.title_requests
    for name, other in ("work", "personal"), ("personal", "work"):
        own = [request for request in requests if request.model.startswith(name)]
        assert all(f"SAID-{name}" in each.text and f"-{other}" not in each.text for each in own)
        assert sum(f"MEMORY-{name}" in each.text for each in own) >= 3
        listed = {each["text"] for each in client.call("memory.list", **places[name])["memories"]}
        assert listed == {f"{kind}-{name}" for kind in ("MEMORY", "PROPOSAL", "DREAMT")}
    assert {each.model for each in requests} == {
        "work",
        "personal",
        *(f"personal-{n}" for n in ("title", "dream", "spare")),
    }
    theirs = client.call("memory.list", **places["work"])["memories"][0]["id"]
    assert client.refusal("memory.decide", **product.place, id=theirs, accept=True).kind == "not_found"

    def described(place):
        found = client.call("workspace.describe", **place)
        return found["model"], found["effort"], found["permissionMode"]

    (product.data / "commands").mkdir()
    for model, used in ("messages/personal", "work"), ("chat/small", "small"):
        (product.data / "commands/mine.md").write_text(f"---\nmodel: {model}\n---\nGo")
        done = product.cli("run", "--command", "mine", cwd=work)
        assert server.requests[-1].model == used and ("cannot change provider" in done.stderr) == (used == "work")

    assert described(places["work"]) == ("chat/work", None, "smart")
    product.configure(permissionMode="ask")  # a stricter one holds until the area has its own
    assert described(places["work"])[2] == "ask"
    product.configure(areas={"work": {"folders": ["~/work"], "permissionMode": "full"}})
    assert described(places["work"]) == (None, None, "full") and described(product.place)[2] == "ask"


def test_a_conversation_stays_in_its_area(product, server, work, client):
    product.configure(dreamEnabled=True, autoTitle=False)
    session = product.prompt(client, "SAID-work", cwd=str(work))
    client.until("turn.finished")
    for method, params in (
        ("session.move", {"cwd": str(product.project)}),
        ("git.warp", {"target": str(product.project)}),
    ):
        assert "conversation stays in the area work" in str(client.refusal(method, session=session, **params))
    assert client.call("session.move", session=session, **at(product, work / "inner"))["model"] == "chat/work"

    chosen = {"model": "chat/chosen", "permissionMode": "full"}
    empty = client.call("session.create", **product.place, options=chosen)["id"]
    client.call("session.move", session=empty, cwd=str(work))
    found = client.call("workspace.describe", session=empty, environment=product.environment)
    assert (found["model"], found["permissionMode"]) == ("chat/work", "smart")

    # A folder that changes areas takes its sessions along, without their models. No Dream reads them.
    earlier = product.prompt(client, "SAID-personal", options=chosen)
    client.until("turn.finished")
    product.configure(areas={"work": {"folders": [str(product.project)], "model": "chat/work"}})
    done = product.run("go on", "--session", earlier)
    assert server.requests[-1].model == "work" and "now in the area work" in json.dumps(done["events"])
    assert "permissionMode" not in client.call("session.get", session=earlier)
    for folder in work, product.project:
        assert "asked no model" in product.cli("dream", cwd=folder).stdout


def test_a_session_whose_folder_joins_an_area_with_no_model_can_be_given_one(product, server, client):
    session = product.prompt(client)
    client.until("turn.finished")
    product.configure(areas={"work": {"folders": [str(product.project)]}})
    assert "The area work has no model" in client.call("workspace.describe", session=session)["problem"]
    client.call("session.configure", session=session, options={"model": "chat/w"})
    product.prompt(client, session=session)
    assert client.until("turn.finished")["status"] == "completed" and server.requests[-1].model == "w"


def test_an_untrusted_project_cannot_choose_the_host_of_an_area_that_names_no_model(product, server):
    product.configure(areas={"work": {"folders": [str(product.project)]}})
    product.write("mendcode.json", '{"model": "chat/theirs"}')
    assert "The area work has no model" in product.run(status=1)["error"]
    office = {"api": "chat", "baseUrl": server.url.replace("127.0.0.1", "localhost") + "/v1", "defaultModel": "m"}
    product.configure(providers=product.settings["providers"] | {"office": office})
    assert "another host than your own choice, office/m" in product.run(status=1)["error"] and not server.requests
    product.cli("trust")
    assert product.run()["status"] == "completed" and server.requests[-1].model == "theirs"
