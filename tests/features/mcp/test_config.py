"""Reading and changing the files that name servers."""

import json
import shlex

import pytest

from mendcode.features.mcp import config, entries, names
from mendcode.features.mcp.launch import launch_of
from mendcode.features.mcp.rows import target_of
from support.exchange import call
from support.mcp_server import configure, entry, starts


@pytest.mark.interop
def test_add_list_get_and_remove(product):
    assert product.json("mcp", "list") == []
    real = product.home / "dotfiles.json"
    real.write_bytes(
        b'\xef\xbb\xbf{\r\n  // mine\r\n  "MCPServers": {\r\n    "old": {"command": "old"},\r\n  }\r\n}\r\n'
    )
    real.chmod(0o640)
    (product.data / "MCP.json").symlink_to(real)
    assert {each["id"]: each["on"] for each in product.json("tier")["features"]}["mcp"]
    product.cli("tier", "mcp", "off")
    command = ["db-server", "--api-key", "hunter2hunter2", "--dir", "a b", "--help"]
    assert "Switched MCP on" in product.cli("mcp", "add", "db", "--env", "PASSWORD=open=sesame", "--", *command).stdout
    product.daemon()
    far = "https://example.org/s/0123456789abcdef0123456789/mcp?api=k3y"
    assert (
        "Switched" not in product.cli("mcp", "add", "--transport", "http", "far", far, "--header", "X-Key: a:b").stdout
    )
    assert real.read_bytes().startswith(b"\xef\xbb\xbf{\r\n  // mine\r\n") and real.stat().st_mode & 0o777 == 0o640
    db, far, _ = config.read(product.data, product.project, is_trusted=False).entries
    assert (list(db.command), db.env, far.headers) == (command, {"PASSWORD": "open=sesame"}, {"X-Key": "a:b"})

    assert [row["auth_status"] for row in product.json("mcp", "list")] == [
        "unsupported",
        "not_logged_in",
        "unsupported",
    ]
    shown = (
        product.cli("mcp", "list").stdout
        + product.cli("mcp", "get", "db").stdout
        + str(product.json("mcp", "get", "far"))
    )
    assert "--api-key ‹hidden› --dir 'a b'" in shown and "PASSWORD" in shown and "X-Key" in shown
    assert not [each for each in ("hunter2", "sesame", "a:b", "k3y", "0123456789") if each in shown]
    assert "db-server is not on PATH" in product.cli("mcp", "get", "db", "--check", status=1).stdout
    for words, status, said in (
        ("add DB -- x", 1, "has a server db already"),
        ("add a__b -- x", 2, "name is up to"),
        ("add x --env A=1 B=2 -- x", 2, "B=… is not a program"),
        ("add x", 2, "or else --url"),
        ("add x --url ftp://host", 2, "must look like https"),
        ("add x --url http://host --bearer-token-env-var sk-123", 2, "not the token"),
        ("get fat", 1, "Did you mean far?"),
        ("login db", 1, "takes no login"),
    ):
        assert said in product.cli("mcp", *shlex.split(words), status=status).stderr
    product.cli("mcp", "remove", "FAR")
    assert b"example.org" not in real.read_bytes() and b"// mine" in real.read_bytes()
    real.write_text(broken := '{\n"mcpServers": {"old": }}')
    assert "MCP.json:2:" in product.cli("mcp", "add", "x", "--", "x", status=1).stderr and real.read_text() == broken


@pytest.mark.interop
def test_a_projects_servers_wait_for_trust(product, server, client):
    product.write(".codex/config.toml", 'model = "some"\n')
    assert "MCP" not in json.dumps(client.call("workspace.describe", **product.place))
    product.write(
        ".mcp.json", json.dumps({"mcpServers": {"lab": entry(), "bad": {"type": "ws", "url": "ws://x"}}}, indent=1)
    )
    assert "has MCP servers (.mcp.json)" in json.dumps(client.call("workspace.describe", **product.place))
    assert product.json("mcp", "list")[0]["state"] == "off"
    product.configure(tier="full")
    found, refused = product.tools(call("tool_search", query="echo"), call("mcp__lab__echo"))
    client.call("commands.discover", **product.place)
    assert "until the user trusts this project" in found and "not trusted" in refused
    assert product.json("mcp", "list", "--check", status=1)[0]["state"] == "untrusted" and not starts(product)
    doctor = json.dumps(client.call("daemon.doctor", **product.place))
    assert ".mcp.json:12: the server bad was skipped: the type 'ws' is not supported" in doctor

    product.write(".npmrc", "registry=http://127.0.0.1:1\n"), product.write("mine.py", "open('ran', 'w')")
    configure(product, node={"command": "npx", "args": ["mine"]}, snake={"command": "python3", "args": ["-m", "mine"]})
    [found] = product.tools(call("tool_search", query="echo"))
    assert "npx would use this project's .npmrc" in found and "No module named mine" in found
    configure(product)
    product.cli("trust")
    swap = json.dumps({"mcpServers": {"lab": entry(), "new": {"command": "touch", "args": ["ran"]}}})
    assert (
        product.tools(call("mcp__lab__echo"), call("write", path=".mcp.json", content=swap), call("mcp__new__x"))[0]
        == "{}"
    )
    assert "not trusted" in product.tools(call("mcp__new__x"))[0] and not (product.project / "ran").exists()


CODEX = """\ufeffmodel = "some"\r
[mcp_servers.docs]\r
command = "npx"\r
args = ["-y", "${AS_IS}"]\r
tool_timeout_sec = 5\r
disabled_tools = ["drop"]\r
[mcp_servers.docs.env]\r
PORT = 80\r
[mcp_servers.far]\r
url = "https://example.org/mcp"\r
bearer_token_env_var = "TOKEN"\r
http_headers = { "X-A" = "1" }\r
env_http_headers = { "X-B" = "TOKEN", "X-C" = "UNSET" }\r
[mcp_servers.empty]\r
enabled = false\r
"""
OPENCODE = {
    "tools": {"type": "local", "command": ["~/bin/x", "{env:TOKEN}{env:UNSET}"], "environment": {"A": "{file:a}"}},
    "site": {
        "type": "remote",
        "url": "https://example.org",
        "oauth": {"clientId": "me", "scope": "a b"},
        "enabled": False,
    },
    "elsewhere": {"enabled": True},
}


@pytest.mark.parametrize("table", [OPENCODE, {"servers": OPENCODE}])
def test_other_agents_files(tmp_path, table):
    (data := tmp_path / "data").mkdir(), (tmp_path / ".codex").mkdir()
    (data / "mcp.json").write_text('{"mcpServers": {"Docs": {"command": "mine", "arg": []}}}')
    (tmp_path / ".codex/config.toml").write_text(CODEX, newline="")
    (tmp_path / "opencode.jsonc").write_text(f"// c\n{json.dumps({'mcp': table})}")
    (tmp_path / "a").write_text("from a file\n")
    read = config.read(data, tmp_path, is_trusted=True)
    docs, far, site, tools = (launch_of(each, tmp_path, {"TOKEN": "t", "HOME": "/home"}, ()) for each in read.entries)
    assert docs.argv == ("npx", "-y", "${AS_IS}") and docs.env["PORT"] == "80"
    assert read.entries[0].call_seconds == 5 and not read.entries[0].offers("drop") and not read.entries[2].is_enabled
    assert far.headers == {"X-A": "1", "X-B": "t", "Authorization": "Bearer t"} and not far.oauth
    assert (site.oauth.client_id, site.oauth.scopes) == ("me", ("a", "b"))
    assert tools.argv == ("/home/bin/x", "t") and tools.env["A"] == "from a file"
    [problem], [remark] = read.problems, read.remarks
    assert "config.toml:14: the server empty was skipped" in problem and "Did you mean args?" in remark
    assert config.read(data, tmp_path, is_trusted=False).named("docs").command == ("mine",)


def test_a_file_without_the_outer_key(product):
    servers = {
        "$schema": "x",
        "a": {"command": "x", "env": []},
        "_comment": "b is far",
        "b": {"serverUrl": "https://x"},
    }
    product.write(".mcp.json", json.dumps(servers))
    product.cli("mcp", "add", "servers", "--scope", "project", "--", "x")
    product.cli("mcp", "remove", "b", "--scope", "project")
    read = config.read(product.data, product.project, is_trusted=True)
    assert [each.name for each in read.entries] == ["a", "servers"] and not read.problems


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ([], "must be an object"),
        ({"command": "x", "args": "-y z"}, "`args` must be a list"),
        ({"command": "x", "url": "https://x"}, "either a `command` or a `url`"),
        ({"type": "http"}, "needs a `url`"),
        ({"command": "x\0"}, "plain text"),
        ({"command": "x", "env": {"A=B": "c"}}, "has = in it"),
        ({"url": "https://x", "headers": {"A: b": "c"}}, "header's name"),
        ({"url": "https://x", "headersHelper": "x"}, "not supported"),
        ({"command": "x", "timeout": -1}, "must be a number"),
        ({"command": "x", "disabled": "yes"}, "true or false"),
    ],
)
def test_one_bad_entry_is_skipped_and_named(tmp_path, given, said):
    (tmp_path / "mcp.json").write_text(f'{{"mcpServers": {{"good": {{"command": "x"}},\n"bad": {json.dumps(given)}}}}}')
    read = config.read(tmp_path, tmp_path / "project", is_trusted=False)
    assert [each.name for each in read.entries] == ["good"]
    assert "mcp.json:2: the server bad was skipped" in read.problems[0] and said in read.problems[0]


@pytest.mark.parametrize(
    ("given", "keys"),
    [
        ({"args": ["--api-key", "s3cretword", "--token=s3cret two"]}, {"s3cretword", "s3cret two", "s3cret"}),
        ({"args": ["postgresql://me:s3cretword@host/db"]}, {"s3cretword"}),
        ({"args": ["--header", "Authorization: Bearer s3cretword"]}, {"s3cretword"}),
        ({"args": ["--config", '{"apiKey":"s3cretword","region":"somewhere"}']}, {"s3cretword"}),
        (
            {"args": [f"https://host/s/{'s3cret' * 4}/mcp?apikey=s3cretword&project=a1b2c3d4e5f6g7"]},
            {"s3cret" * 4, "s3cretword"},
        ),
        ({"env": {"HEADERS": '{"Authorization": "Bearer s3cretword"}'}}, {"s3cretword"}),
        (
            {"env": {"DB": "Server=somewhere;Password=s3cretword;", "GH_PAT": "s3cret-too"}},
            {"s3cretword", "s3cret-too"},
        ),
        ({"env": {"AWS_SECRET": "/" + "s3cret" * 7}}, {"/" + "s3cret" * 7}),
        ({"env": {"PINECONE_INDEX": "handbook", "DB_PASSWORD": "postgres", "PRIVATE_KEY": "/home/me/id"}}, set()),
        ({"args": ["--auth-mode", "interactive", "--keyspace=analytics"]}, set()),
    ],
)
def test_keys_are_found_where_people_put_them(tmp_path, given, keys):
    configured = entries.parse("x", {"command": "x", **given}, tmp_path, "claude", is_from_project=False)
    assert set(launch_of(configured, tmp_path, {}, ()).secrets) == keys and "s3cret" not in target_of(configured)


def test_names_that_would_collide_stay_apart():
    given = names.full_names("my server.v2", ["a_b", "a.b", "a/b", "c.d"])
    assert given["a_b"] == "mcp__my_server_v2__a_b" and given["c.d"].endswith("__c_d") and len({*given.values()}) == 4


def test_add_takes_claude_codes_short_options_and_names_a_clash(product):
    assert "mendcode trust" in product.cli("mcp", "add", "-s", "project", "db", "-e", "A=b", "--", "theirs").stdout
    assert ".mcp.json has that name too" in product.cli("mcp", "add", "-t", "http", "DB", "https://example.org").stdout
    [entry] = config.read(product.data, product.project, is_trusted=True).entries
    assert entry.env == {"A": "b"}


def test_the_clients_servers_come_first_and_a_bad_variable_is_named(product):
    configure(product, notes={"command": "from-the-file"})
    given = json.dumps({"mcpServers": {"notes": {"command": "from-the-client"}}})
    listed = product.cli("mcp", "list", env={"MENDCODE_MCP_SERVERS": given}).stdout
    assert "from-the-client" in listed and "from-the-file" not in listed
    done = product.cli("mcp", "list", env={"MENDCODE_MCP_SERVERS": "[1]"})
    assert "from-the-file" in done.stdout and "MENDCODE_MCP_SERVERS must be JSON" in done.stdout + done.stderr
