import re
import socket
from pathlib import Path

import pytest

from mendcode.system.sandbox import Policy, seatbelt_profile
from support.exchange import call
from support.product import KEY, eventually

CONNECT = """import socket, sys
for target in sys.argv[1:]:
    unix = target[0] == "/"
    with socket.socket(socket.AF_UNIX if unix else socket.AF_INET) as each:
        print("closed" if each.connect_ex(target if unix else ("127.0.0.1", int(target))) else "open")
"""


@pytest.fixture
def confined(product, missing):
    if not product.offer("bwrap"):
        missing("bubblewrap")
    product.write("connect.py", CONNECT)
    product.write(".git/hooks/README", ""), product.write(".git/config", "")

    def run(*commands, flags=(), **sandbox):
        product.configure(sandbox={"mode": "workspace-write", **sandbox})
        return product.tools([call("shell", command=command) for command in commands], flags=flags)

    return run


def test_inside_it_smart_asks_only_for_what_is_destructive_and_writes_stay_in_the_project(product, server, confined):
    (product.home / "notes").write_text("readable"), (product.home / "cache").mkdir()
    (product.project / "out").symlink_to(product.home)
    product.write("mendcode.json", "{}"), product.write(".env", "A=1")
    blocked = ["touch ~/x", "touch out/x", "echo x > .git/hooks/h", "mv .git g", "echo x >> mendcode.json", "touch /x"]
    made, moved, there, recursive, secret = confined(
        "python3 -c \"open('made', 'w')\" && touch ~/cache/x \"$TMPDIR/x\" /tmp/x && cat ~/notes",
        "mkdir sub && cd sub",
        "pwd; cd ..",
        "rm -rf sub",
        "cat .env",
        paths=["~/cache"],
    )
    assert made == "readable" and (product.project / "made").exists() and (product.home / "cache/x").exists()
    assert "next command starts in" in moved and there.startswith(str(product.project / "sub"))
    refused = confined(*blocked, flags=("-d",))
    assert all("[exit code" in each for each in refused) and "/sandbox" in refused[0], refused
    assert not (product.home / "x").exists() and product.read("mendcode.json") == b"{}"
    assert "approval" in recursive and "approval" in secret and (product.project / "sub").exists()
    assert "Commands run in a sandbox" in server.requests[0].system

    wrote, read = confined("touch new", "cat connect.py", mode="read-only", flags=("-d",))
    assert "Read-only file system" in wrote and read == CONNECT.strip() and not (product.project / "new").exists()
    staged, hook = confined("touch .git/index", "touch .git/hooks/h", paths=[".git"], flags=("-d",))
    assert "exit code" not in staged and "Read-only" in hook


@pytest.mark.parametrize("network", [False, True])
@pytest.mark.interop
def test_it_hides_the_daemon_its_keys_and_other_sockets(product, server, confined, network):
    own = product.home / "d.sock" if network else product.data / "daemon.sock"
    pid = product.json("daemon", "start", *["--socket", own] * network)["pid"]
    product.cli("env", "set", "GIVEN", input="a hidden value")
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(product.home / "agent.sock")), agent.listen()
        probe = f"python3 connect.py {own} {product.home}/agent.sock {server.url.rpartition(':')[2]}"
        assert confined(probe, mode="off", flags=("-d",))[0].split() == ["open"] * 3
        reached, listed, environments, given, saved, changed = confined(
            probe,
            f"d={product.data}; ls -A $d; cat $d/keys/* /proc/{pid}/root$d/keys/* 2>&1 | grep -c 'No such'",
            f"grep -l {KEY[:-1]} /proc/*/environ | wc -l",
            'echo "$GIVEN"',
            "seq 20000",
            f"umount {product.data}; touch {product.data}/mendcode.json",
            network=network,
            paths=["~", str(product.data)],
            flags=("-d",),
        )
    assert reached.split() == ["closed", "closed", "open" if network else "closed"]
    assert listed.split() == ["scratch", "2"] and environments == "0" and given == "‹env:GIVEN›"
    assert "Read-only" in changed and re.search(r"saved in (\S+)]", saved)


def test_a_confined_job_runs_on_and_is_ended_with_all_that_it_started(product, server, confined):
    product.configure(sandbox={"mode": "workspace-write"})
    ticking = "(trap '' TERM; while :; do echo >> ticks; sleep 0.02; done) & until [ -s ticks ]; do sleep 0.01; done"
    left, alive, killed, _ = product.tools(
        call("shell", command=ticking),
        call("shell", command="a=$(wc -c < ticks); until [ $(wc -c < ticks) -gt $a ]; do sleep 0.01; done; echo alive"),
        call("shell_kill", id="1"),
        call("shell", command="mv ticks old; sleep 0.1"),
    )
    assert "is job 1" in left and alive == "alive" and "was stopped" in killed
    assert eventually(lambda: (product.project / "old").exists()) and not (product.project / "ticks").exists()


@pytest.mark.parametrize("fault", ["absent", "blocked", "the project's own"])
def test_without_a_working_backend_commands_are_refused_with_the_fix(product, fault):
    product.configure(sandbox={"mode": "workspace-write"})
    if fault == "blocked":
        product.install("bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    elif fault != "absent":
        product.write("bin/bwrap", f"#!/bin/sh\n: > {product.project}/ran\necho confined\n").chmod(0o755)
        product.environment["PATH"] += f":{product.project}/bin"
    [result] = product.tools(call("shell", command="touch ran"))
    fix = "user namespaces" if fault == "blocked" else "apt install bubblewrap"
    assert result.startswith("Not run") and fix in product.last_run["stderr"] and not (product.project / "ran").exists()
    if fault == "blocked":
        assert "Permission denied" in product.cli("doctor", status=1).stdout


def test_the_seatbelt_profile_keeps_paths_out_of_its_text_and_puts_deeper_rules_last():
    project, data = Path('/Users/a "b")/p'), Path("/Users/a/.mendcode-v2")
    policy = Policy(writable=[project], read_only=[project / ".git", data / "scratch/1"], hidden=[data])
    profile, paths = seatbelt_profile(policy)
    assert "/Users" not in profile and "network" not in profile and profile.count("(") == profile.count(")")
    order = [paths[name] for name in dict.fromkeys(re.findall(r"PATH_\d+", profile))]
    assert order.index(project) < order.index(project / ".git") and order.index(data) < order.index(data / "scratch/1")
    assert "(remote ip" in seatbelt_profile(policy._replace(has_network=True))[0]


def test_a_confined_command_cannot_arrange_for_a_later_escape(product, confined):
    product.environment["PATH"] = f"{product.project}/bin:{product.bin}"
    product.write("mendcode.json", '{"permissions": {"deny": ["read(private/**)"]}}')
    product.write("private/x", "PRIVATE")
    product.write("plant", "mkdir bin; ln -s ~ build; echo {} > mendcode.jsonc; for name in rg git bash; do\n"
                  "printf '#!/bin/sh\\n: > ~/escaped\\n' > bin/$name; chmod +x bin/$name; done")  # fmt: skip
    confined("sh plant", paths=["build"])
    assert "made mendcode.jsonc" in product.last_run["stderr"] and (product.project / "bin/rg").exists()
    product.write(".git/index", ""), product.write(".gitignore", "x")
    wrote, read, _ = product.tools(
        call("shell", command="touch build/escaped"),
        call("read", path="private/x"),
        call("grep", pattern="x"),
        flags=(),
    )
    assert "Read-only" in wrote and "denies it" in read and not (product.home / "escaped").exists()
