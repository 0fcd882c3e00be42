import base64
import json
import random

import pytest

from mendcode.system.key_shapes import find_keys
from mendcode.system.secrets import Mask, MaskedStream
from support.exchange import Reply, call
from support.product import KEY

VALUE = "tr0ub4dor&3/horse-staple"
MARKER = "‹env:DB_PASSWORD›"


def noise(length, seed=1, letters="abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"):
    return "".join(random.Random(seed).choices(letters, k=length))


# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + noise(36)
PEM = "\n".join(
    ["-----BEGIN RSA " + "PRIVATE KEY-----", noise(64, 2), noise(64, 3), "Zm9v==", "-----END RSA PRIVATE KEY-----"]
)
KEYS = [
    TOKEN,
    PEM,
    *(start + noise(48) for start in ("sk-ant-api03-", "sk-proj-", "sk-", "xai-", "gsk_", "hf_", "github_pat_")),
    *(start + noise(35) for start in ("AIza", "sk_live_", "xoxb-", "glpat-")),
    "AKIA" + noise(16, letters="ABCDEFGH234567"),
    f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_a_key_is_recognised_wherever_it_stands(key):
    for before, after in [("", ""), ("KEY=", "\n"), ('{"k": "', '"}'), ("a\\n", "\\n"), ("use é", ". Thanks")]:
        assert Mask({})(before + key + after) == f"{before}‹hidden›{after}"


def test_what_only_looks_like_a_key_is_left_alone():
    code = f"-----BEGIN PRIVATE KEY-----\n{noise(64)}\nrun(something)\nrun(more)\nand(more)\n-----END PRIVATE KEY-----"
    assert "run(something)" in Mask({})(code)
    for text in [
        "task-" + noise(30),
        "sk-ant-" + "x" * 40,
        "AKIAIOSFODNN7EXAMPLE",
        "sk-proj-put-your-own-key-goes-here",
    ]:
        assert not list(find_keys(text))


@pytest.mark.interop
def test_masking_is_the_same_however_the_text_is_split():
    values = {VALUE: MARKER, "abab1abab2": "‹env:A›", "ab2cd": "‹env:B›", "first line 12345\nsecond": "‹env:C›"}
    mask, chance = Mask(values), random.Random(4)
    pieces = [*values, *(value[:5] for value in values), TOKEN, PEM, " ", "\n", "ab", "sk-", " plain words "]
    for _ in range(400):
        text, stream, shown = (
            " ".join(chance.choices(pieces, k=6)) + chance.choice(pieces[:8]),
            MaskedStream(lambda: mask),
            "",
        )
        cuts = sorted(chance.choices(range(len(text)), k=chance.choice([1, 5, 80])))
        for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
            shown += stream.feed(text[start:end])
        assert shown + stream.finish() == mask(text) == mask(mask(text))
        assert not any(secret in mask(text) for secret in (*values, TOKEN, PEM))


@pytest.mark.interop
def test_a_hidden_value_reaches_commands_and_nothing_else(product, server):
    product.cli("env", "set", "DB_PASSWORD", input=VALUE + "\r\n")
    product.write("config.json", json.dumps({"password": VALUE}))
    product.write("long.txt", "x" * 3990 + VALUE + "\n" + "y" * 290 + VALUE)
    product.write("AGENTS.md", f"The password is {VALUE}")
    halves = 'printf %s "${DB_PASSWORD:0:9}"; sleep 0.1; printf "%s\\n" "${DB_PASSWORD:9}"'
    job = 'printf %s "${DB_PASSWORD:0:9}"; read; echo "${DB_PASSWORD:9}"'
    server.fallback = Reply(f"It is {VALUE}.", chunk=3)
    given, split, coloured, flood, *others = product.tools(
        call("shell", command='printf %s "$DB_PASSWORD" > given; cat given'),
        call("shell", command=halves),
        call("shell", command="grep --color=always horse given"),
        call("shell", command='for i in $(seq 3000); do echo "$i $DB_PASSWORD"; done'),
        call("shell", command=job, background=True),
        call("shell_output", id="1", wait=0.2),
        call("shell_input", id="1", text="\n"),
        call("shell_output", id="1", wait=5),
        [call("read", path="config.json"), call("read", path="long.txt"), call("grep", pattern="tr0ub")],
    )
    assert product.read("given") == VALUE.encode() and given == split == coloured == MARKER
    assert "left out" in flood and MARKER in "".join(others[:4]) and all(MARKER in each for each in others[4:])
    assert product.last_run["text"] == f"It is {MARKER}." and "DB_PASSWORD" in server.requests[0].system
    deltas = "".join(event["text"] for event in product.last_run["events"] if event["type"] == "text.delta")
    exported = product.json("session", "export", product.last_run["session"])
    blobs = b"".join(map(base64.b64decode, exported["blobs"].values())).decode()
    seen = [server.requests[-1].text, str(product.last_run), deltas, str(exported), blobs, product.stored()]
    assert not [part for text in seen for part in (VALUE[:8], VALUE[-8:]) if part in text]


def test_a_marker_is_never_written_over_the_real_value(product):
    product.cli("env", "set", "DB_PASSWORD", input=VALUE)
    before = product.write("app.ini", f"password={VALUE}\ntoken={TOKEN}\nport=1\n").read_bytes()
    shown, *refused, edited = product.tools(
        call("read", path="app.ini"),
        call("write", path="app.ini", content=f"password={MARKER}\n"),
        call("write", path="app.ini", content="token=‹hidden›\n"),
        call("shell", command=f"echo 'password={MARKER}' > app.ini"),
        call("shell", command="echo 'token=‹hidden›' > app.ini"),
        call("edit", path="app.ini", old_string="port=1", new_string="port=2"),
    )
    assert shown == f"1\tpassword={MARKER}\n2\ttoken=‹hidden›\n3\tport=1"
    assert all("in place of it" in each or "in its place" in each for each in refused), refused
    assert edited.startswith("Changed") and product.read("app.ini") == before.replace(b"port=1", b"port=2")
    assert TOKEN not in str(product.last_run)


def test_a_pasted_key_becomes_a_marker_that_only_its_session_and_forks_can_use(product, server, client):
    def written(**session):
        server.script(call("shell", command='printf %s "$PASTED_GITHUB_TOKEN$PASTED_PRIVATE_KEY" > out'))
        name = product.prompt(client, flags={"permissionMode": "full"}, **session)
        client.until("turn.finished")
        return name, product.read("out").decode()

    files = [{"name": "keys.txt", "data": base64.b64encode(KEYS[2].encode()).decode()}]
    session, value = written(text=f"use {TOKEN}, then {TOKEN} and\n{PEM}", attachments=files)
    assert value == TOKEN + PEM
    assert (
        "use ‹env:PASTED_GITHUB_TOKEN›, then ‹env:PASTED_GITHUB_TOKEN› and\\n‹env:PASTED_PRIVATE_KEY›"
        in server.requests[0].text
    )
    client.call("shelf.add", cwd=str(product.project), shelf="prompt-history", value={"text": f"use {TOKEN}"})
    assert (
        written()[1] == "" and written(session=(fork := client.call("session.fork", session=session)["id"]))[1] == value
    )
    seen = [*(request.text for request in server.requests), str(client.events), product.stored()]
    seen += [
        str(client.call("session.list")),
        str(client.call("shelf.list", cwd=str(product.project), shelf="prompt-history")),
    ]
    assert not [key for text in seen for key in (TOKEN[:20], noise(64, 2), KEYS[2][:24]) if key in text]
    client.call("session.delete", session=session)
    assert len(client.call("env.list", session=fork)) == 2


def test_the_narrowest_scope_wins_and_another_project_has_none_of_this_ones(product, server, client):
    session, other = client.call("session.create", **product.place)["id"], product.root / "other"
    other.mkdir()
    for scope in (["--global"], [], ["--session", session]):
        product.cli("env", "set", "WHO", *scope, input=f"value of {scope[:1]}")

    def value(folder=product.project, **where):
        server.script(call("shell", command='printf %s "$WHO" > out'))
        product.prompt(client, flags={"permissionMode": "full"}, **(where or {"cwd": str(folder)}))
        client.until("turn.finished")
        return (folder / "out").read_text().removeprefix("value of ")

    assert [value(session=session), value(), value(other)] == ["['--session']", "[]", "['--global']"]
    listed = product.json("env", "list")
    assert [(row["scope"], row["overridden"]) for row in listed] == [("global", True), ("project", False)]
    assert product.json("env", "remove", "WHO")["scope"] == "project" and value() == "['--global']"
    assert "standard input" in product.cli("env", "set", "A=secret", status=2).stderr
    for name, text in [("BASH_ENV", "./evil.sh"), ("1A", "value"), ("EMPTY", " "), ("BIG", "x" * 40_000)]:
        assert client.refusal("env.set", **product.place, values={name: text}).kind == "usage"


def test_chosen_names_are_imported_from_a_dotenv_as_people_save_it(product, server, client):
    lines = [
        "\ufeffexport ONE='first $HOME'",
        "# note",
        "",
        "not a line",
        'TWO="a\\nb ${ONE}" # why',
        "LEFT=true",
        "PATH=.",
    ]
    before = product.write(".env", "\r\n".join(lines)).read_bytes()
    assert "nothing was imported" in product.cli("env", "import", "ONE", "NOPE", status=1).stderr
    assert "Line 4 " in product.cli("env", "import", ".env", "ONE", "TWO").stderr
    product.tools(call("shell", command='printf %s "$ONE|$TWO|$LEFT" > out'))
    assert product.read("out") == b"first $HOME|a\nb ${ONE}|" and product.read(".env") == before
    everything = product.json("env", "import")
    assert everything["stored"] == ["ONE", "TWO", "LEFT"]
    assert "PATH changes how programs run" in everything["warnings"][0] and "not masked" in everything["warnings"][1]
    assert product.tools(call("shell", command="echo $LEFT")) == ["true"]


def test_no_provider_key_reaches_a_child_unless_the_users_own_settings_pass_it(product, client):
    keys = {name: noise(30, name) for name in ("OPENAI_API_KEY", "GEMINI_API_KEY", "TOGETHER_API_KEY", "GROQ_API_KEY")}
    product.configure(shell={"passEnv": ["GROQ_API_KEY"]})
    product.write("mendcode.json", json.dumps({"shell": {"passEnv": ["LAB_KEY"]}}))
    product.cli("trust")
    assert "shell.passEnv" in client.call("env.set", **product.place, values={"XAI_API_KEY": VALUE})["warnings"][0]
    product.write("notes", KEY)
    _, shown = product.tools(call("shell", command="env > seen"), call("shell", command="cat seen notes"), env=keys)
    assert [name for name in (*keys, "LAB_KEY", "XAI_API_KEY") if name.encode() in product.read("seen")] == [
        "GROQ_API_KEY"
    ]
    assert "GROQ_API_KEY=‹hidden›" in shown and KEY not in shown
    assert "a project cannot set shell.passEnv" in product.last_run["stderr"]


def test_a_projects_dotenv_never_supplies_our_own_key_or_address(product, server):
    product.write(".env", f"LAB_KEY=other-key-12345\nOPENAI_API_KEY=other\nOPENAI_BASE_URL={server.url}/v1")
    product.run()
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "needs a key" in product.run("go", "--model", "openai/gpt-x", status=1)["error"]


def test_without_the_vaults_key_nothing_is_sent_unmasked_and_nothing_is_lost(product, server):
    product.cli("env", "set", "DB_PASSWORD", input=VALUE)
    key, before = product.data / "keys" / "vault.key", (product.data / "vault.db").read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    key.rename(product.home / "key")
    assert "vault.key is missing" in product.run(status=1)["error"] and not server.requests
    assert not key.exists() and (product.data / "vault.db").read_bytes() == before
    (product.home / "key").rename(key)
    assert product.json("env", "list")[0]["name"] == "DB_PASSWORD"


def test_a_value_is_masked_however_it_is_quoted_but_a_setting_garbles_nothing(product):
    product.write(".env", """ODD="Tr0ub'4\\"dor $&3/é+x"\nPORT=3000\nAPP=shop\nPIN=4821\n""")
    assert len(product.json("env", "import")["warnings"]) == 2
    product.write("show.py", "import os, json, urllib.parse as u\nv = os.environ['ODD']\n"
                  "print(u.quote(v), u.quote_plus(v), json.dumps(v), [v])")  # fmt: skip
    quoted, plain = product.tools(
        call("shell", command='export -p | grep ODD; (set -x; : "$ODD"); python3 show.py'),
        call("shell", command="echo $PORT work$APP $PIN 1${PIN}0"),
    )
    assert quoted.count("‹env:ODD›") == 6 and "Tr0ub" not in quoted and plain == "3000 workshop ‹env:PIN› 148210"


def test_no_part_of_a_key_shows_and_a_file_of_secrets_is_not_replaced_unasked(product):
    product.write("conf.py", f'KEY = """{PEM}"""\nPORT = 1\n'), product.write("long.js", "x" * 280 + f" {TOKEN}")
    product.write(".env", "PASSWORD=correcthorse\n")
    replace = call("write", path=".env", content="A=1\n")
    *results, refused = product.tools(
        call("read", path="conf.py", offset=3),
        call("grep", pattern="."),
        call("edit", path="conf.py", old_string=noise(64, 3)[:-1] + "?", new_string=""),
        call("edit", path="conf.py", old_string="PORT = 1", new_string="PORT = 2"),
        replace,
        flags=(),
    )
    seen = str(product.last_run)
    assert "approval" in refused and all("‹hidden›" in each for each in results[:3])
    assert noise(64, 2) not in seen and noise(64, 3) not in seen and TOKEN[:12] not in seen
    product.tools(replace)
    assert "-PASSWORD=‹hidden›" in str(product.last_run) and "correcthorse" not in product.stored()


def test_a_stream_holds_back_only_what_may_be_a_secret():
    stream = MaskedStream(lambda: Mask({"0a0a0a0a": "‹env:A›"}))
    assert stream.feed("Delete task-runner") + stream.pause() == "Delete task-runner"
    assert all(stream.feed("0a" * 1000) for _ in range(3))
