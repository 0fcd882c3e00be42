from pathlib import Path

from mendcode.api.daemon import Effects
from mendcode.daemon.permissions import Decision, may_read_unasked, strictest
from mendcode.daemon.rules import Rules
from mendcode.system.secret_files import is_secret_file


def test_secret_files_are_known_by_name():
    secret = ".env .ENV.local prod.env id_ed25519 tls.key key.pem .netrc .npmrc .pypirc .aws/credentials .ssh/work"
    plain = ".env.example .env.local.sample env.py id_rsa.pub cacert.pem credentials.py .ssh/config keys.ts secrets.md"
    assert [name for name in f"{secret} {plain}".split() if is_secret_file(Path("/a", name))] == secret.split()


def test_a_secret_file_asks_unless_a_rule_names_it(lab):
    path = lab.write(".env")
    for call, tool in ((Effects(reads=(path,)), "read"), (Effects(command="cat .env"), "shell")):
        wide = lab.decide(call, tool, allow=["read", "read(**)", "read(.*)", "shell", "shell(cat *)"])
        assert (wide.verdict, wide.offers) == ("ask", ())
        assert lab.decide(call, tool, allow=["read(.env)"]).reason == "the rule read(.env) allows it"
    assert lab.decide("ls -l .env && test -f .env").verdict == "allow"


def test_a_recursive_search_asks_only_if_it_would_reach_a_secret(lab):
    lab.write("node_modules/x/.npmrc")
    assert lab.decide("grep -rn foo .").verdict == "allow"
    lab.write(".env", "FOO=hunter2")
    assert not lab.unexpected("allow", ["grep -rn TODO .", r"grep -rniE '\bdef \w+|class' .", "rg --hidden -e bar"])
    shows_it = [
        "-v TODO",
        "-e bar -e hunt",
        "''",
        "'bar\\|.'",
        "-E 'hunterx?'",
        "-E 'x{0}'",
        "-E 'bar|'",
        "-f README.md",
    ]
    assert not lab.unexpected("ask", [f"grep -r {each} ." for each in shows_it])
    misses = [r"'\.helper'", "@app.route", "-E '(one|bar)_baz'", "'[a-z]*_id'"]
    assert not lab.unexpected("allow", [*(f"grep -r {each} ." for each in misses), "find . -exec grep bar {} +"])
    hits = [
        "-E '(absent)?FOO'",
        "-P '(?!absent)F'",
        r"-P '\x46OO'",
        "-E 'F[absent|O]O'",
        "-E 'O{2,1000}'",
        "'[[:alpha:]]'",
    ]
    assert not lab.unexpected("ask", [f"grep -r {each} ." for each in hits])
    assert lab.decide("grep -rn foo .").reason == "`grep -rn foo .` may read .env, which may hold secrets"
    narrow = [
        "grep -r foo src",
        "grep -r --include='*.py' foo",
        "grep -r --exclude=.env foo .",
        "rg foo",
        "rg -tpy foo",
    ]
    assert not lab.unexpected("allow", [*narrow, "rg -g '*.{py,md}' foo", "find . -name '*.py' | xargs cat"])
    index = lab.project / ".git" / "index"
    index.write_bytes(b"DIRC\0\0\0\2README.md\0")
    assert lab.decide("git grep foo").verdict == "allow"
    index.write_bytes(b"DIRC\0\0\0\2.env\0")
    assert lab.decide("git grep foo").verdict == "ask"


def test_the_data_directory_is_secret_but_for_scratch(lab):
    def verdict(path):
        return lab.decide(Effects(reads=(path,)), "read", allow=[f"read({lab.root}/**)"]).verdict

    paths = [lab.data / "keys" / "x", lab.data / "mendcode.db-wal", lab.scratch / "output.txt"]
    assert list(map(verdict, paths)) == ["ask", "ask", "allow"]
    assert lab.decide(f"tail {lab.scratch}/output.txt").verdict == "allow"


def test_arguments_pass_the_gate_on_resolved_paths(lab):
    (lab.root / "project-old").mkdir()
    (lab.project / "link").symlink_to("/usr/include")
    assert not lab.unexpected("ask", ["ls ../project-old", "cat link/x.h", "ls l*/"], allow=["shell(cat *)"])
    assert lab.decide("grep --label=x y /usr", allow=["shell(grep *)"]).verdict == "ask"
    assert lab.decide("ls link/").offers == ("read(/usr/include/**)",)
    assert lab.decide("ls link/", allow=["read(/usr/include/**)"]).verdict == "allow"
    assert [lab.decide(Effects(reads=(path,)), "read").offers for path in (lab.home, Path("/"))] == [(), ()]


def test_what_a_walk_may_read_unasked(lab):
    def readable(mode, **rules):
        workspace = lab.workspace(mode, deny=["read(denied)"], ask=["read(asked)"], **rules)
        names = ("plain", "denied", "asked", ".env")
        return [name for name in names if may_read_unasked(lab.project / name, workspace, Rules(workspace))]

    assert readable("smart", allow=["read(**)"]) == ["plain"]
    assert readable("smart", allow=["read(.env*)"]) == ["plain", ".env"]
    assert readable("full") == ["plain", "asked", ".env"]


def test_urls(lab):
    def fetch(url, *allow, private=False):
        return lab.decide(Effects(url=url, is_private=private), "webfetch", allow=allow)

    public, local = "https://docs.python.org/3/", "http://localhost:3000/a"
    assert fetch(public).offers == ("webfetch(domain:docs.python.org)",)
    assert {fetch(public, rule).verdict for rule in ("webfetch", *fetch(public).offers)} == {"allow"}
    assert fetch("https://example.com/.python.org/", "webfetch(https://*.python.org/*)").verdict == "ask"
    wide = fetch(local, "webfetch", "webfetch(domain:*)", "webfetch(*)", "webfetch(http://local*/*)", private=True)
    assert wide.verdict == "ask" and "private" in wide.reason
    for rule in (*wide.offers, "webfetch(http://localhost:*/*)"):
        assert fetch(local, rule, private=True).verdict == "allow"


def test_offers_are_merged_only_if_together_they_are_enough():
    first, second = Decision("ask", "a", "edits", ("x",)), Decision("ask", "b", "full", ("y", "x"))
    assert strictest(first, Decision("allow"), second) == Decision("ask", "b", "full", ("x", "y"))
    assert strictest(first, Decision("ask", "a hook objects")).offers == ()
    assert strictest(first, Decision("deny")).offers == ()


def test_a_rule_for_a_public_name_does_not_cover_the_private_address_behind_it(lab):
    fetch = Effects(url="http://site.example/", is_private=True)
    asked = lab.decide(fetch, "webfetch", allow=["webfetch(domain:site.example)"])
    assert asked.verdict == "ask" and lab.decide(fetch, "webfetch", allow=[*asked.offers]).verdict == "allow"


def test_replacing_a_file_of_secrets_asks_in_the_sandbox_too(lab):
    lab.write(".env", "A=1")
    assert not lab.unexpected("ask", ["echo B=2 > .env", "sed -i d .env"], confined=True)
    assert lab.decide("echo B=2 > .env.local", confined=True).verdict == "allow"
